import type { ReactNode } from 'react';
import { Checkbox, Field, Input } from '../design/fields.tsx';
import { Form, textIn } from '../design/form.tsx';
import { Card } from '../design/layout.tsx';
import { Note } from '../design/note.tsx';
import { clientFor } from './account.ts';
import { credential, signIn, signOut } from './credential.ts';
import logo from './logo.svg';

/** Trades the code of a sign-in link for a key, if the address has one. The code works once, so it leaves the address. */
export async function followSignInLink(): Promise<void> {
  const code = new URLSearchParams(location.hash.slice(1)).get('sign-in');
  if (!code) return;
  history.replaceState(null, '', location.pathname + location.search);
  try {
    signIn((await clientFor().signIn(code)).apiKey, { remembered: true });
  } catch (error) {
    // One who opens the link a second time is still signed in from the first.
    if (!credential.get().apiKey) signOut((error as Error).message);
  }
}

export function Gate({ children }: { children: ReactNode }): ReactNode {
  return (
    <main className="gate">
      <div className="stack">
        <div className="brand row">
          <img src={logo} alt="" />
          Keelson
        </div>
        {children}
      </div>
    </main>
  );
}

export function SignIn({ reason }: { reason?: string }): ReactNode {
  async function submit(fields: FormData): Promise<void> {
    const apiKey = textIn(fields, 'key');
    await clientFor(apiKey).me();
    signIn(apiKey, { remembered: fields.has('remembered') });
  }
  return (
    <Gate>
      <Card>
        <h1>Sign in to the console</h1>
        {reason && <Note tone="warning">{reason}</Note>}
        <Form submit="Sign in" onSubmit={submit}>
          <Field label="Key or token" hint="A tenant's API key, a user's token, or the admin key.">
            <Input name="key" type="password" required autoFocus />
          </Field>
          <Checkbox name="remembered" label="Stay signed in on this device" />
        </Form>
      </Card>
      <p className="faint">
        Or open the link that <code>make start</code> prints.
      </p>
    </Gate>
  );
}

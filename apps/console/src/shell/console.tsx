import { MutationCache, QueryCache, QueryClient, QueryClientProvider, useQuery } from '@tanstack/react-query';
import { type ReactNode, use, useState, useSyncExternalStore } from 'react';
import { Router } from 'wouter';
import { Button } from '../design/button.tsx';
import { ErrorNote } from '../design/states.tsx';
import { Toasts } from '../design/toast.tsx';
import { Account, clientFor } from './account.ts';
import { ROOT } from './address.ts';
import { credential, signOut, signOutIfRefused } from './credential.ts';
import { Frame } from './frame.tsx';
import { followSignInLink, Gate, SignIn } from './sign-in.tsx';
import './shell.css';

const linkFollowed = followSignInLink();
addEventListener('hashchange', () => void followSignInLink());

export function Console(): ReactNode {
  use(linkFollowed);
  const { apiKey, reason } = useSyncExternalStore(credential.subscribe, credential.get);
  // The key makes all of it anew for another credential, so that nothing read with one is shown to the next.
  return (
    <Queries key={apiKey} isSignedIn={apiKey !== undefined}>
      {apiKey ? <SignedIn apiKey={apiKey} /> : <SignIn reason={reason} />}
      <Toasts />
    </Queries>
  );
}

function Queries({ isSignedIn, children }: { isSignedIn: boolean; children: ReactNode }): ReactNode {
  const [queries] = useState(() => {
    const onError = isSignedIn ? signOutIfRefused : undefined;
    return new QueryClient({
      queryCache: new QueryCache({ onError }),
      mutationCache: new MutationCache({ onError }),
      // The client repeats what is worth repeating, and a server on this machine is there without a network.
      defaultOptions: { queries: { retry: false, networkMode: 'always' }, mutations: { networkMode: 'always' } },
    });
  });
  return <QueryClientProvider client={queries}>{children}</QueryClientProvider>;
}

function SignedIn({ apiKey }: { apiKey: string }): ReactNode {
  const [client] = useState(() => clientFor(apiKey));
  const {
    data: account,
    error,
    refetch,
  } = useQuery({ queryKey: ['me'], queryFn: async () => ({ client, me: await client.me() }) });
  if (account) {
    return (
      <Account value={account}>
        <Router base={new URL(ROOT).pathname}>
          <Frame />
        </Router>
      </Account>
    );
  }
  return (
    error && (
      <Gate>
        <ErrorNote error={error} retry={refetch} />
        <Button variant="ghost" onClick={() => signOut()}>
          Sign out
        </Button>
      </Gate>
    )
  );
}

import { parseOrNothing } from '#client/errors';
import type { Answer, Json, Pause } from '#core';
import { printable } from '#platform/terminal-text';
import { tell } from '../output.ts';
import type { Key, Keyboard } from './keyboard.ts';

type Decision = Omit<Answer, 'pauseId'> | { key: Key };

const DECLINE = '/decline';

/** What a run waits for. Arguments are shown whole, since they are what is approved. */
export function describePause({ kind, call, message, url, schema }: Pause): void {
  const args = JSON.stringify(call.args, null, 2);
  if (kind === 'approval') tell(`${call.name} needs approval: ${args}`, 'yellow');
  if (kind === 'client_tool') tell(`${call.name} waits for its result from you: ${args}`, 'yellow');
  if (message) tell(message, 'yellow');
  if (url) tell(`Open ${url}`, 'yellow');
  if (schema) tell(`The answer must fit ${JSON.stringify(schema)}`, 'dim');
}

export async function askAbout(pause: Pause, keyboard: Keyboard): Promise<Decision> {
  for (;;) {
    const decision = await (pause.kind === 'approval' ? askApproval : askValue)(pause, keyboard);
    if (decision) return decision;
  }
}

async function askApproval({ call }: Pause, keyboard: Keyboard): Promise<Decision | undefined> {
  const choice = await keyboard.ask('[a]pprove, [d]eny or [e]dit? ');
  if ('key' in choice) return choice;
  const word = choice.text.trim().toLowerCase();
  if (['a', 'approve', 'y', 'yes'].includes(word)) return { decision: 'approve' };
  if (['d', 'deny', 'n', 'no'].includes(word)) {
    const reason = await keyboard.ask('Reason, for the model (optional): ');
    return 'key' in reason ? reason : { decision: 'deny', reason: reason.text.trim() || undefined };
  }
  if (!['e', 'edit'].includes(word)) return undefined;
  for (let draft = JSON.stringify(call.args); draft.trim();) {
    const edited = await keyboard.ask('Approve with: ', { draft: printable(draft).replaceAll('\n', ' ') });
    if ('key' in edited) return edited;
    const args = edited.text.trimStart().startsWith('{') && (parseOrNothing(edited.text) as Answer['args']);
    if (args) return { decision: 'approve', args };
    draft = edited.text;
    if (draft.trim()) tell('That is not a JSON object. Mend it, or clear the line to choose again.', 'red');
  }
  return undefined;
}

async function askValue({ kind, schema }: Pause, keyboard: Keyboard): Promise<Decision | undefined> {
  const isSignIn = kind === 'auth' && !schema;
  const reply = await keyboard.ask(
    isSignIn ? `Press Enter when that is done, or ${DECLINE}: ` : `Answer, or ${DECLINE}: `,
  );
  if ('key' in reply) return reply;
  const text = reply.text.trim();
  if (text === DECLINE) return { decision: 'deny' };
  if (isSignIn) return { decision: 'approve' };
  if (!text) return undefined;
  if (schema?.type === 'boolean' && /^(y|yes|n|no)$/i.test(text)) return { value: /^y/i.test(text) };
  const isText = schema ? schema.type === 'string' : kind !== 'client_tool';
  return { value: isText ? text : ((parseOrNothing(text) as Json | undefined) ?? text) };
}

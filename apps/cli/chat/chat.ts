import { userInfo } from 'node:os';
import { text as readAll } from 'node:stream/consumers';
import type { KeelsonClient } from '#client/client';
import { isApiError } from '#client/errors';
import type { RunStream } from '#client/streams/run-stream';
import type { Run } from '#core';
import { KeelsonError } from '#core/errors';
import type { SessionIdentity } from '#core/api/sessions';
import { EXIT } from '../../process/exit.ts';
import { type ClientFlags, connectToAgents } from '../connect.ts';
import { print, printJson, shellWord, tell } from '../output.ts';
import { Keyboard } from './keyboard.ts';
import { reportOutcome } from './outcome.ts';
import { Transcript } from './transcript.ts';
import { Turn } from './turn.ts';

export interface ChatFlags extends ClientFlags {
  agent?: string;
  session?: string;
  user?: string;
}

const DEFAULT_AGENT = 'assistant';
/** A terminal and a launcher may both pass on one Ctrl-C. */
const ECHO_MS = 200;

export async function chat(words: string[], flags: ChatFlags): Promise<void> {
  const client = await connectToAgents(flags);
  const prompt = [words.join(' '), await pipedInput()].filter((part) => part.trim()).join('\n\n');
  if (!prompt && (!process.stdin.isTTY || flags.json))
    throw new KeelsonError('usage', 'There is nothing to send. Give a prompt as an argument, or on standard input.');
  const session = await openSession(client, flags);
  using keyboard = process.stdin.isTTY ? new Keyboard(!prompt) : undefined;
  // A pipe gets the final answer alone, and not the words of a retry or of the steps before it.
  const isLive = !prompt || (process.stdout.isTTY && !flags.json);

  let turn: Turn | undefined;
  let interruptedAt = 0;
  process.on('SIGINT', () => {
    if (Date.now() - interruptedAt > ECHO_MS) turn?.press('interrupt');
    interruptedAt = Date.now();
  });
  if (keyboard) keyboard.onKey = (key) => turn?.press(key);
  const play: Play = (open) => {
    const speech = isLive ? process.stdout : undefined;
    turn = new Turn(client, new Transcript({ speech, notes: process.stderr, agent: session.appName }), keyboard);
    return turn.play(open);
  };

  if (!prompt) return await converse(client, session, keyboard!, play);
  const run = await play((signal) => client.runs.start(session.sessionId, { newMessage: prompt }, { signal }));
  if (run && flags.json) printJson(run);
  else if (run?.status === 'completed' && !isLive && run.output !== undefined)
    print(typeof run.output === 'string' ? run.output : JSON.stringify(run.output));
  process.exitCode = run ? reportOutcome(run) : EXIT.cancelled;
}

type Play = (open: (signal: AbortSignal) => Promise<RunStream>) => Promise<Run | undefined>;

async function converse(
  client: KeelsonClient,
  { sessionId, appName }: SessionIdentity,
  keyboard: Keyboard,
  play: Play,
): Promise<void> {
  /** False if the person left. A refusal or an outage ends the turn, not the conversation. */
  const take = async (open: Parameters<Play>[0]): Promise<boolean> => {
    try {
      const run = await play(open);
      if (run) reportOutcome(run);
      return run !== undefined;
    } catch (error) {
      if (!(error instanceof KeelsonError)) throw error;
      tell(error.message, 'red');
      return true;
    }
  };
  tell(`Talking to ${appName}. Ctrl-C cancels a turn, and Ctrl-D leaves.`, 'dim');
  // The last run shows where the session was left, and may still be at work or waiting.
  const [last] = (await client.runs.list({ sessionId, limit: 1 })).items;
  let staying = !last || (await take((signal) => client.runs.follow(last.invocationId, { signal })));
  while (staying) {
    tell('');
    const reply = await keyboard.ask('> ', { isRemembered: true });
    if ('key' in reply) break;
    const newMessage = reply.text.trim();
    if (newMessage) staying = await take((signal) => client.runs.start(sessionId, { newMessage }, { signal }));
  }
  tell(`To carry on: keelson chat --session ${shellWord(sessionId)}`, 'dim');
}

async function pipedInput(): Promise<string> {
  if (process.stdin.isTTY) return '';
  const notice = setTimeout(
    () => tell('Reading standard input to its end. If there is none, add </dev/null.', 'dim'),
    2000,
  );
  return readAll(process.stdin).finally(() => clearTimeout(notice));
}

/** With `--agent`, an unknown `--session` is made. Without, it is more likely a slip. */
async function openSession(client: KeelsonClient, { agent, session, user }: ChatFlags): Promise<SessionIdentity> {
  if (session !== undefined) {
    const known = await client.sessions.get(session).catch((error: unknown) => {
      if (agent === undefined || !isApiError(error, 'not_found')) throw error;
    });
    if (known && (known.appName !== (agent ?? known.appName) || known.userId !== (user ?? known.userId)))
      throw new KeelsonError('usage', `That session is between ${known.userId} and the agent ${known.appName}.`);
    if (known) return known;
  }
  const wanted = { appName: agent ?? DEFAULT_AGENT, sessionId: session };
  return client.sessions.create({ ...wanted, userId: user }).catch((error: unknown) => {
    // Only the server can tell a key, which has to name a user, from a token.
    if (user !== undefined || !isApiError(error, 'invalid_request')) throw error;
    return client.sessions.create({ ...wanted, userId: userInfo().username });
  });
}

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { Readable, Writable } from 'node:stream';
import { ndJsonStream } from '@agentclientprotocol/sdk';
import { Client as McpClient, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { a2aClient } from '../../test/support/a2a-client.ts';
import { openEditor } from '../../test/support/acp-editor.ts';
import { BIN, cleanEnvironment } from '../../test/support/command-line.ts';
import { scratchFolder } from '../../test/support/processes.ts';
import { times } from '../figures.ts';
import { agUi } from '../frontends.ts';
import { AGENT, inLanes, scriptOf, send, TURNS_A_SESSION } from '../load.ts';
import { CHAT } from '../model/script.ts';
import type { Case } from './case.ts';

type Say = (question: string) => Promise<unknown>;

const THREAD_TURNS_TIMED = 20;

function checking(say: Say): (turns: number) => Promise<void> {
  const next = scriptOf(crypto.randomUUID());
  return async (turns) => {
    for (let turn = 0; turn < turns; turn++) {
      const { question, answer } = next(CHAT);
      assert.equal(await say(question), answer);
    }
  };
}

/** The chat workload, for as many turns. */
function chatting(turns: number, openSession: () => Say | Promise<Say>): () => Promise<unknown> {
  return () => inLanes(Math.ceil(turns / TURNS_A_SESSION), async () => checking(await openSession())(TURNS_A_SESSION));
}

export const a2a: Case = async ({ api }, size) => {
  const client = await a2aClient(api, await api.agent(AGENT));
  return chatting(size, () => {
    let contextId: string | undefined;
    return async (question) => {
      const stream = client.stream(question, { contextId });
      contextId = (await stream.done)[0].task.contextId;
      assert.equal(stream.states.at(-1), 'COMPLETED');
      return stream.text;
    };
  });
};

export const mcp: Case = async ({ api }, size) => {
  const name = await api.agent(AGENT);
  const client = new McpClient({ name: 'bench', version: '1' }, { versionNegotiation: { mode: 'auto' } });
  const requestInit = { headers: { authorization: `Bearer ${api.key}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(`${api.url}/api/v1/mcp`), { requestInit }));
  const work = chatting(size, () => {
    let run: any = {};
    return async (message) => {
      run = (await client.callTool({ name, arguments: { message, sessionId: run.sessionId } })).structuredContent;
      return run.output;
    };
  });
  return { work, after: () => client.close() };
};

/** `keelson acp` is measured together with the server. */
export const acp: Case = async ({ api, server }, size) => {
  const child = spawn(process.execPath, [BIN, 'acp', '--agent', await api.agent(AGENT)], {
    env: { ...cleanEnvironment(scratchFolder()), KEELSON_URL: api.url, KEELSON_API_KEY: api.key },
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const editor = await openEditor(ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout) as any));
  const work = chatting(size, async () => {
    const session = await editor.session();
    return async (question) => {
      session.updates.length = 0;
      assert.equal((await session.prompt(question)).stopReason, 'end_turn');
      return session.text();
    };
  });
  return { work, servers: [server, { pid: child.pid! }], after: () => (child.stdin.end(), once(child, 'exit')) };
};

/** Twenty more turns on a thread of this length. The client sends all of it each time. */
export const thread: Case = async ({ api }, size) => {
  const appName = await api.agent(AGENT);
  const ask = await agUi(api, appName);
  const play = checking((newMessage) => ask(`thread-${appName}`, { userId: 'user', newMessage }));
  await play(size);
  return () => play(THREAD_TURNS_TIMED);
};

/** Turns, one after another, in a program of their own. Its first 100 are not timed. */
export function library(storage: 'memory' | 'sqlite'): Case {
  return async (rig, size) => {
    const setting = storage === 'memory' ? storage : { sqlite: join(scratchFolder(), 'sessions.db') };
    const host = await rig.startProgram('wide/library-host.ts', { STORAGE: JSON.stringify(setting) });
    const play = async (turns: number) => {
      const scripts = times(Math.ceil(turns / TURNS_A_SESSION), () => {
        const sessionId = crypto.randomUUID();
        const next = scriptOf(sessionId);
        return { sessionId, turns: times(TURNS_A_SESSION, () => next(CHAT)) };
      });
      const asked = scripts.map(({ sessionId, turns }) => ({
        sessionId,
        questions: turns.map((turn) => turn.question),
      }));
      const expected = scripts.flatMap(({ turns }) => turns.map((turn) => turn.answer));
      assert.deepEqual(await (await send(host, ['/', asked])).body.json(), expected);
    };
    await play(100);
    return { work: () => play(size), servers: [host], after: () => host.kill() };
  };
}

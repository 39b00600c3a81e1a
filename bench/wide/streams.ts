import assert from 'node:assert/strict';
import { once } from 'node:events';
import { get, type IncomingMessage } from 'node:http';
import { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, Stream, until } from '../../test/support/client.ts';
import { gate } from '../../test/support/puppets.ts';
import { times } from '../figures.ts';
import type { Rig } from '../rig.ts';
import type { Case } from './case.ts';

export const RECOVERY_LEASE_SECONDS = 3;
const UNREAD_ANSWER = 'Ten bytes.'.repeat(10_000);

export const followers: Case = async ({ api, puppets }, size) => {
  const joined = gate();
  const words = times(100, (i) => `word${i} `);
  const { runId } = await api.sse(await api.session(puppets.llm(() => [joined, ...words])));
  return async () => {
    const streams = await Promise.all(times(size, () => api.stream('GET', `/runs/${runId}/events`)));
    joined.open();
    for (const stream of streams)
      assert.deepEqual([(await stream.done).at(-1).status, stream.text], ['completed', words.join('')]);
  };
};

/** The survivor is stopped until every lease has run out, and then the clients all rejoin it. */
export const recovery: Case = async ({ api, puppets, server, start }, size) => {
  const doomed = await start();
  const died = gate();
  const agent = puppets.llm(({ said }) => [died, said[0]]);
  const appName = await api.agent(agent);
  server.signal('SIGSTOP');
  const runs = await Promise.all(
    times(size, (i) => api.on(doomed).sse(`${appName}-${i}`, `run ${i}`, { appName, userId: 'user' })),
  );
  await until(() => agent.prompts.length === size);
  await doomed.kill();
  died.open();
  await sleep(RECOVERY_LEASE_SECONDS * 1000);
  return async () => {
    server.signal('SIGCONT');
    const read = async ({ runId }: { runId: string }, i: number) => {
      const stream = await api.stream('GET', `/runs/${runId}/events`);
      const [answer, end] = (await stream.done).slice(-2);
      assert.deepEqual([answer.content.parts, end.status], [[{ text: `run ${i}` }], 'completed']);
    };
    await Promise.all(runs.map(read));
  };
};

/** Readers follow a session and take nothing, while answers of 100 kB are written to it. Then one of them catches up. */
async function unread({ api, puppets }: Rig, readers: number, mb: number): ReturnType<Case> {
  const agent = puppets.llm(
    ({ system }) => {
      agent.prompts.length = 0;
      return system.startsWith('Summarise') ? 'Long answers.' : UNREAD_ANSWER.match(/.{1000}/g)!;
    },
    // Or the prompts would outgrow all else.
    { compaction: { maxItems: 6 } },
  );
  const session = await api.session(agent);
  const stalled = await Promise.all(times(readers, () => openUnread(api, `/sessions/${session}/events`)));
  const runs = Math.ceil((mb * 1e6) / UNREAD_ANSWER.length);
  return {
    async work() {
      for (let run = 0; run < runs; run++) assert.equal((await api.run(session)).output, UNREAD_ANSWER);
    },
    async after() {
      const { events } = new Stream(new Response(Readable.toWeb(stalled[0]) as any), () => {});
      const isAnswer = ({ type, content }: any) => type === 'message' && content.parts[0].text === UNREAD_ANSWER;
      await until(() => events.filter(isAnswer).length === runs, 60_000);
      for (const response of stalled) response.destroy();
    },
  };
}

async function openUnread({ url, key }: Client, path: string): Promise<IncomingMessage> {
  const headers = { authorization: `Bearer ${key}`, accept: 'text/event-stream' };
  const [response] = await once(get(`${url}/api/v1${path}`, { headers, agent: false }), 'response');
  assert.equal(response.statusCode, 200);
  return response;
}

export const unreadMegabytes: Case = (rig, size) => unread(rig, 1, size);
/** Much less than 10 MB would fit in the kernel's buffers. */
export const unreadReaders: Case = (rig, size) => unread(rig, size, 10);

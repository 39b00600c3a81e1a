import assert from 'node:assert/strict';
import { hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../test/support/client.ts';
import { call, calling, gate } from '../test/support/puppets.ts';
import { rounded, type Row, times } from './figures.ts';
import { BUSES, openRig, type Rig } from './rig.ts';

/** Sets a case up at a size, and returns the part that is timed. */
type Case = (rig: Rig, size: number) => Promise<() => Promise<void>>;

const RECOVERY_LEASE_SECONDS = 3;

/** Each case at one and ten times its size. Work that is linear in the size grows tenfold at most. */
export async function* wide(): AsyncGenerator<Row> {
  {
    await using rig = await openRig();
    yield await grow(rig, 'parallel branches', 25, branches);
    yield await grow(rig, 'loop rounds', 100, rounds);
    yield await grow(rig, 'calls in one step', 20, calls);
    yield await grow(rig, 'followers of one run', 100, followers);
    yield await grow(rig, 'MB in a message', 1, megabytes);
  }
  for (const bus of BUSES) {
    await using rig = await openRig({ bus, args: ['serve', '--no-worker'] });
    await rig.start(['worker']);
    yield await grow(rig, `worker tasks, ${bus}`, 100, tasks);
  }
  await using rig = await openRig({ config: `[runtime]\nlease_seconds = ${RECOVERY_LEASE_SECONDS}` });
  yield await grow(rig, 'runs recovered at once', 100, recovery);
}

async function grow(rig: Rig, name: string, size: number, prepare: Case): Promise<Row> {
  const at = async (each: number) => rig.measure(await prepare(rig, each));
  const [_warmUp, small, large] = [await at(size), await at(size), await at(size * 10)];
  return {
    case: name,
    size: `${size} → ${size * 10}`,
    'wall ms': `${rounded(small.wallMs)} → ${rounded(large.wallMs)}`,
    'CPU ms': `${small.cpuMs} → ${large.cpuMs}`,
    'wall growth': rounded(large.wallMs / small.wallMs, 1),
    'CPU growth': rounded(large.cpuMs / small.cpuMs, 1),
  };
}

async function oneRun({ api }: Rig, definition: object, output: unknown, message = 'go'): ReturnType<Case> {
  const session = await api.session(definition);
  return async () => assert.deepEqual((await api.run(session, message)).output, output);
}

const branches: Case = (rig, size) => {
  const names = times(size, (i) => `branch${i}`);
  const agents = names.map((name) => rig.puppets.llm(() => name, { name }));
  return oneRun(rig, { type: 'parallel', agents }, Object.fromEntries(names.map((name) => [name, name])));
};

/** Each round's prompt holds all the rounds before it, so the bytes sent to the model grow a hundredfold. */
const rounds: Case = (rig, size) => {
  const agent = rig.puppets.llm(
    ({ said }) => {
      agent.prompts.length = 0;
      return `round ${said.length}`;
    },
    { name: 'body' },
  );
  return oneRun(rig, { type: 'loop', maxIterations: size, agents: [agent] }, `round ${size}`);
};

const calls: Case = (rig, size) => {
  const tools = [rig.puppets.tool('mirror', {}, (args) => args)];
  const agent = rig.puppets.llm(calling(...times(size, (i) => call('mirror', { i }))), { tools });
  return oneRun(rig, agent, `got ${times(size, (i) => `{"i":${i}}`).join(' ')}`);
};

const megabytes: Case = (rig, size) => {
  const message = 'Ten bytes.'.repeat(size * 100_000);
  return oneRun(
    rig,
    rig.puppets.llm(({ said }) => hash('sha256', said[0])),
    hash('sha256', message),
    message,
  );
};

const followers: Case = async ({ api, puppets }, size) => {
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

/** As many runs at once, each with one call on the worker. */
const tasks: Case = async ({ api, puppets }, size) => {
  const job = puppets.tool('job', { execution: 'worker' });
  const appName = await api.agent(puppets.llm(calling(call('job')), { tools: [job] }));
  return async () => {
    const runs = await Promise.all(times(size, (i) => api.run(`${appName}-${i}`, 'go', { appName, userId: 'user' })));
    for (const { output } of runs) assert.equal(output, 'got {"done":"job"}');
    assert.equal(job.calls.length, size);
  };
};

/** The survivor is stopped until every lease has run out, and then the clients all rejoin it. */
const recovery: Case = async ({ api, puppets, server, start }, size) => {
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

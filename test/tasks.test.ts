import { describe, expect, test } from '@jest/globals';
import { resultsOf, typesOf, until } from './support/client.ts';
import { call, calling, gate } from './support/puppets.ts';
import { query, redisUrl } from './support/services.ts';
import { startWorld } from './support/world.ts';

const extension = `
import { defineTool } from 'keelson';
import { z } from 'zod';

const report = defineTool({
  name: 'report',
  description: 'Takes a while.',
  input: z.object({ url: z.string() }),
  execution: 'worker',
  async execute({ url }: { url: string }, context) {
    context.progress({ done: 1 });
    await fetch(url, { method: 'POST', body: '{}', signal: context.signal });
    context.progress({ done: 2 });
    context.state.set('reported', context.state.get('topic') ?? 'nothing');
    return { pid: process.pid, user: context.auth.userId };
  },
});
const recite = defineTool({
  name: 'recite',
  description: 'Reads the state.',
  input: z.object({}),
  execution: 'worker',
  execute: (_args, { state }) => [state.get('item'), state.get('items').length],
});
const runsSoFar = defineTool({
  name: 'runs_so_far',
  description: 'Reads the history.',
  input: z.object({}),
  execute: async (_args, context) => (await context.history()).filter(({ type }) => type === 'run.started').length,
});
export default { tools: [report, recite, runsSoFar] };`;

const options = {
  config: 'extensions = ["./tools.ts"]\n[runtime]\nworker_concurrency = 4\n[limits]\ntasks_per_tenant = 3',
  files: { 'tools.ts': extension },
};

const setUps = await Promise.all(
  [undefined, await redisUrl()].map(async (url) => {
    const world = await startWorld({ ...options, redisUrl: url, args: ['serve', '--no-worker'] });
    return { ...world, backend: url ? 'Redis' : 'Postgres', worker: await world.replica({ args: ['worker'] }) };
  }),
);

const holderOf = async (databaseUrl, runId) =>
  (await query(databaseUrl, 'SELECT token FROM session_heads WHERE run_id = $1', [runId]))[0].token;

describe.each(setUps)('a separate worker on $backend', ({ api, llm, tool, tenant, worker, databaseUrl }) => {
  const tasksOf = async (session: string) => (await api.ok('GET', `/sessions/${session}/tasks`)).items;

  async function reporting() {
    const release = gate();
    const backend = tool('backend', {}, () => release);
    const session = await api.session(llm(calling(call('report', { url: backend.url })), { tools: ['report'] }), {
      state: { topic: 'tides' },
    });
    const stream = await api.sse(session);
    await until(() => backend.calls.length);
    return { release, backend, session, stream };
  }

  test('runs a long tool with progress, while the run holds no lease', async () => {
    const { release, session, stream } = await reporting();
    await stream.waitFor('tool.progress');
    await until(async () => (await tasksOf(session))[0].progress);
    expect(await tasksOf(session)).toMatchObject([{ status: 'running', background: false, progress: { done: 1 } }]);
    expect((await api.ok('GET', `/runs/${stream.runId}`)).status).toBe('running');
    await until(async () => (await holderOf(databaseUrl, stream.runId)) === null);
    release.open();
    const events = await stream.done;
    expect(events.filter((event) => event.type === 'tool.progress').map((event) => event.progress)).toEqual([
      { done: 1 },
      { done: 2 },
    ]);
    expect(stream.text).toBe(`got {"pid":${worker.pid},"user":"ann"}`);
    expect((await api.ok('GET', `/sessions/${session}`)).state.reported).toBe('tides');
  });

  test('stops the tool when its run is cancelled', async () => {
    const { backend, session, stream } = await reporting();
    await api.ok('POST', `/runs/${stream.runId}/cancel`);
    await until(() => backend.calls[0].isCut);
    expect(await tasksOf(session)).toMatchObject([{ status: 'cancelled' }]);
  });

  test('stops a cancelled task, and the run goes on', async () => {
    const { backend, session, stream } = await reporting();
    expect((await api.ok('POST', `/sessions/${session}/tasks/${(await tasksOf(session))[0].id}/cancel`)).status).toBe(
      'cancelled',
    );
    expect(resultsOf(await stream.done)).toMatchObject([{ errorCode: 'cancelled' }]);
    expect(stream.events.at(-1).status).toBe('completed');
    await until(() => backend.calls[0].isCut);
  });

  test("does not let one tenant's flood of tasks starve another's", async () => {
    const release = gate();
    const slow = tool('slow', { execution: 'worker' }, () => release);
    const flooder = await tenant();
    const flood = await flooder.sse(
      await flooder.session(llm(calling(...Array.from({ length: 30 }, () => call('slow'))), { tools: [slow] })),
    );
    await until(() => slow.calls.length === 3);
    const quiet = await api.run(
      await api.session(llm(calling(call('quick')), { tools: [tool('quick', { execution: 'worker' })] })),
    );
    expect(quiet.status).toBe('completed');
    expect(slow.calls).toHaveLength(3);
    release.open();
    expect(resultsOf(await flood.done)).toHaveLength(30);
    expect(slow.calls).toHaveLength(30);
  });
});

describe('tasks', () => {
  const { api, llm, tool } = setUps[0];

  /** Its model starts the job on the first message, and otherwise repeats the last thing that it was told. */
  async function withJob(fields: object) {
    const release = gate();
    const job = tool('job', fields, () => release.then(() => 'the report'));
    const agent = llm(
      ({ messages, said, results }) => (messages.length === 1 ? call('job') : (results[0] ?? said.slice(1).join('|'))),
      { tools: [job] },
    );
    return { release, job, agent, session: await api.session(agent) };
  }

  test.each([['background'], [{ detachAfterMs: 100 }]])(
    'with execution %j give a placeholder now, and a notification for the next turn',
    async (execution) => {
      const { release, agent, session } = await withJob({ execution });
      const { taskId, status } = JSON.parse((await api.run(session)).output);
      expect(status).toBe('running');
      release.open();
      await until(async () => typesOf(await api.events(session)).at(-1) === 'notification');
      expect(await api.ok('GET', `/sessions/${session}/tasks/${taskId}`)).toMatchObject({
        status: 'completed',
        background: true,
        result: 'the report',
      });
      expect(agent.prompts).toHaveLength(2);
      expect((await api.run(session, 'well?')).output).toMatch(new RegExp(`${taskId}.*the report.*well`, 's'));
      expect(resultsOf(await api.events(session))).toHaveLength(1);
    },
  );

  test('that end before they would detach give their result in place', async () => {
    const { release, session } = await withJob({ execution: { detachAfterMs: 60_000 } });
    release.open();
    expect((await api.run(session)).output).toContain('the report');
  });

  test('start a turn with their result if they are set to', async () => {
    const { release, session } = await withJob({ execution: 'background', notify: 'new_turn' });
    const { events } = await api.run(session);
    const device = await api.stream('GET', `/sessions/${session}/events?after=${events.at(-1).seq}`);
    release.open();
    const { invocationId } = await device.waitFor('run.finished');
    expect(typesOf(device.events)).toEqual(['run.started', 'notification', 'message', 'run.finished']);
    expect((await api.ok('GET', `/runs/${invocationId}`)).output).toContain('the report');
    device.close();
  });

  test('in the background outlive a cancelled run', async () => {
    const release = gate();
    const job = tool('job', { execution: 'background' }, () => release);
    const session = await api.session(
      llm(({ results }) => (results.length ? ['started', gate()] : call('job')), { tools: [job] }),
    );
    const stream = await api.sse(session);
    await stream.waitFor('delta');
    await api.ok('POST', `/runs/${stream.runId}/cancel`);
    release.open();
    const notification = await until(async () =>
      (await api.events(session)).find((event) => event.type === 'notification'),
    );
    expect(notification.errorCode).toBeUndefined();
  });

  test.each([
    ['idempotent are retried under the same key', true, 3, undefined],
    ['unsafe are not retried', false, 1, expect.any(String)],
  ])('that fail and are %s', async (_name, idempotent, attempts, errorCode) => {
    const flaky = tool(
      'flaky',
      { execution: 'worker', idempotent },
      (_args, response) => flaky.calls.length > 2 || response.writeHead(503).end(),
    );
    const run = await api.run(await api.session(llm(calling(call('flaky')), { tools: [flaky] })));
    expect(resultsOf(run.events)).toMatchObject([{ errorCode }]);
    expect(flaky.calls.map((made) => made.headers['idempotency-key'])).toEqual(
      Array(attempts).fill(`${run.invocationId}:3.0`),
    );
  });

  test('time out', async () => {
    const { session, job } = await withJob({ execution: 'worker', timeoutMs: 300 });
    expect(resultsOf((await api.run(session)).events)).toMatchObject([{ errorCode: 'timeout' }]);
    await until(() => job.calls[0].isCut);
  });
});

describe('a map of worker calls', () => {
  const { api, tool, databaseUrl, replica } = setUps[0];
  const numbers = (length) => Array.from({ length }, (_, i) => i);
  const mapOf = (job, items, fields = {}) =>
    api.session(
      { type: 'map', over: 'state.items', agent: { type: 'tool', tool: job }, ...fields },
      { state: { items } },
    );
  /** Large enough to wait in place for a minute. No test lets it get far. */
  const largeMapOf = (job, fields = {}) => mapOf(job, numbers(6000), { concurrency: 1, ...fields });

  test('stores its list with one task, and each call sees it beside its own item', async () => {
    const items = numbers(8).map((i) => `${i}`.repeat(200));
    const session = await mapOf('recite', items);
    expect((await api.run(session)).output).toEqual(items.map((item) => [item, 8]));
    const text = `SELECT FROM tasks JOIN sessions s ON s.key = session_key WHERE s.id = $1 AND spec LIKE '%"items"%'`;
    expect(await query(databaseUrl, text, [session])).toHaveLength(1);
  });

  test('is not claimed and walked again for each result, and can be cancelled while it waits', async () => {
    const steps = numbers(4).map(() => gate());
    const job = tool('job', { execution: 'worker' }, () => steps[job.calls.length - 1]);
    const { runId, done } = await api.sse(await largeMapOf(job));
    const holders = new Set();
    for (const [i, step] of steps.entries()) {
      await until(() => job.calls[i]);
      holders.add(await holderOf(databaseUrl, runId));
      if (i < 3) step.open();
    }
    expect([...holders]).toEqual([expect.any(String)]);
    await api.ok('POST', `/runs/${runId}/cancel`);
    expect((await done).at(-1).status).toBe('cancelled');
    await until(() => job.calls[3].isCut);
  });

  test.concurrent('times out while it waits, and stops its call', async () => {
    const session = await largeMapOf(
      tool('job', { execution: 'worker' }, () => gate()),
      { timeoutMs: 1500 },
    );
    expect(await api.run(session)).toMatchObject({ status: 'failed', error: { code: 'timeout' } });
    expect((await api.ok('GET', `/sessions/${session}/tasks`)).items).toMatchObject([{ status: 'cancelled' }]);
  });

  test.concurrent('is handed over by a process that stops while it waits', async () => {
    const release = gate();
    const job = tool('job', { execution: 'worker' }, () => (job.calls.length === 1 ? release : gate()));
    const stopping = await replica();
    const { runId } = await api.on(stopping).sse(await largeMapOf(job));
    await until(() => job.calls.length);
    await stopping.stop();
    release.open();
    await until(() => job.calls[1]);
    await api.ok('POST', `/runs/${runId}/cancel`);
    const events = await (await api.stream('GET', `/runs/${runId}/events`)).done;
    expect(typesOf(events)).not.toContain('retry');
    expect(job.calls).toHaveLength(2);
  });
});

describe('a session whose agent reads no earlier run', () => {
  const { api, llm, databaseUrl } = setUps[0];
  const floorOf = async (id) =>
    (
      await query(databaseUrl, 'SELECT floor FROM session_heads JOIN sessions ON key = session_key WHERE id = $1', [id])
    )[0].floor;

  async function threeTurns(definition) {
    const appName = await api.agent(definition);
    const { sessionId: session } = await api.ok('POST', '/sessions', { appName, userId: 'ann', state: { items: [1] } });
    const outputs = [];
    for (const message of ['one', 'two', 'three']) outputs.push((await api.run(session, message)).output);
    return { appName, session, outputs };
  }

  test.concurrent('is read from its last run on, until a version of the agent needs the rest', async () => {
    const { appName, session } = await threeTurns({ type: 'map', over: 'state.items', agent: llm(() => 'item') });
    expect(await floorOf(session)).toBe(((await api.events(session)).length * 2) / 3);
    const talker = llm(() => 'Hello.');
    await api.agent(talker, appName);
    for (const message of ['four', 'five']) await api.run(session, message);
    expect(talker.prompts[1].said.filter((text) => !text.includes('For context'))).toEqual([
      'one',
      'two',
      'three',
      'four',
      'five',
    ]);
    expect(talker.prompts[1].messages.slice(0, talker.prompts[0].messages.length)).toEqual(talker.prompts[0].messages);
    expect(await floorOf(session)).toBe(0);
  });

  test.concurrent('still shows all its history to a tool that asks', async () => {
    const { session, outputs } = await threeTurns({ type: 'tool', tool: 'runs_so_far' });
    expect(outputs).toEqual([1, 2, 3]);
    expect(await floorOf(session)).toBeGreaterThan(0);
  });
});

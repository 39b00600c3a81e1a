import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from '@jest/globals';
import { resultsOf, typesOf, until } from './support/client.ts';
import { call, calling, gate } from './support/puppets.ts';
import { startWorld } from './support/world.ts';

const LEASE = '[runtime]\nlease_seconds = 1\n';
const extension = `
import { defineTool } from 'keelson';
import { z } from 'zod';
const execute = () => process.kill(process.pid, 'SIGKILL');
export default { tools: [defineTool({ name: 'deadly', description: '', input: z.object({}), idempotent: true, execute })] };`;

// The first server only sets the tenant up: each test starts the processes that it breaks.
const world = await startWorld({ config: LEASE });
await world.server.stop();
const { llm, tool } = world;

async function start(options = {}) {
  const server = await world.replica(options);
  return Object.assign(world.api.on(server), { server, [Symbol.asyncDispose]: () => server.kill() });
}

describe('after kill -9', () => {
  test('every kind of work goes on from the log, and no unsafe call is repeated', async () => {
    await using first = await start();
    const revived = gate();
    const calls = [{}, { idempotent: true }, { execution: 'worker' }, { execution: 'worker', idempotent: true }];
    const tools = calls.map((fields, i) => tool(`tool${i}`, fields, () => revived));
    const helper = await first.agent(llm(calling(...tools.map(({ name }) => call(name))), { tools }));
    const caller = llm(calling(call(helper, { request: 'go' })), {
      name: 'caller',
      tools: [{ type: 'agent', agent: helper }],
    });
    const [before, speaker] = [
      llm(() => 'before', { name: 'before' }),
      llm(() => ['half ', revived, 'whole'], { name: 'speaker' }),
    ];
    const fan = { name: 'fan', type: 'parallel', agents: [caller, speaker] };
    const session = await first.session({ type: 'loop', maxIterations: 1, agents: [before, fan] });
    const stream = await first.sse(session);
    await stream.waitFor('delta', (event) => event.author === 'speaker');
    await until(() => tools.every((entry) => entry.calls.length === 1));
    const queued = [
      await first.run(session, 'two', { background: true }),
      await first.run(session, 'three', { background: true }),
    ];
    await first.server.kill();
    const seen = (await stream.done).filter((event) => event.seq);

    await using second = await start();
    const rejoined = await second.stream('GET', `/runs/${stream.runId}/events`, undefined, {
      'last-event-id': stream.lastId,
    });
    await rejoined.waitFor('retry', (event) => event.branch === 'fan.speaker');
    await until(() => tools[1].calls.length === 2 && tools[3].calls.length === 2);
    expect([before.prompts.length, ...tools.map((entry) => entry.calls.length)]).toEqual([1, 1, 2, 1, 2]);
    revived.open();
    const events = await rejoined.done;
    const codes = tools.map(({ name }) => resultsOf(events).find((result) => result.name === name).errorCode);
    expect(codes).toEqual(['outcome_unknown', undefined, 'outcome_unknown', undefined]);
    for (const { calls: made } of [tools[1], tools[3]])
      expect(made[1].headers['idempotency-key']).toBe(made[0].headers['idempotency-key']);
    expect((await second.ok('GET', `/runs/${stream.runId}`)).output.speaker).toBe('half whole');
    await second.reaches(queued[1].invocationId, 'completed');
    const log = await second.events(session);
    expect(seen).toEqual(seen.map((event) => log[event.seq - 1]));
    expect(log.filter((event) => event.author === 'user').map((event) => event.content.parts[0].text)).toEqual([
      'go',
      'two',
      'three',
    ]);
  });

  test('a model that repeats the call needs approval, and pauses at any depth continue in their places', async () => {
    await using first = await start();
    const charge = tool('charge', {}, () => (charge.calls.length === 1 ? gate() : 'charged'));
    const stubborn = llm(({ results }) => (results[0]?.includes('charged') ? 'paid' : call('charge')), {
      tools: [charge],
    });
    const cut = await first.sse(await first.session(stubborn));
    const asking = (name: string) => llm(calling(call(name)), { name, tools: [tool(name, { needsApproval: true })] });
    const helper = await first.agent(asking('deep'), 'deep');
    const agents = [
      llm(calling(call(helper, { request: 'go' })), { name: 'outer', tools: [{ type: 'agent', agent: helper }] }),
      asking('beside'),
    ];
    const paused = await first.run(await first.session({ type: 'parallel', agents }));
    await until(() => charge.calls.length);
    await first.server.kill();

    await using second = await start();
    const [beside, deep] = paused.pauses.toSorted((a, b) => a.branch.localeCompare(b.branch));
    expect([beside.branch, deep.branch]).toEqual(['beside', 'outer.deep']);
    expect((await second.answer(paused, { pauseId: deep.id, decision: 'approve' })).body).toMatchObject({
      status: 'waiting',
      pauses: [beside],
    });
    const { output } = (await second.answer(paused, { pauseId: beside.id, decision: 'deny' })).body;
    expect(output).toEqual({ outer: expect.stringMatching(/done.*deep/), beside: expect.stringContaining('denied') });

    const waiting = await second.reaches(cut.runId, 'waiting');
    expect(charge.calls).toHaveLength(1);
    expect((await second.answer(waiting, { decision: 'approve' })).body.output).toBe('paid');
  });

  test('a run that kills every process fails after a few takeovers, and its session is free', async () => {
    const options = {
      config: `extensions = ["./tools.js"]\n${LEASE}max_takeovers = 2`,
      files: { 'tools.js': extension },
    };
    let process = await start(options);
    const session = await process.session(
      llm(({ said }) => (said.length > 1 ? 'alive' : call('deadly')), { tools: ['deadly'] }),
    );
    const { runId } = await process.sse(session);
    for (let deaths = 0; deaths < 3; deaths++) {
      await process.server.exited;
      process = await start(options);
    }
    await using survivor = process;
    expect((await survivor.reaches(runId, 'failed')).error.code).toBe('too_many_takeovers');
    expect((await survivor.run(session)).output).toBe('alive');
  }, 90_000);
});

describe('with two processes', () => {
  test('one that stalls past its lease has its writes refused, and starts no call', async () => {
    await using stalled = await start();
    await using healthy = await start();
    const [charge, asleep] = [tool('charge'), gate()];
    const agent = llm(
      ({ results }) => (results.length ? 'paid' : [agent.prompts.length === 1 ? asleep : '', call('charge')]),
      { tools: [charge] },
    );
    const session = await stalled.session(agent);
    const stream = await stalled.sse(session);
    await until(() => agent.prompts.length);
    stalled.server.signal('SIGSTOP');
    asleep.open();
    await healthy.reaches(stream.runId, 'completed');
    const log = await healthy.events(session);
    stalled.server.signal('SIGCONT');
    expect((await stream.done).filter((event) => event.seq)).toEqual(log.toSpliced(1, 1));
    expect(await healthy.events(session)).toEqual(log);
    expect(charge.calls).toHaveLength(1);
  });

  test('a tool that runs for many leases is not dispatched again', async () => {
    const config = '[runtime]\nlease_seconds = 2';
    await using first = await start({ config });
    await using _second = await start({ config });
    const tools = [{}, { execution: 'worker' }].map((fields, i) =>
      tool(`long${i}`, { idempotent: true, ...fields }, () => sleep(6000)),
    );
    const run = await first.run(await first.session(llm(calling(call('long0'), call('long1')), { tools })));
    expect(typesOf(run.events)).not.toContain('retry');
    expect(tools.map((entry) => entry.calls.length)).toEqual([1, 1]);
  });
});

describe('on SIGTERM', () => {
  test('a process turns unready, finishes the step, and hands the run over without waiting for its lease', async () => {
    const config = '[runtime]\nlease_seconds = 600';
    await using leaving = await start({ config });
    const release = gate();
    const charge = tool('charge', {}, () => release.then(() => 'charged'));
    const agent = llm(calling(call('charge')), { tools: [charge] });
    const session = await leaving.session(agent);
    const stream = await leaving.sse(session);
    await until(() => charge.calls.length);
    leaving.server.signal('SIGTERM');
    await until(async () => (await fetch(`${leaving.url}/readiness`)).status === 503);
    expect((await leaving.send('POST', `/sessions/${session}/run`, { newMessage: 'x' })).body.code).toBe(
      'shutting_down',
    );
    release.open();
    expect(await leaving.server.exited).toBe(0);
    expect((await stream.done).slice(-2)).toMatchObject([{ type: 'tool.result' }, { code: 'shutting_down' }]);
    expect(agent.prompts).toHaveLength(1);

    await using staying = await start({ config });
    expect((await staying.reaches(stream.runId, 'completed')).output).toContain('charged');
  });

  test('a step that outlasts the grace period is cut, and done again elsewhere', async () => {
    const config = '[runtime]\nlease_seconds = 600\nshutdown_grace_seconds = 0.2';
    await using leaving = await start({ config });
    const agent = llm(() => (agent.prompts.length === 1 ? ['half', gate()] : 'whole'));
    const stream = await leaving.sse(await leaving.session(agent));
    await stream.waitFor('delta');
    await leaving.server.stop();
    expect(typesOf(await stream.done)).toEqual(['run.started', 'retry']);
    await using staying = await start({ config });
    expect((await staying.reaches(stream.runId, 'completed')).output).toBe('whole');
  });
});

import { describe, expect, jest, test } from '@jest/globals';
import { z } from 'zod';
import { type AgentContext, type CodeAgent, KeelsonError } from '#core';
import { SqliteJournal } from '#store/library/sqlite-journal';
import { runnerOf, sqliteStorage, textsOf } from '../../../test/support/library.ts';
import {
  completed,
  defineAgent,
  defineSkill,
  failed,
  inputRequired,
  llmAgent,
  mapAgent,
  rejected,
  routerAgent,
} from '../index.ts';
import { scriptedModel } from '../testing.ts';

const sessionId = 's';
const handling = (onRequest: Parameters<typeof defineAgent>[0]['onRequest'], more = {}) =>
  runnerOf(defineAgent({ name: 'a', onRequest, ...more } as any));
const coded = (run: CodeAgent['run'], agents?: any[]) =>
  runnerOf({ name: 'a', type: 'code', code: 'f', agents }, { functions: { f: { run } } });
const ask = (context: AgentContext) => context.ask({ kind: 'input', message: '?' });

describe('a handler', () => {
  test.each([
    [() => completed('done'), { status: 'completed', output: 'done' }],
    [() => completed('done', { n: 1 }), { status: 'completed', output: { n: 1 } }],
    [() => failed('no luck'), { status: 'failed', error: { code: 'agent_failed', message: 'no luck' } }],
    [() => rejected('not mine'), { status: 'rejected', error: { code: 'rejected', message: 'not mine' } }],
    [() => Promise.reject(new Error('oops')), { status: 'failed', error: { code: 'agent_error' } }],
    [() => 'text', { status: 'failed', error: { message: expect.stringContaining('must return completed') } }],
    [() => inputRequired('?', 1), { status: 'failed', error: { message: expect.stringContaining('onInput') } }],
  ])('ends its run: %#', async (onRequest: any, run) => {
    expect(await handling(onRequest).run('go')).toMatchObject(run);
  });

  test('streams its answer, its progress and its partial artifacts', async () => {
    const run = handling(async (context) => {
      context.write('Hello, ');
      context.progress(0.5);
      context.sendArtifactPart('a.txt', { mimeType: 'text/plain', data: 'x' });
      context.sendArtifactPart('a.txt', {
        mimeType: 'text/plain',
        data: new Uint8Array([121]),
        append: true,
        last: true,
      });
      await context.saveArtifact('a.txt', { mimeType: 'text/plain', data: 'xy' });
      return completed(`${(await context.loadArtifact('a.txt'))!.size} bytes`);
    }).run('go');
    const events = await Array.fromAsync(run);
    expect(await run).toMatchObject({ output: 'Hello, 2 bytes', artifacts: [{ name: 'a.txt', version: 1 }] });
    expect(events.filter(({ type }) => type === 'custom').map(({ name, value }) => [name, value])).toEqual([
      ['artifact.part', { name: 'a.txt', mimeType: 'text/plain', text: 'x', append: false, last: false }],
      ['artifact.part', { name: 'a.txt', mimeType: 'text/plain', data: 'eQ==', append: true, last: true }],
    ]);
    expect(events.find(({ type }) => type === 'tool.progress')).toMatchObject({ progress: 0.5 });
  });

  test('gets its slot, task state and attachments back, runs once, and shows clients neither', async () => {
    const onRequest = jest.fn((context: any) => {
      context.task.set('note', 'hidden-task');
      return inputRequired('How many?', { secret: 'hidden-slot', round: 1 }, { schema: z.number() });
    });
    const seen: unknown[] = [];
    const runner = handling(onRequest, {
      slot: z.object({ secret: z.string(), round: z.number() }),
      onInput(context, { slot, value, attachments }) {
        seen.push([slot.round, value, attachments, context.task.get('note')]);
        return slot.round === 1 ? inputRequired('And?', { ...slot, round: 2 }) : completed('done');
      },
    });
    const { pauses, invocationId } = await runner.run('go', { sessionId });
    await expect(runner.resume(sessionId, [{ pauseId: pauses[0].id, value: 'x' }])).rejects.toMatchObject({
      code: 'invalid_answer',
    });
    expect((await runner.run('a few', { sessionId })).pauses).toMatchObject([{ message: 'How many?' }]);
    await runner.run({ parts: [{ text: '3' }, { data: { a: 1 } }] }, { sessionId });
    expect(await runner.run('bye', { sessionId })).toMatchObject({ invocationId, output: 'done' });
    expect(seen).toEqual([
      [1, 3, [{ data: { a: 1 } }], 'hidden-task'],
      [2, 'bye', [], 'hidden-task'],
    ]);
    expect(onRequest).toHaveBeenCalledTimes(1);
    expect(JSON.stringify(await runner.session(sessionId))).not.toContain('hidden');
  });

  test('has a slot and task state of its own in each execution', async () => {
    const agent = defineAgent({
      name: 'each',
      slot: z.string(),
      onRequest: ({ task, state }) => (
        task.set('item', state.get('item')!),
        inputRequired('?', state.get('item') as string)
      ),
      onInput: ({ task }, { slot, value }) => completed(undefined, [task.get('item')!, slot, value]),
    });
    const runner = runnerOf(mapAgent({ name: 'all', over: "['a', 'b']", agent }));
    const { pauses } = await runner.run('go', { sessionId });
    const { output } = await runner.resume(
      sessionId,
      pauses.map(({ id }, value) => ({ pauseId: id, value })),
    );
    expect(output).toEqual([
      ['a', 'a', 0],
      ['b', 'b', 1],
    ]);
  });

  test('fails before it asks with a slot that could not come back', async () => {
    const runner = handling(() => inputRequired('?', 'text'), { slot: z.number(), onInput: () => completed() });
    expect(await runner.run('go')).toMatchObject({ status: 'failed', error: { code: 'invalid_slot' } });
  });

  test('is cancelled in the middle of a step, and does nothing more', async () => {
    const stop = new AbortController();
    const after = jest.fn();
    const runner = handling(async (context) => {
      await context.step('hang', () => new Promise(() => setTimeout(() => stop.abort()))).catch(after);
      return completed();
    });
    expect((await runner.run('go', { sessionId, signal: stop.signal })).status).toBe('cancelled');
    expect((await runner.session(sessionId)).events.at(-2)).toMatchObject({
      errorCode: 'cancelled',
      outcomeUnknown: true,
    });
    expect(after).not.toHaveBeenCalled();
  });

  test('that never returns is ended by its timeout', async () => {
    expect((await handling(() => new Promise(() => {}), { timeoutMs: 20 }).run('go')).error?.code).toBe('timeout');
  });

  test("gets a step's stored failure, even one that sounds like an outage", async () => {
    const runner = handling(async (context) => {
      await context.step('down', () => Promise.reject(new KeelsonError('unavailable', 'Down.')));
      return completed();
    });
    expect(await runner.run('go')).toMatchObject({ status: 'failed', error: { message: 'Down.' } });
  });
});

test("a router chooses by a skill's card, and holds it to its media types", async () => {
  const card = { id: 'sum', description: 'Adds.', examples: ['1 + 1'], inputModes: ['text/*'] };
  const model = scriptedModel(() => ({ calls: [{ name: 'use_skill', args: { skill: 'sum' } }] }));
  const runner = runnerOf(
    routerAgent({ name: 'r', model, skills: [defineSkill({ ...card, onRequest: ({ text }) => completed(text) })] }),
  );
  expect((await runner.run('2 + 2')).output).toBe('2 + 2');
  expect(model.requests[0].tools[0].description).toContain('Adds. Examples: ["1 + 1"]');
  expect((await runner.run({ parts: [{ data: 1 }] })).status).toBe('rejected');
  expect(() => defineSkill({ ...card, inputModes: ['text'], onRequest: () => completed() })).toThrow('inputModes');
});

describe('after a pause', () => {
  test('text that follows it is kept, and none is said twice', async () => {
    const runner = coded(async (context) => {
      context.write('One.');
      await context.checkpoint('c', async (inner) => (inner.write('Two.'), null));
      context.write('Three.');
      await ask(context);
      context.write('Four.');
      return {};
    });
    await runner.run('go', { sessionId });
    expect((await runner.run('yes', { sessionId })).output).toBe('Four.');
    expect(textsOf((await runner.session(sessionId)).transcript).join('')).toBe('goOne.Two.Three.Four.');
  });

  test('a message that a consulted agent held up is whole', async () => {
    const inner = { name: 'inner', type: 'tool', tool: 'ask_user', args: { question: '?' } };
    const runner = coded(
      async (context) => {
        context.write('Before ');
        await context.consult('inner', 'go');
        context.write('after');
        return {};
      },
      [inner],
    );
    await runner.run('go', { sessionId });
    expect((await runner.run('yes', { sessionId })).output).toBe('Before after');
  });

  test('each write to the state counts once, and the last one wins', async () => {
    const bump = ({ state }: any, key: string) => state.set(key, (state.get(key) ?? 0) + 1);
    const runner = coded(async (context) => {
      for (const key of ['outer', 'shared', 'stepped']) bump(context, key);
      await context.checkpoint('c', async (inner) => (bump(inner, 'shared'), true));
      await context.step('s', (call) => bump(call, 'stepped'));
      await ask(context);
      return {};
    });
    await runner.run('go', { sessionId });
    await runner.run('yes', { sessionId });
    expect((await runner.session(sessionId)).state).toEqual({ outer: 1, shared: 2, stepped: 2 });
  });

  test('steps that ran beside two questions have run once, and each answer goes to its own', async () => {
    const work = jest.fn((n: number) => n);
    const runner = coded(async (context) => {
      const chain = async () => [await context.step('s', () => work(1)), await context.step('s', () => work(2))];
      return { output: await Promise.all([ask(context), chain(), ask(context)]) };
    });
    const { pauses } = await runner.run('go', { sessionId });
    expect(work).toHaveBeenCalledTimes(2);
    expect((await runner.resume(sessionId, [{ pauseId: pauses[1].id, value: 'b' }])).pauses).toEqual([pauses[0]]);
    expect((await runner.resume(sessionId, [{ pauseId: pauses[0].id, value: 'a' }])).output).toEqual([
      'a',
      [1, 2],
      'b',
    ]);
    expect(work).toHaveBeenCalledTimes(2);
  });
});

test('whichever commit a crash comes at, no unsafe step runs twice and the task ends the same', async () => {
  const hold = SqliteJournal.prototype.hold;
  let commitsLeft = 0;
  const spy = jest.spyOn(SqliteJournal.prototype, 'hold').mockImplementation(async function (this: SqliteJournal, id) {
    const held = await hold.call(this, id);
    return {
      ...held,
      append: (...args) => (commitsLeft-- === 0 ? Promise.reject(new Error('crash')) : held.append(...args)),
    };
  });
  const storage = sqliteStorage();
  let charges: number[] = [];
  const agent = defineAgent({
    name: 'a',
    model: scriptedModel(() => '{"ok":true}'),
    agents: [llmAgent({ name: 'helper', model: scriptedModel(() => 'advice') })],
    slot: z.string(),
    async onRequest(context) {
      context.state.set('visits', Number(context.state.get('visits') ?? 0) + 1);
      const charge = (n: number) =>
        context
          .step('charge', () => void charges.push(n))
          .catch((error) => (error.code === 'outcome_unknown' ? null : Promise.reject(error)));
      await Promise.all([charge(1), charge(2)]);
      context.task.set('advice', await context.consult('helper', 'help'));
      return inputRequired('Sure?', 'slot');
    },
    async onInput(context, { slot, text }) {
      context.state.set('visits', Number(context.state.get('visits')) + 1);
      context.emit('note', 1);
      const { ok } = await context.generate('check', { output: z.object({ ok: z.boolean() }) });
      await context.saveArtifact('a.txt', { mimeType: 'text/plain', data: text });
      return completed(undefined, [slot, text, ok, context.task.get('advice')!]);
    },
  });
  const runner = runnerOf(agent, { storage });

  let crashAt = 1;
  for (; commitsLeft < 1; crashAt++) {
    [commitsLeft, charges] = [crashAt, []];
    const id = `crash-${crashAt}`;
    const recover = (error: Error) => (expect(error.message).toBe('crash'), runner.resume(id));
    let run = await runner.run('go', { sessionId: id }).catch(recover);
    while (run.status === 'waiting')
      run = await runner.resume(id, [{ pauseId: run.pauses[0].id, value: 'yes' }]).catch(recover);
    const { state, events } = await runner.session(id);
    expect(run).toMatchObject({ output: ['slot', 'yes', true, 'advice'], artifacts: [{ name: 'a.txt' }] });
    expect([charges, state, events.filter(({ type }) => type === 'custom').length]).toEqual([[1, 2], { visits: 2 }, 1]);
  }
  expect(crashAt).toBeGreaterThan(4);
  spy.mockRestore();
});

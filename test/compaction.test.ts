import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from '@jest/globals';
import { typesOf } from './support/client.ts';
import { call, calling } from './support/puppets.ts';
import { query } from './support/services.ts';
import { startWorld } from './support/world.ts';

const extension = `
const hide = (part) => ('text' in part ? { text: part.text.replace(/\\d{16}/g, '[card]') } : part);
export default {
  mutators: [
    { name: 'redact', mutate: (messages) => messages.map((message) => ({ ...message, parts: message.parts.map(hide) })) },
    { name: 'careless', mutate: (messages) => messages.filter(({ role }) => role !== 'function') },
  ],
};`;
const { api, llm, tool, replica, databaseUrl } = await startWorld({
  config: 'extensions = ["./mutators.js"]\n[skills.shop]\npath = "./skills"',
  files: {
    'mutators.js': extension,
    'skills/pay/SKILL.md': '---\nname: pay\ndescription: Pays.\n---\nTake the payment.',
  },
});
const other = api.on(await replica());

const isSummarising = (system: string) => system.startsWith('Summarise');
/** Its summaries list the "m1"-like words that they cover. */
const summarising = (mind) => (prompt) =>
  isSummarising(prompt.system) ? `covers ${prompt.said[0].match(/\bm\d+/g)?.join(' ')}` : mind(prompt);
const answered = (agent) => agent.prompts.filter(({ system }) => !isSummarising(system));

describe('compaction', () => {
  test('keeps prompts short, loses nothing that is stored, and lets a turn read only summary and tail', async () => {
    const agent = llm(
      summarising(() => 'ok'),
      { compaction: { maxItems: 8 } },
    );
    const session = await api.session(agent);
    const texts = Array.from({ length: 16 }, (_, i) => `m${i}`);
    const runs = [];
    for (const text of texts) runs.push(await api.run(session, text));
    expect(Math.max(...answered(agent).map(({ messages }) => messages.length))).toBeLessThanOrEqual(8);
    expect(
      agent.prompts
        .at(-1)!
        .said.join()
        .match(/\bm\d+/g),
    ).toEqual(texts);
    expect(runs.find((run) => typesOf(run.events).includes('compaction')).usage.inputTokens).toBe(20);
    expect(
      (await api.events(session))
        .filter((event) => event.author === 'user')
        .map((event) => event.content.parts[0].text),
    ).toEqual(texts);

    const before = (await api.ok('POST', `/sessions/${session}/fork`, {})).sessionId;
    await api.run(before, 'm16');
    const expected = agent.prompts.at(-1)!.body.messages;
    // A replica that has never seen the session would fail on these.
    await query(
      databaseUrl,
      `UPDATE events SET body = 'unreadable' WHERE seq < 30 AND session_key = (SELECT key FROM sessions WHERE id = $1)`,
      [session],
    );
    expect((await other.run(session, 'm16')).status).toBe('completed');
    expect(agent.prompts.at(-1)!.body.messages).toEqual(expected);
  });

  test('checks the size before every model call of a turn with very many tool calls', async () => {
    let steps = 0;
    const page = tool('page', { readOnly: true }, () => 'x'.repeat(2000));
    const agent = llm(
      summarising(() => (steps++ < 20 ? [call('page'), call('page')] : 'done')),
      { tools: [page], compaction: { contextWindow: 1200 } },
    );
    const run = await api.run(await api.session(agent), 'the task');
    expect(run.output).toBe('done');
    expect(Math.max(...answered(agent).map(({ body }) => JSON.stringify(body.messages).length))).toBeLessThan(14_000);
    expect(answered(agent).every(({ said }) => said.includes('the task'))).toBe(true);
  });

  test('leaves a pending approval and its call whole', async () => {
    const refund = tool('refund', { needsApproval: true });
    const agent = llm(summarising(calling(call('echo', { message: 'hi' }), call('refund'))), {
      tools: ['echo', refund],
      compaction: { maxItems: 2 },
    });
    const session = await api.session(agent);
    for (let turn = 0; turn < 3; turn++) {
      expect((await other.answer(await api.run(session), { decision: 'approve' })).body.output).toBe(
        'got {"message":"hi"} {"done":"refund"}',
      );
    }
    expect(typesOf(await api.events(session))).toContain('compaction');
  });

  test('is on by default: "context too long" compacts and tries once more', async () => {
    const tooLong = new Error("This model's maximum context length is 8192 tokens.");
    const agent = llm(
      summarising(({ messages, said }) => {
        if (messages.length > 6 || said.at(-1) === 'huge') throw tooLong;
        return 'ok';
      }),
    );
    const session = await api.session(agent);
    for (const text of ['m1', 'm2', 'm3']) await api.run(session, text);
    expect(typesOf((await api.run(session, 'm4')).events)).toEqual([
      'run.started',
      'compaction',
      'message',
      'run.finished',
    ]);
    const calls = answered(agent).length;
    expect((await api.run(session, 'huge')).error.code).toBe('context_too_long');
    expect(answered(agent)).toHaveLength(calls + 2);
    expect((await api.run(session, 'm5')).output).toBe('ok');
  });

  test('can have an agent write the summary, which is not streamed as an answer', async () => {
    // Tokens that come apart take another way than the first.
    const writer = llm(() => ['the ', sleep(50), 'gi', sleep(100), 'st', sleep(150)]);
    const steps = [{ type: 'summarize', keep: 1, agent: await api.agent(writer) }];
    const agent = llm(() => 'ok', { compaction: { maxItems: 2, steps } });
    const session = await api.session(agent);
    await api.run(session, 'one');
    const stream = await api.sse(session, 'two');
    await stream.done;
    expect(stream.text).toBe('ok');
    expect(agent.prompts[1].said.join()).toMatch(/the gist.*two/s);
  });

  test('is put off, and the question answered, when the summary fails', async () => {
    const broken = llm(() => {
      throw new Error('no');
    });
    const session = await api.session(
      llm(() => 'ok', { compaction: { maxItems: 2, steps: [{ type: 'summarize', model: broken.model }] } }),
    );
    await api.run(session);
    const run = await api.run(session);
    expect(run.output).toBe('ok');
    expect(run.events[1]).toMatchObject({ type: 'retry', reason: expect.stringContaining('put off') });
  });
});

describe("an extension's mutator", () => {
  test('changes every prompt, and not the log', async () => {
    const session = await api.session(llm(({ said }) => said[0], { mutators: ['redact'] }));
    expect((await api.run(session, 'pay with 4111111111111111')).output).toBe('pay with [card]');
    expect((await api.events(session))[1].content.parts[0].text).toContain('4111');
  });

  test.each(['model', 'agent'])('is applied to what the %s that writes the summary is shown', async (kind) => {
    const writer = llm(() => 'the gist');
    const steps = [{ type: 'summarize', keep: 1, [kind]: kind === 'model' ? writer.model : await api.agent(writer) }];
    const session = await api.session(llm(() => 'ok', { mutators: ['redact'], compaction: { maxItems: 2, steps } }));
    for (const text of ['pay with 4111111111111111', 'thanks']) await api.run(session, text);
    expect(writer.prompts.map(({ said }) => said[0])).toEqual(['user: pay with [card]\nmodel: ok']);
  });

  test("of a router also holds while the router's model carries out a SKILL.md", async () => {
    const router = llm(
      ({ system, said }) => (system.includes('Take') ? said[0] : call('use_skill', { skill: 'pay' })),
      {
        type: 'router',
        mutators: ['redact'],
        skills: [{ id: 'pay', skill: 'pay' }],
      },
    );
    expect((await api.run(await api.session(router), '4111111111111111')).output).toBe('[card]');
  });

  test('that parts a call from its result fails the run, by name', async () => {
    const run = await api.run(
      await api.session(llm(calling(call('echo', { message: 'x' })), { tools: ['echo'], mutators: ['careless'] })),
    );
    expect(run.error).toMatchObject({ code: 'mutator_failed', message: expect.stringContaining('careless') });
  });
});

import { AgentCard, Message, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } from '@a2a-js/sdk';
import {
  AgentEvent,
  DefaultRequestHandler,
  InMemoryTaskStore,
  JsonRpcTransportHandler,
  ServerCallContext,
} from '@a2a-js/sdk/server';
import { describe, expect, test } from '@jest/globals';
import { a2aClient, stateOf } from './support/a2a-client.ts';
import { Client, until } from './support/client.ts';
import { startSite } from './support/loopback-site.ts';
import { call, calling, gate } from './support/puppets.ts';
import { startWorld } from './support/world.ts';

const config = '[runtime]\nlease_seconds = 1\n';
const [near, far] = await Promise.all([startWorld({ config }), startWorld({ config })]);
const grants = { providers: ['*'], tools: ['*'], agents: ['*'], egress: ['127.0.0.1'] };
let api = new Client(near.server.url, (await near.admin.ok('POST', '/tenants', { id: 'near', grants })).apiKey);

/** Puts the agent on the far server. `remote` is a definition for the near one. */
async function host(definition: object, origin = far.server.url) {
  const name = await far.api.agent(definition);
  const headers = { authorization: `Bearer ${far.api.key}` };
  const remote = { type: 'remote', protocol: 'a2a', url: `${origin}/api/v1/agents/${name}/a2a`, headers };
  const a2a = await a2aClient(far.api, name);
  return { remote, a2a, states: async () => (await a2a.list()).tasks.map(stateOf) };
}

/** The far server, seen through one of its card's interfaces. */
async function startProxy({ keepsInterface = 0, losesReplyTo = 'nothing' }) {
  const proxy = await startSite(async ({ method, url, headers, body }, response) => {
    const passed = { authorization: headers.authorization!, 'a2a-version': String(headers['a2a-version']) };
    const reply = await fetch(far.server.url + url, { method, headers: passed, body: body || undefined });
    const text = (await reply.text()).replaceAll(far.server.url, proxy.url);
    if (body.includes(losesReplyTo)) return response.destroy();
    response.writeHead(reply.status, { 'content-type': reply.headers.get('content-type')! });
    const card = url.endsWith('.json') && JSON.parse(text);
    response.end(
      card ? JSON.stringify({ ...card, supportedInterfaces: [card.supportedInterfaces[keepsInterface]] }) : text,
    );
  });
  return proxy;
}

const asking = () => far.llm(calling(call('ask_user', { question: 'Which size?' })), { tools: ['ask_user'] });

describe('one Keelson delegates to another', () => {
  test("as a step, it sees earlier agents' answers, streams, and keeps its context", async () => {
    const more = gate();
    const agent = far.llm(({ said }) => ['turn ', more, `${said.length}`]);
    const { remote } = await host(agent);
    const session = await api.session({
      type: 'sequential',
      agents: [near.llm(() => 'notes', { name: 'first' }), { ...remote, name: 'far' }],
    });
    const stream = await api.sse(session, 'one');
    await until(() => stream.text === 'notesturn ');
    more.open();
    await stream.done;
    expect([stream.text, (await api.run(session, 'two')).output]).toEqual(['notesturn 1', 'turn 2']);
    expect(agent.prompts[1].said).toEqual([
      expect.stringMatching(/^one.*notes/s),
      expect.stringMatching(/^two.*notes/s),
    ]);
  });

  test('as a tool called twice at once, each question becomes a pause of its own', async () => {
    const { remote, states } = await host(asking());
    const name = await api.agent(remote);
    const calls = [call(name, { request: 'shirt' }), call(name, { request: 'hat' })];
    const run = await api.run(
      await api.session(near.llm(calling(...calls), { tools: [{ type: 'agent', agent: name }] })),
    );
    expect(run.pauses).toMatchObject([{ kind: 'input', message: 'Which size?' }, { kind: 'input' }]);
    const answers = run.pauses.map(({ id }, i) => ({ pauseId: id, value: `size${i}` }));
    const { output } = await api.ok('POST', `/runs/${run.invocationId}/resume`, { answers });
    expect([output.match(/size\d/g).sort(), await states()]).toEqual([
      ['size0', 'size1'],
      ['COMPLETED', 'COMPLETED'],
    ]);
  });

  test('a staff approval over there is one here too', async () => {
    const pay = far.tool('pay', { needsApproval: true });
    const { remote } = await host(far.llm(calling(call('pay', { sum: 5 })), { tools: [pay] }));
    const ann = await api.token('ann');
    const run = await ann.run(await api.session({ ...remote, endUsers: true }));
    expect(run.pauses).toMatchObject([{ kind: 'approval', by: 'staff', message: 'May I call pay({"sum":5})?' }]);
    expect([(await ann.answer(run, { decision: 'approve' })).status, pay.calls.length]).toEqual([403, 0]);
    expect([(await api.answer(run, { decision: 'approve' })).body.status, pay.calls.length]).toEqual(['completed', 1]);
  });

  test('a question that was answered over there meanwhile gets no second answer', async () => {
    const { remote, a2a } = await host(asking());
    const run = await api.run(await api.session(remote));
    await a2a.send('S', { taskId: (await a2a.list()).tasks[0].id });
    expect((await api.answer(run, { value: 'L' })).body.output).toBe('got {"answer":"S"}');
  });

  test('a cancel is passed on', async () => {
    const { remote, states } = await host(far.llm(() => ['half ', gate()]));
    const stream = await api.sse(await api.session(remote));
    await stream.waitFor('delta');
    await api.ok('POST', `/runs/${stream.runId}/cancel`);
    await until(async () => (await states())[0] !== 'WORKING');
    expect(await states()).toEqual(['CANCELED']);
  });

  test('a question that was left does not take the next message for its answer', async () => {
    const { remote, states } = await host(asking());
    const session = await api.session(remote);
    await api.ok('POST', `/runs/${(await api.run(session)).invocationId}/cancel`);
    expect([(await api.run(session, 'again')).status, await states()]).toEqual([
      'waiting',
      ['INPUT_REQUIRED', 'CANCELED'],
    ]);
  });

  test('files go there and come back; failures and refused credentials say so', async () => {
    const { remote } = await host(far.llm(() => 'text', { outputArtifact: 'out.txt' }));
    const session = await api.session(remote);
    const run = await api.run(session, {
      parts: [{ text: 'see' }, { inlineData: { mimeType: 'image/png', data: 'aGk=' } }],
    });
    expect(run).toMatchObject({ output: 'text', artifacts: [{ name: 'out.txt', version: 1 }] });
    expect(await (await api.fetch('GET', `/sessions/${session}/artifacts/out.txt`)).text()).toBe('text');
    const broken = await host(far.llm(() => 'x', { instruction: '{{missing}}' }));
    expect((await api.run(await api.session(broken.remote))).error).toMatchObject({
      code: 'remote_error',
      message: expect.stringContaining('missing'),
    });
    expect((await api.run(await api.session({ ...remote, headers: {} }))).error.message).toContain(
      'refused the credentials (401)',
    );
    expect((await near.api.run(await near.api.session(remote))).error.code).toBe('egress_denied');
  });

  test('when the reply to a message is lost, its task is found and nothing is sent again', async () => {
    const agent = far.llm(() => 'once');
    const proxy = await startProxy({ losesReplyTo: 'SendStreamingMessage' });
    const run = await api.run(await api.session((await host(agent, proxy.url)).remote));
    expect([run.output, agent.prompts.length]).toEqual(['once', 1]);
  });

  test.each([
    ['JSON-RPC', 0],
    ['REST', 1],
    ['0.3', 2],
  ])(
    'over %s, a question is answered, and a run cancelled while it waits cancels its task',
    async (_name, keepsInterface) => {
      const { remote, states } = await host(asking(), (await startProxy({ keepsInterface })).url);
      const session = await api.session(remote);
      expect((await api.answer(await api.run(session), { value: 'L' })).body.output).toBe('got {"answer":"L"}');
      await api.ok('POST', `/runs/${(await api.run(session)).invocationId}/cancel`);
      await until(async () => (await states())[0] === 'CANCELED');
      expect(await states()).toEqual(['CANCELED', 'COMPLETED']);
    },
  );

  test('kill -9 of either side: the task is rejoined, and the message was sent once', async () => {
    const [first, second] = [gate(), gate()];
    const agent = far.llm(() => ['one ', first, 'two ', second, 'three']);
    const { remote, states } = await host(agent);
    const stream = await api.sse(await api.session(remote));
    await stream.waitFor('delta');
    await near.server.kill();
    api = api.on(await near.replica());
    const rejoined = await api.stream('GET', `/runs/${stream.runId}/events`);
    first.open();
    await until(() => rejoined.text === 'one two ');
    expect(agent.prompts).toHaveLength(1);

    await far.server.kill();
    await far.replica({ env: { PORT: new URL(far.server.url).port } });
    second.open();
    await rejoined.done;
    expect([rejoined.text, await states()]).toEqual(['one two three', ['COMPLETED']]);
    expect(await api.ok('GET', `/runs/${stream.runId}`)).toMatchObject({
      status: 'completed',
      output: 'one two three',
    });
  });
});

describe.each([true, false])("the SDK's own server, with streaming %s", (streaming) => {
  test('asks, answers in artifacts or a message, and gets no credentials at another origin', async () => {
    const executor = {
      cancelTask: async () => {},
      async execute({ taskId, contextId, userMessage, task }, bus) {
        const text = userMessage.parts[0].content.value;
        const said = (words: string) => ({
          messageId: crypto.randomUUID(),
          contextId,
          role: 'ROLE_AGENT',
          parts: [{ text: words }],
        });
        const status = (state: string, message?: object) =>
          bus.publish(
            AgentEvent.statusUpdate(
              TaskStatusUpdateEvent.fromJSON({ taskId, contextId, status: { state: `TASK_STATE_${state}`, message } }),
            ),
          );
        if (text === 'hi') return bus.publish(AgentEvent.message(Message.fromJSON(said('hello'))));
        bus.publish(
          AgentEvent.task(task ?? Task.fromJSON({ id: taskId, contextId, status: { state: 'TASK_STATE_WORKING' } })),
        );
        if (!task) return status('INPUT_REQUIRED', said('Which size?'));
        for (const [i, chunk] of ['size ', text].entries()) {
          const artifact = { artifactId: 'a', parts: [{ text: chunk }] };
          bus.publish(
            AgentEvent.artifactUpdate(TaskArtifactUpdateEvent.fromJSON({ taskId, contextId, artifact, append: i > 0 })),
          );
        }
        status('COMPLETED');
      },
    };
    const site = await startSite(async ({ body }, response) => {
      const reply: any = await transport.handle(body, new ServerCallContext({ requestedVersion: '1.0' }));
      if (!reply[Symbol.asyncIterator]) return response.end(JSON.stringify(reply));
      response.setHeader('content-type', 'text/event-stream');
      for await (const item of reply) response.write(`data: ${JSON.stringify(item)}\n\n`);
      response.end();
    });
    const card = {
      name: 'sample',
      capabilities: { streaming },
      supportedInterfaces: [{ url: site.url, protocolBinding: 'JSONRPC', protocolVersion: '1.0' }],
    };
    const transport = new JsonRpcTransportHandler(
      new DefaultRequestHandler(AgentCard.fromJSON(card), new InMemoryTaskStore(), executor),
    );
    const front = await startSite((_visit, response) => response.end(JSON.stringify(card)));

    const session = await api.session({ type: 'remote', protocol: 'a2a', url: front.url, headers: { 'x-key': 'k' } });
    expect((await api.run(session, 'hi')).output).toBe('hello');
    expect((await api.run(session, 'shirt')).pauses).toMatchObject([{ kind: 'input', message: 'Which size?' }]);
    expect((await api.run(session, 'L')).output).toBe('size L');
    expect([front.visits[0].headers['x-key'], site.visits.some(({ headers }) => headers['x-key'])]).toEqual([
      'k',
      false,
    ]);
  });
});

test('a plain HTTP refusal of the message fails the run at once', async () => {
  const site = await startSite(({ url }, response) => {
    const supportedInterfaces = [{ url: site.url, protocolBinding: 'JSONRPC', protocolVersion: '1.0' }];
    if (url.endsWith('.json'))
      response.end(JSON.stringify({ name: 'rude', supportedInterfaces, capabilities: { streaming: true } }));
    else response.writeHead(400).end('no');
  });
  const run = await api.run(await api.session({ type: 'remote', protocol: 'a2a', url: site.url }));
  expect(run.error.code).toBe('remote_error');
  expect(site.visits.map(({ method }) => method)).toEqual(['GET', 'POST']);
});

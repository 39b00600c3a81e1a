import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { afterAll, describe, expect, test } from '@jest/globals';
import { inputRequired } from '@modelcontextprotocol/server';
import { WebSocket } from 'ws';
import { Client, until } from './support/client.ts';
import { startCollector, treeOf } from './support/collector.ts';
import { says, startMcp } from './support/mcp-servers.ts';
import { call, calling, gate } from './support/puppets.ts';
import { startWorld } from './support/world.ts';

const extension = `
import { trace } from '@opentelemetry/api';
import { defineTool } from 'keelson';
import { z } from 'zod';

const report = defineTool({
  name: 'report',
  description: 'Runs on a worker, and has a span of its own.',
  input: z.object({}),
  execution: 'worker',
  execute: () => trace.getTracer('reports').startSpan('render').end(),
});
const nothing = async () => {};
const stamp = { onStart: (span) => span.setAttribute('region', 'north'), onEnd() {}, forceFlush: nothing, shutdown: nothing };
const broken = { ...stamp, onEnd: (span) => { if (span.name === 'render') throw new Error('broken'); } };
export default { tools: [report], spanProcessors: [stamp, broken] };`;

const METRICS_KEY = 'metrics-key-0123456789abcdef0123456789';
const RUN = 'POST /api/v1/sessions/:id/run';

const collector = await startCollector();
afterAll(collector.stop);
const env = { ...collector.env, KEELSON_METRICS_KEY: METRICS_KEY };
const { api, admin, server, llm, tool, replica } = await startWorld({
  config: 'extensions = ["./extension.ts"]\n[observability]\nservice_name = "agents"',
  files: { 'extension.ts': extension },
  args: ['serve', '--no-worker'],
  env,
});
const worker = await replica({ args: ['worker'] });

/** A caller's own span. */
function caller(flags = '01') {
  const [traceId, spanId] = [randomBytes(16).toString('hex'), randomBytes(8).toString('hex')];
  return { traceId, spanId, headers: { traceparent: `00-${traceId}-${spanId}-${flags}`, baggage: 'plan=gold' } };
}

async function tracedRun(definition, newMessage = 'go', client = api) {
  const { headers, ...from } = caller();
  const appName = await client.agent(definition);
  const { sessionId } = await client.ok('POST', '/sessions', { appName, userId: 'ann' });
  const run = await client.ok('POST', `/sessions/${sessionId}/run`, { newMessage }, headers);
  return { ...from, appName, sessionId, run };
}

const chat = (agent) => `chat ${agent.model.split('/')[1]}`;
const named = (spans, name) => spans.find((span) => span.name === name);
const linesOf = (process) =>
  process
    .output()
    .split('\n')
    .filter((line) => line.startsWith('{') && line.endsWith('}'))
    .map((line) => JSON.parse(line));
const logged = (matches, process = server) => until(() => linesOf(process).find(matches));
const probesOf = (process) => linesOf(process).find(({ msg }) => msg === 'ready').probes;

async function scrape(url, key = METRICS_KEY) {
  const reply = await fetch(`${url}/metrics`, { headers: { authorization: `Bearer ${key}` } });
  const body = await reply.text();
  const samples = [...body.matchAll(/^([^#].*) (\S+)$/gm)].map(([, series, value]) => [series, Number(value)]);
  return { status: reply.status, body, values: Object.fromEntries(samples) };
}

describe('traces', () => {
  test.concurrent('one trace goes from the request through parallel agents and tools to a worker', async () => {
    const lookup = tool('lookup');
    const helper = llm(calling(call('lookup')), { description: 'Helps.', tools: [lookup] });
    const left = llm(calling(call('report')), { name: 'left', tools: ['report'], temperature: 0.5 });
    const right = llm(calling(call('helper', { request: 'help' })), {
      name: 'right',
      tools: [{ type: 'agent', agent: await api.agent(helper, 'helper') }],
    });
    const { traceId, spanId, appName, sessionId, run } = await tracedRun({ type: 'parallel', agents: [left, right] });
    expect(run.status).toBe('completed');

    const spans = await collector.trace(traceId, 16);
    expect(treeOf(spans, spanId)).toEqual([
      RUN,
      `  invoke_agent ${appName}`,
      '    invoke_agent left',
      `      ${chat(left)}`,
      `      ${chat(left)}`,
      '      execute_tool report',
      '        process tasks',
      '          render',
      '    invoke_agent right',
      `      ${chat(right)}`,
      `      ${chat(right)}`,
      '      execute_tool helper',
      '        invoke_agent helper',
      `          ${chat(helper)}`,
      `          ${chat(helper)}`,
      '          execute_tool lookup',
    ]);
    expect(named(spans, RUN)).toMatchObject({
      kind: 'SERVER',
      resource: { 'process.pid': server.pid, 'service.name': 'agents' },
      attributes: { 'http.response.status_code': 200, 'keelson.run.id': run.invocationId },
    });
    expect(named(spans, 'process tasks')).toMatchObject({ kind: 'CONSUMER', resource: { 'process.pid': worker.pid } });
    expect(named(spans, chat(left))).toMatchObject({
      kind: 'CLIENT',
      attributes: {
        'gen_ai.operation.name': 'chat',
        'gen_ai.provider.name': 'openai-compatible',
        'gen_ai.request.temperature': 0.5,
        'gen_ai.conversation.id': sessionId,
        'gen_ai.usage.input_tokens': 10,
        'gen_ai.usage.output_tokens': 5,
      },
    });
    // One processor of the extension changed each span, and the other's fault harmed none.
    expect(spans.map((span) => span.attributes.region)).toEqual(spans.map(() => 'north'));
    await logged(({ msg }) => msg === "an extension's span processor failed", worker);
    expect(Object.keys(lookup.calls[0].headers).filter((name) => /trace|baggage/.test(name))).toEqual([]);
    await logged((line) => line.msg === 'request' && line.traceId === traceId && line.runId === run.invocationId);
  });

  test.concurrent('a run that waits for a person stays in its trace', async () => {
    const agent = llm(calling(call('pay')), { tools: [tool('pay', { needsApproval: true })] });
    const { traceId, spanId, appName, run } = await tracedRun(agent);
    await api.answer(run, { decision: 'approve' });
    const spans = await collector.trace(traceId, 6);
    const under = [chat(agent), chat(agent), 'execute_tool pay', 'wait approval'].map((name) => `    ${name}`);
    expect(treeOf(spans, spanId)).toEqual([RUN, `  invoke_agent ${appName}`, ...under]);
    expect(named(spans, 'wait approval').end).toBeLessThanOrEqual(named(spans, 'execute_tool pay').start);
  });

  test.concurrent("a summary's model call is under its agent", async () => {
    const writer = llm(() => 'In short.');
    const steps = [{ type: 'summarize', model: writer.model, keep: 1 }];
    const session = await api.session(llm(() => 'Yes.', { compaction: { maxItems: 2, steps } }));
    await api.run(session);
    const { traceId, headers } = caller();
    await api.ok('POST', `/sessions/${session}/run`, { newMessage: 'more' }, headers);
    const spans = await collector.trace(traceId, 4);
    expect(named(spans, chat(writer)).parentSpanId).toBe(
      spans.find(({ name }) => name.startsWith('invoke_agent')).spanId,
    );
  });

  test.concurrent("an MCP server's sample is under the call that it was asked for in", async () => {
    const hint = inputRequired.createMessage({
      messages: [{ role: 'user', content: { type: 'text', text: 'Seat?' } }],
      maxTokens: 10,
    });
    const site = await startMcp('2026', (mcp) =>
      mcp.registerTool('advise', {}, ({ mcpReq }) =>
        mcpReq.inputResponses ? says('Done.') : inputRequired({ inputRequests: { hint } }),
      ),
    );
    const grants = { providers: ['*'], egress: [new URL(site.url).host] };
    const client = new Client(server.url, (await admin.ok('POST', '/tenants', { id: 'sampler', grants })).apiKey);
    const agent = llm(
      ({ said, results, body }) =>
        said[0] === 'go' && results.length === 0 ? call(body.tools[0].function.name) : 'A window.',
      {
        tools: [{ type: 'mcp', name: 'travel', url: site.url, sampling: true, needsApproval: false }],
      },
    );
    const spans = await collector.trace((await tracedRun(agent, 'go', client)).traceId, 6);
    expect(treeOf(spans, spans.find(({ name }) => name.startsWith('execute_tool')).spanId)).toEqual([chat(agent)]);
  });

  test.concurrent("a socket's frames are traced under its handshake's caller, and it is logged", async () => {
    const agent = llm(() => 'Hello.');
    const session = await api.session(agent);
    const { traceId, spanId, headers } = caller();
    const socket = new WebSocket(`${api.url.replace('http', 'ws')}/api/v1/sessions/${session}/run/ws`, {
      headers: { ...headers, authorization: `Bearer ${api.key}` },
    });
    const [[handshake]] = await Promise.all([once(socket, 'upgrade'), once(socket, 'open')]);
    socket.send(JSON.stringify({ type: 'run', newMessage: 'go' }));
    expect(treeOf(await collector.trace(traceId, 3), spanId)).toEqual([
      'WS /api/v1/sessions/:id/run/ws',
      expect.stringMatching(/^ {2}invoke_agent /),
      `    ${chat(agent)}`,
    ]);
    socket.close(1000);
    expect(await logged((line) => line.msg === 'socket closed' && line.sessionId === session)).toMatchObject({
      requestId: handshake.headers['x-request-id'],
      module: 'http',
      traceId,
      code: 1000,
      frames: 1,
    });
  });

  test.concurrent('errors are named by their codes, and no text of a user, model or tool is in a span', async () => {
    const failing = tool('failing', {}, (_args, response) => response.writeHead(500).end('No record of PRIVATE'));
    const agent = llm(
      ({ results }) => {
        if (results.length > 0) throw new Error('Cannot answer about PRIVATE');
        return ['About PRIVATE.', call('failing', { who: 'PRIVATE' }), call('PRIVATE')];
      },
      { instruction: 'Mind PRIVATE.', tools: [failing] },
    );
    const { traceId, run } = await tracedRun(agent, 'I am PRIVATE');
    expect(run.error.message).toContain('PRIVATE');
    const spans = await collector.trace(traceId, 6);
    const failed = spans.filter(({ status }) => status.code === 2);
    expect(failed.map(({ name, attributes }) => `${name.split(' ')[0]} ${attributes['error.type']}`).sort()).toEqual([
      'chat model_rejected',
      'execute_tool tool_error',
      'execute_tool unknown_tool',
      'invoke_agent model_rejected',
    ]);
    expect(JSON.stringify(spans)).not.toMatch(/PRIVATE|puppet-key/);
  });

  test.concurrent('a caller that is not sampled leaves no spans, and one with a broken header begins a trace', async () => {
    const session = await api.session(llm(() => 'Hello.'));
    const send = (headers) => api.ok('POST', `/sessions/${session}/run`, { newMessage: 'go' }, headers);
    const unsampled = caller('00');
    await send(unsampled.headers);
    const { invocationId } = await send({ traceparent: '00-nonsense' });
    const { traceId } = await logged(({ msg, runId }) => msg === 'run finished' && runId === invocationId);
    expect(treeOf(await collector.trace(traceId, 3), undefined)).toHaveLength(3);
    expect(await collector.trace(unsampled.traceId, 0)).toEqual([]);
  });
});

describe('request ids', () => {
  const idOf = async (path, headers = {}) => (await fetch(server.url + path, { headers })).headers.get('x-request-id');

  test.concurrent.each(['/health', '/nowhere', '/api/v1/agents', '/api/v1/agents/%zz', '/metrics'])(
    "the reply to %s has the caller's id if it is sane, and else a new one",
    async (path) => {
      expect(await idOf(path, { 'x-request-id': 'edge-42' })).toBe('edge-42');
      expect(await idOf(path, { 'x-request-id': 'two words' })).toMatch(/^[\da-f-]{36}$/);
    },
  );

  test.concurrent('a stream has one, which its line in the log has too', async () => {
    const session = await api.session(llm(() => 'Hello.'));
    const reply = await api.fetch('POST', `/sessions/${session}/run/sse`, { newMessage: 'go' });
    await reply.text();
    const line = await logged(({ requestId }) => requestId === reply.headers.get('x-request-id'));
    expect(line).toMatchObject({ sessionId: session, status: 200 });
  });

  test.concurrent.each([
    [401, 'GET /api/v1/sessions/a/run/ws HTTP/1.1\r\nHost: a\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\n'],
    [400, 'not HTTP\r\n\r\n'],
  ])('a connection that is refused with %d has one', async (status, bytes) => {
    const socket = connect(Number(new URL(server.url).port), '127.0.0.1');
    socket.write(bytes);
    const [, id] = /^x-request-id: (.+)\r$/m.exec(await text(socket));
    expect(await logged(({ requestId }) => requestId === id)).toMatchObject({ status });
  });
});

describe('metrics', () => {
  test('they take the metrics key or the admin key, and the metrics key opens nothing else', async () => {
    for (const url of [server.url, probesOf(worker)]) {
      const replies = await Promise.all([METRICS_KEY, server.adminKey, api.key, ''].map((key) => scrape(url, key)));
      expect(replies.map(({ status }) => status)).toEqual([200, 200, 401, 401]);
    }
    const headers = { authorization: `Bearer ${METRICS_KEY}` };
    expect((await api.send('GET', '/tenants', undefined, headers)).status).toBe(401);
  });

  test('they count a run, under no name that its tenant chose', async () => {
    const release = gate();
    const slow = tool('chosen_tool', { execution: 'worker' }, () => release);
    const agent = llm(({ results }) => (results.length > 0 ? 'Done.' : ['Wait.', call(slow.name)]), { tools: [slow] });
    const session = await api.session(agent, { sessionId: 'chosen-session' });
    const urls = [server.url, probesOf(worker)];
    const before = await Promise.all(urls.map((url) => scrape(url)));
    const running = api.run(session);
    await until(() => slow.calls.length);
    expect((await scrape(urls[1])).values).toMatchObject({
      keelson_tasks_live: 1,
      'keelson_queue_tasks{state="running"}': 1,
      keelson_database_up: 1,
    });
    release.open();
    await running;
    await fetch(`${server.url}/chosen-path`);

    const total = (scrapes, series) => scrapes.reduce((sum, { values }) => sum + (values[series] ?? 0), 0);
    const completed = 'keelson_runs_total{status="completed"}';
    // The API may read the run's end from the log before the worker that stored it has counted it.
    const after = await until(async () => {
      const scrapes = await Promise.all(urls.map((url) => scrape(url)));
      return total(scrapes, completed) > total(before, completed) ? scrapes : undefined;
    });
    const expected = {
      [completed]: 1,
      keelson_runs_live: 0,
      keelson_run_first_token_seconds_count: 1,
      'keelson_model_calls_total{provider="puppet",model="_other",outcome="ok"}': 2,
      'keelson_model_first_token_seconds_bucket{provider="puppet",model="_other",le="+Inf"}': 2,
      'keelson_model_tokens_total{provider="puppet",model="_other",type="input"}': 20,
      'keelson_tool_calls_total{outcome="ok"}': 1,
      'keelson_http_requests_total{method="POST",route="/api/v1/sessions/:id/run",status="200"}': 1,
    };
    const growth = Object.keys(expected).map((series) => [series, total(after, series) - total(before, series)]);
    expect(Object.fromEntries(growth)).toEqual(expected);
    expect(after.map(({ body }) => body).join()).not.toMatch(/chosen|agent-|tenant-/);
    await until(async () => (await scrape(server.url)).values.keelson_event_loop_delay_seconds_count);
  });
});

describe('more processes', () => {
  test.concurrent('a second worker finds a port of its own, and answers probes there', async () => {
    const port = new URL(probesOf(worker)).port;
    const second = await replica({ args: ['worker'], env: { ...env, KEELSON_WORKER_PORT: port } });
    const url = probesOf(second);
    expect(Number(new URL(url).port)).toBeGreaterThan(Number(port));
    const replies = await Promise.all(['health', 'readiness', 'docs'].map((path) => fetch(`${url}/${path}`)));
    expect(replies.map(({ status }) => status)).toEqual([200, 200, 404]);
    expect(await replies[1].text()).toBe('READY');
    await second.stop();
    expect(await second.exited).toBe(0);
  });

  test.concurrent('a run that is handed over keeps its trace, and a stopping process flushes its spans', async () => {
    const leaving = await replica({
      config: '[observability]\ncapture_content = true\n[runtime]\nshutdown_grace_seconds = 0',
      env: { ...env, OTEL_BSP_SCHEDULE_DELAY: '600000', LOG_LEVEL: 'info,http=warn' },
    });
    const agent = llm(
      ({ results }) =>
        results.length === 0 ? call('find', { q: 'tides' }) : agent.prompts.length === 2 ? gate() : 'Six.',
      { instruction: 'Be brief.', tools: [tool('find')] },
    );
    const session = await api.session(agent);
    const { traceId, spanId, headers } = caller();
    await api.on(leaving).ok('POST', `/sessions/${session}/run`, { newMessage: 'When?', background: true }, headers);
    await until(() => agent.prompts.length === 2);
    await leaving.stop();

    const spans = await collector.trace(traceId, 6);
    const under = [chat(agent), chat(agent), chat(agent), 'execute_tool find'].map((name) => `    ${name}`);
    expect(treeOf(spans, spanId)).toEqual([RUN, expect.stringMatching(/^ {2}invoke_agent /), ...under]);
    const own = spans.filter(({ resource }) => resource['process.pid'] === leaving.pid);
    expect(own.map(({ name }) => name).sort()).toEqual([RUN, chat(agent), chat(agent), 'execute_tool find']);
    expect(named(own, 'execute_tool find').attributes).toMatchObject({
      'gen_ai.tool.call.arguments': '{"q":"tides"}',
      'gen_ai.tool.call.result': '{"done":"find"}',
    });
    const { attributes } = named(own, chat(agent));
    expect(JSON.parse(attributes['gen_ai.input.messages'])).toEqual([
      { role: 'user', parts: [{ type: 'text', content: 'When?' }] },
    ]);
    expect(JSON.parse(attributes['gen_ai.output.messages'])).toMatchObject([
      { role: 'assistant', parts: [{ type: 'tool_call', name: 'find', arguments: { q: 'tides' } }] },
    ]);
    expect(linesOf(leaving).filter(({ module }) => module === 'http')).toEqual([]);
  });
});

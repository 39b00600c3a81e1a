import { execFile, spawn } from 'node:child_process';
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { once } from 'node:events';
import { join, resolve } from 'node:path';
import { connect, createServer, type Socket } from 'node:net';
import { pipeline, Readable, Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { ndJsonStream } from '@agentclientprotocol/sdk';
import { afterAll, describe, expect, test } from '@jest/globals';
import { KeelsonClient } from '#client/client';
import { openEditor } from './support/acp-editor.ts';
import { type Client, typesOf, until } from './support/client.ts';
import { scratchFolder } from './support/processes.ts';
import { call, calling, gate, type Mind } from './support/puppets.ts';
import { startWorld } from './support/world.ts';

const { api, llm, tool, tenant, server } = await startWorld();
const BIN = resolve('bin/keelson.js');

const endings: (() => unknown)[] = [];
afterAll(() => endings.forEach((end) => end()));

/** One command serves many tests, so its agent does what the test in hand says. */
let mind: Mind;
const refund = tool('refund', { needsApproval: true });
const agent = llm((prompt) => mind(prompt), { tools: [refund, 'ask_user'], endUsers: true });
await api.agent(agent, 'coder');

function environment({ url, key }: Client) {
  return { PATH: process.env.PATH, HOME: scratchFolder(), KEELSON_URL: url, KEELSON_API_KEY: key };
}

async function startEditor(as: Client, args = ['--agent', 'coder'], env = {}) {
  const child = spawn(process.execPath, [BIN, 'acp', ...args], {
    env: { ...environment(as), ...env },
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  endings.push(() => child.stdin.end());
  return {
    child,
    ...(await openEditor(ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout) as any))),
  };
}

const editor = await startEditor(api, ['--agent', 'coder', '--context-window', '1000']);

describe('an editor', () => {
  test('sends every kind of block, sees text and usage, and loads the session again', async () => {
    mind = () => ['Hel', 'lo'];
    const session = await editor.session();
    const reply = await session.prompt([
      { type: 'text', text: 'Look:' },
      { type: 'resource_link', name: 'a.ts', uri: 'file:///a.ts' },
      { type: 'resource', resource: { uri: 'file:///b.ts', text: 'const b = 1' } },
      { type: 'resource', resource: { uri: 'file:///c.pdf', mimeType: 'application/pdf', blob: 'AAAA' } },
      { type: 'image', mimeType: 'image/png', data: 'AAAA' },
      { type: 'audio', mimeType: 'audio/wav', data: 'AAAA' },
    ]);
    expect([reply.stopReason, session.text()]).toEqual(['end_turn', 'Hello']);
    const { said, messages } = agent.prompts.at(-1)!;
    expect(said[0]).toMatch(/Look:.*file:\/\/\/a\.ts.*const b = 1/s);
    expect(messages[0].content.map(({ type }: any) => type)).toEqual(
      expect.arrayContaining(['file', 'image_url', 'input_audio']),
    );
    expect(session.of('usage_update')).toEqual([expect.objectContaining({ used: 15, size: 1000 })]);

    const loaded = await editor.session({ sessionId: session.id });
    expect(loaded.of('user_message_chunk')[0].content.text).toBe('Look:');
    expect(loaded.text()).toBe('Hello');
    await loaded.prompt('More');
    expect(agent.prompts.at(-1)!.messages).toHaveLength(3);
  });

  test.each([
    ['allow_once', 2, 2],
    ['allow_always', 1, 2],
    ['reject_once', 2, 0],
    ['reject_always', 1, 0],
    ['no_such_option', 2, 0],
  ])('that answers %s is asked %i times in two turns, and the tool runs %i times', async (choice, asked, runs) => {
    mind = calling(call('refund', { amount: 5 }));
    refund.calls.length = 0;
    const session = await editor.session({ choose: () => choice });
    for (const text of ['one', 'two']) await session.prompt(text);
    expect([session.asked.length, refund.calls.length]).toEqual([asked, runs]);
    const [first, second] = session.of('tool_call');
    expect(session.asked[0].toolCall).toMatchObject({ toolCallId: first.toolCallId, rawInput: { amount: 5 } });
    expect(session.of('tool_call_update').at(-1)).toMatchObject({
      toolCallId: second.toolCallId,
      status: runs ? 'completed' : 'failed',
    });
  });

  test('answers a question with its next prompt', async () => {
    mind = calling(call('ask_user', { question: 'Who?' }));
    const session = await editor.session();
    expect([(await session.prompt('go')).stopReason, session.text()]).toEqual(['end_turn', 'Who?']);
    await session.prompt('Ann');
    expect(session.text()).toMatch(/got .*Ann/);
  });

  test('cancels while the model writes, and while it is being asked, and then goes on', async () => {
    const session = await editor.session({ choose: () => gate() });
    for (const [pieces, isThere] of [
      [['half', gate()], () => session.text()],
      [[call('refund')], () => session.asked.length],
    ] as const) {
      mind = () => [...pieces];
      const prompting = session.prompt('go');
      await until<unknown>(isThere);
      await session.cancel();
      expect(await prompting).toEqual({ stopReason: 'cancelled' });
    }
    const ends = (await api.events(session.id)).filter(({ type }) => type === 'run.finished');
    expect(ends.map(({ status }) => status)).toEqual(['cancelled', 'cancelled']);
    mind = () => 'fine';
    expect(await session.prompt('go')).toEqual({ stopReason: 'end_turn' });
  });

  test('lends its MCP servers, which ask before a call and see no key, and hears of one that is broken', async () => {
    const args = [resolve('node_modules/@modelcontextprotocol/server-everything/dist/index.js')];
    const mcpServers = [
      { name: 'broken', command: process.execPath, args: ['--eval', ''], env: [] },
      { name: 'my tools', command: process.execPath, args, env: [{ name: 'COLOUR', value: 'teal' }] },
    ];
    mind = calling(call('editor_my_tools_get-env'));
    const session = await editor.session({ mcpServers, choose: () => 'allow_once' });
    await session.prompt('go');
    expect(session.text()).toMatch(/"broken" is left out.*teal/s);
    expect(session.text()).not.toContain(api.key);
    expect(session.asked).toHaveLength(1);
    await editor.agent.request('session/close', { sessionId: session.id });
  });

  test('is told when the server is not there, or does not know the key', async () => {
    const listener = createServer().listen(0, '127.0.0.1');
    await once(listener, 'listening');
    const vacant = `http://127.0.0.1:${(listener.address() as any).port}`;
    listener.close();
    const [away, unknown] = await Promise.all([
      startEditor(api, undefined, { KEELSON_URL: vacant }),
      startEditor(api, undefined, { KEELSON_API_KEY: 'wrong' }),
    ]);
    await expect(away.session()).rejects.toThrow(/Cannot reach Keelson/);
    await expect(unknown.session()).rejects.toMatchObject({ data: { code: 'unauthorized' } });
  });

  test('is shown why a run failed', async () => {
    mind = () => {
      throw new Error('no such luck');
    };
    await expect((await editor.session()).prompt('go')).rejects.toThrow(/no such luck/);
  });
});

describe("the editor's files", () => {
  test('are read freely, and changed only when the user has seen the diff and agreed', async () => {
    const choices = ['reject_once', 'allow_once'];
    const session = await editor.session({ files: { 'a.txt': 'one\r\ntwo\r\n' }, choose: () => choices.shift() });
    const path = join(session.cwd, 'a.txt');
    mind = calling(
      call('editor_read_file', { path: 'a.txt' }),
      call('editor_write_file', { path: 'a.txt', content: '' }),
    );
    await session.prompt('go');
    expect(agent.prompts.at(-1)!.results).toEqual([
      expect.stringContaining('two'),
      expect.stringContaining('rejected'),
    ]);
    expect(session.asked.map(({ toolCall }) => toolCall.content)).toEqual([
      [{ type: 'diff', path, oldText: 'one\r\ntwo\r\n', newText: '' }],
    ]);

    mind = calling(
      call('editor_edit_file', { path: 'a.txt', oldText: 'o', newText: '0' }),
      call('editor_edit_file', { path: 'a.txt', oldText: 'one\ntwo', newText: '$&\n2' }),
    );
    await session.prompt('go');
    expect(agent.prompts.at(-1)!.results[0]).toContain('more than once');
    expect(session.files.get(path)).toBe('$&\r\n2\r\n');
  });

  test('outside the project take a yes each time, whatever was allowed for always', async () => {
    const outside = scratchFolder();
    const session = await editor.session({ choose: () => 'allow_always' });
    symlinkSync(outside, join(session.cwd, 'out'));
    symlinkSync(join(outside, 'new'), join(session.cwd, 'dangling'));
    const writes = ['a', 'b', '../c', 'out/d', 'dangling'].map((path) =>
      call('editor_write_file', { path, content: 'x' }),
    );
    mind = calling(...writes, call('editor_read_file', { path: 'out/e' }));
    await session.prompt('go');
    expect(session.asked.map(({ options }) => options.length)).toEqual([4, 2, 2, 2, 2]);
    expect([...session.files.keys()]).toEqual(['a', 'b'].map((name) => join(session.cwd, name)));
  });

  test("that hold the project's credentials are not read without a yes, under any name", async () => {
    const guarded = ['.env', 'api/.ENV.local', '.git/config', 'tls/server.key', 'alias'];
    const files = Object.fromEntries([...guarded.map((path) => [path, 'hunter2']), ['.env.example', 'sample']]);
    const session = await editor.session({ files, choose: () => 'reject_once' });
    symlinkSync('.env', join(session.cwd, 'alias'));
    mind = calling(...Object.keys(files).map((path) => call('editor_read_file', { path })));
    await session.prompt('go');
    expect(session.asked).toHaveLength(guarded.length);
    expect(session.text()).toContain('sample');
    expect(session.text()).not.toContain('hunter2');
  });
});

describe("with a user's token", () => {
  test("a staff approval is waited for and never asked, and another tenant's or user's session leads nowhere", async () => {
    const stranger = await tenant();
    await stranger.agent(agent, 'coder');
    const token = await api.token('bob');
    const [bob, other] = await Promise.all([
      // It finds the server by the configuration.
      startEditor(token, undefined, { KEELSON_URL: '', PORT: new URL(server.url).port }),
      startEditor(stranger),
    ]);
    mind = calling(call('refund'));
    refund.calls.length = 0;
    const session = await bob.session({ choose: () => 'allow_once' });
    const prompting = session.prompt('go');
    await until(() => session.text().includes('awaits approval by staff'));
    expect([session.asked, refund.calls]).toEqual([[], []]);
    await api.answer(await api.ok('GET', `/runs/${(await api.events(session.id))[0].invocationId}`), {
      decision: 'approve',
    });
    expect(await prompting).toEqual({ stopReason: 'end_turn' });
    expect(session.text()).toContain('got {"done":"refund"}');

    const { id: sessionId } = await editor.session();
    for (const outsider of [bob, other]) {
      await expect(outsider.session({ sessionId })).rejects.toMatchObject({ code: -32_002 });
      const prompt = [{ type: 'text' as const, text: 'go' }];
      await expect(outsider.agent.request('session/prompt', { sessionId, prompt })).rejects.toMatchObject({
        code: -32_002,
      });
    }
    expect(await api.events(sessionId)).toEqual([]);

    const held = gate();
    mind = () => ['half', held];
    const left = await bob.session();
    void left.prompt('go').catch(() => {});
    await until(() => left.text());
    bob.child.stdin.end();
    expect(await once(bob.child, 'exit')).toEqual([0, null]);
    held.open();
    expect((await api.reaches((await api.events(left.id))[0].invocationId, 'completed')).output).toBe('half');
  });
});

describe('acpx', () => {
  function acpx(args: string[], cwd: string, env: object) {
    const command = `${process.execPath} ${BIN} acp --agent coder`;
    const all = [resolve('node_modules/.bin/acpx'), '--agent', command, '--format', 'json', '--approve-all', ...args];
    return promisify(execFile)(process.execPath, all, { cwd, env: { ...env } });
  }

  test('completes a turn with permission requests, a file and a terminal', async () => {
    const cwd = join(scratchFolder(), 'project');
    mkdirSync(cwd);
    mind = calling(
      call('refund'),
      call('editor_write_file', { path: 'a.txt', content: 'written' }),
      call('editor_run_command', { command: 'cat a.txt; exit 3' }),
      call('editor_run_command', { command: 'sleep 60', timeoutSeconds: 0.1 }),
    );
    const { stdout } = await acpx(['exec', 'go'], cwd, environment(api));
    const messages = stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(messages.filter(({ method }) => method === 'session/request_permission')).toHaveLength(4);
    expect(messages.at(-1).result).toEqual({ stopReason: 'end_turn' });
    expect(readFileSync(join(cwd, 'a.txt'), 'utf8')).toBe('written');
    expect(
      agent.prompts
        .at(-1)!
        .results.slice(2)
        .map((result) => JSON.parse(result)),
    ).toMatchObject([{ output: 'written', exitCode: 3 }, { timedOut: true }]);
  });

  test('cancels a turn', async () => {
    mind = () => ['half', gate()];
    const [cwd, env, before] = [scratchFolder(), environment(api), agent.prompts.length];
    await acpx(['sessions', 'new'], cwd, env);
    const prompting = acpx(['--ttl', '1', 'prompt', 'go'], cwd, env);
    await until(() => agent.prompts.length > before);
    await acpx(['cancel'], cwd, env);
    expect((await prompting).stdout).toContain('"stopReason":"cancelled"');
    expect(await until(() => agent.prompts.at(-1)!.isCut)).toBe(true);
    await acpx(['sessions', 'close'], cwd, env);
  }, 60_000);
});

describe('the client', () => {
  test('rejoins a stream that is cut again and again, with no gap or repeat', async () => {
    const gates = [gate(), gate()];
    mind = () => ['one ', gates[0]!, 'two ', gates[1]!, 'three'];
    const sockets: Socket[] = [];
    const proxy = createServer((socket) => {
      sockets.push(socket);
      pipeline(socket, connect(Number(new URL(server.url).port), '127.0.0.1'), socket, () => {});
    });
    await once(proxy.listen(0, '127.0.0.1').unref(), 'listening');
    const client = new KeelsonClient({ url: `http://127.0.0.1:${(proxy.address() as any).port}/`, apiKey: api.key });
    const { sessionId } = await client.sessions.create({ appName: 'coder', userId: 'ann' });
    const events: any[] = [];
    for await (const event of await client.runs.start(sessionId, { newMessage: 'go' })) {
      events.push(event);
      const next = event.partial && gates.shift();
      if (!next) continue;
      const count = sockets.length;
      for (const socket of sockets) socket.destroy();
      void until(() => sockets.length > count)
        .then(() => sleep(100))
        .then(() => next.open());
    }
    expect(events.map(({ partial, content }) => (partial ? content.parts[0].text : '')).join('')).toBe('one two three');
    expect(typesOf(events)).toEqual(['run.started', 'message', 'run.finished']);
    for (const socket of sockets) socket.destroy();
    proxy.close();
  });

  test('offers tools for one run, within bounds', async () => {
    const client = new KeelsonClient({ url: server.url, apiKey: api.key });
    const { sessionId } = await client.sessions.create({ appName: 'coder', userId: 'ann' });
    const spec = { name: 'look', description: '', inputSchema: {} };
    for (const clientTools of [[spec, spec], [{ ...spec, description: 'x'.repeat(500_000) }]]) {
      await expect(client.runs.start(sessionId, { newMessage: 'go', clientTools })).rejects.toMatchObject({
        details: { path: 'clientTools' },
      });
    }
    mind = ({ body }) => body.tools.map((offered: any) => offered.function.name).join();
    expect((await api.run(sessionId, 'go', { clientTools: [spec] })).output).toContain('look');
    expect((await api.run(sessionId, 'go')).output).not.toContain('look');
  });
});

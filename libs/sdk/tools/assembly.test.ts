import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { z } from 'zod';
import { defineTool } from '#tools/define-tool';
import { startSite } from '../../../test/support/loopback-site.ts';
import { createSession, openToolbox } from '../../../test/support/toolbox.ts';

const refund = defineTool({
  name: 'refund',
  description: 'Refunds an order.',
  input: z.object({
    order: z.string().refine(async (id) => id !== 'gone', 'No such order'),
    cents: z.int().default(100),
  }),
  needsApproval: true,
  execute: (args) => args,
});
const repeat = defineTool({
  name: 'repeat',
  description: '',
  input: z.object({ text: z.string(), times: z.int() }),
  execute: ({ text, times }) => ({ text: text.repeat(times) }),
});
const granted = { extensions: [refund, repeat], grants: { tools: ['*'] } };
const names = async (box) => (await box.list()).map(({ name }) => name);
const http = { type: 'http', name: 'api', url: 'https://api.example.com' };

test.each([
  [['echo', 'nope'], 'unknown_tool', 'tools[1]'],
  [['constructor'], 'unknown_tool', 'tools[0]'],
  [['echo', { ...http, name: 'echo' }], 'duplicate_tool', 'tools[1]'],
  [['workspace', 'fs_move'], 'duplicate_tool', 'tools[1]'],
  [[{ ...http, inputSchema: { properties: { a: { type: 'text' } } } }], 'invalid_schema', 'tools[0].inputSchema'],
  [[{ ...http, inputSchema: { type: 'array' } }], 'invalid_schema', 'tools[0].inputSchema'],
  [[{ ...http, url: 'file:///notes.txt' }], 'invalid_url', 'tools[0].url'],
  [[{ ...http, url: 'https://u:p@api.example.com' }], 'invalid_url', 'tools[0].url'],
  [[{ type: 'builtin', name: 'workspace', only: ['fs_read'] }], 'unknown_tool', 'tools[0].only[0]'],
  [[{ type: 'builtin', name: 'echo', schema: {} }], 'invalid_tool', 'tools[0].schema'],
  [[{ type: 'builtin', name: 'ask_user', execution: 'worker' }], 'invalid_tool', 'tools[0].execution'],
  [[{ type: 'client', name: 'pick', execution: 'background' }], 'invalid_tool', 'tools[0].execution'],
  [[{ type: 'builtin', name: 'web_scraper', allowHosts: ['a b'] }], 'invalid_egress_rule', 'tools[0].allowHosts'],
  [['shell_exec'], 'tool_disabled', 'tools[0]'],
])('%j is refused with %s at %s', async (tools, code, path) => {
  await expect(openToolbox(tools)).rejects.toMatchObject({ code, details: { path } });
});

test('an extension tool that is not granted is neither usable nor named', async () => {
  const error = await openToolbox(['refund'], { ...granted, grants: { tools: ['repeat'] } }).catch((fault) => fault);
  expect(error.code).toBe('unknown_tool');
  expect(error.message.split('Or use:')[1]).toContain('repeat');
  expect(error.message.split('Or use:')[1]).not.toContain('refund');
});

test('an extension cannot take the name of a built-in tool', async () => {
  await expect(openToolbox([], { extensions: [{ ...refund, name: 'echo' }] })).rejects.toThrow('already a tool');
});

test('a tool in code gets parsed arguments, and an entry cannot lower its approval', async () => {
  const box = await openToolbox(
    [{ type: 'builtin', name: 'refund', needsApproval: { by: 'user' }, timeoutMs: 5 }],
    granted,
  );
  expect(await box.find('refund')).toMatchObject({
    needsApproval: true,
    timeoutMs: 5,
    inputSchema: { required: ['order'] },
  });
  expect(await box.call('refund', { order: 'a' })).toEqual({ order: 'a', cents: 100 });
  await expect(box.call('refund', { order: 'gone' })).rejects.toThrow('order: No such order');
});

test('only, prefix and rename shape a source', async () => {
  const only = ['fs_read_file', 'fs_write_file', 'fs_move'];
  const box = await openToolbox([
    { type: 'builtin', name: 'workspace', only, prefix: 'my', rename: { fs_move: 'mv' } },
  ]);
  expect(await names(box)).toEqual(['my_fs_read_file', 'my_fs_write_file', 'mv']);
  const long = await names(await openToolbox([{ type: 'builtin', name: 'workspace', prefix: 'p'.repeat(60) }]));
  expect(new Set(long.filter((name) => name.length === 64)).size).toBe(7);
});

test("a collision with an MCP server's tool is found when the agent is saved, and a server that is down is no fault", async () => {
  const results = {
    initialize: { protocolVersion: '2025-06-18', capabilities: { tools: {} }, serverInfo: { name: 's', version: '1' } },
    'tools/list': { tools: [{ name: 'find', inputSchema: { type: 'object' } }] },
  };
  const up = await startSite(({ body }, response) => {
    const { id, method } = JSON.parse(body || '{}');
    if (id === undefined) return response.writeHead(body ? 202 : 405).end();
    const answer = results[method]
      ? { result: results[method] }
      : { error: { code: -32_601, message: 'No such method' } };
    return response
      .writeHead(200, { 'content-type': 'application/json' })
      .end(JSON.stringify({ jsonrpc: '2.0', id, ...answer }));
  });
  const down = await startSite((_visit, response) => response.writeHead(503).end());
  const save = ({ url, host }) =>
    openToolbox(
      [
        { type: 'mcp', name: 'docs', url },
        { ...http, name: 'mcp_docs_find' },
      ],
      { grants: { egress: [host] } },
    );
  await expect(save(up)).rejects.toMatchObject({ code: 'duplicate_tool', details: { path: 'tools[1]' } });
  await expect(save(down)).resolves.toBeDefined();
});

test('an agent tool keeps its own properties under a policy', async () => {
  const toolset = { agentTool: async ({ agent }) => ({ name: agent, agent: 'compiled' }) };
  const box = await openToolbox([{ type: 'agent', agent: 'helper' }], { toolset, permissions: { fallback: 'ask' } });
  expect(await box.find('helper')).toMatchObject({ agent: 'compiled' });
  expect(await box.verdict('helper')).toMatchObject({ decision: 'ask' });
});

test('questions and client tools become pauses', async () => {
  const schema = { type: 'boolean' };
  const box = await openToolbox([
    { type: 'builtin', name: 'ask_user', schema, expiresIn: 60 },
    { type: 'client', name: 'pick' },
  ]);
  const asking = { ask: (request) => request };
  expect(await box.call('ask_user', { question: 'Sure?', schema: {} }, asking)).toEqual({
    answer: { kind: 'input', message: 'Sure?', schema, expiresIn: 60 },
  });
  expect(await box.call('pick', {}, asking)).toEqual({ kind: 'client_tool' });
  const free = await openToolbox(['ask_user']);
  await expect(free.call('ask_user', { question: '?', schema: { type: 'text' } }, asking)).rejects.toThrow(
    'JSON Schema',
  );
});

test('an oversized result is clipped, and its pages add up to the whole', async () => {
  const box = await openToolbox(['repeat'], { ...granted, config: { tools: { max_result_chars: 2001 } } });
  const before = await box.list();
  expect(await box.call('repeat', { text: 'a', times: 5 })).toEqual({ text: 'aaaaa' });
  expect(await box.list()).toBe(before);

  let page = await box.call('repeat', { text: '😀', times: 3000 });
  const { artifact } = page;
  expect(await names(box)).toEqual(['repeat', 'read_tool_result']);
  const pages = [page.text];
  while (page.nextOffset)
    pages.push((page = await box.call('read_tool_result', { artifact, offset: page.nextOffset })).text);
  expect(pages.every((text) => text.isWellFormed() && text.length <= 1000)).toBe(true);
  expect(JSON.parse(pages.join(''))).toEqual({ text: '😀'.repeat(3000) });
  await expect(box.call('read_tool_result', { artifact: 'user:diary' })).rejects.toThrow('artifact:');
});

test('a result too large to keep still counts as a success', async () => {
  const box = await openToolbox(['repeat'], { ...granted, config: { artifacts: { max_bytes: 60_000 } } });
  expect(await box.call('repeat', { text: 'a', times: 70_000 })).toMatchObject({
    clipped: true,
    note: expect.stringContaining('at most 60000 bytes'),
  });
});

test('artifact tools save, list, load and delete', async () => {
  const box = await openToolbox(['artifacts']);
  await box.call('save_artifact', { name: 'a.txt', content: 'one' });
  await box.call('save_artifact', { name: 'a.txt', content: '/w==', encoding: 'base64', mimeType: 'image/png' });
  expect(await box.call('load_artifact', { name: 'a.txt', version: 1 })).toMatchObject({ text: 'one' });
  expect(await box.call('load_artifact', { name: 'a.txt' })).toMatchObject({
    size: 1,
    note: expect.stringContaining('not text'),
  });
  expect(await box.call('list_artifacts')).toMatchObject({ artifacts: [{ name: 'a.txt', version: 2 }] });
  expect(await box.verdict('delete_artifact', { name: 'a.txt' })).toMatchObject({ decision: 'ask' });
  await box.call('delete_artifact', { name: 'a.txt' });
  await expect(box.call('load_artifact', { name: 'a.txt' })).rejects.toMatchObject({ code: 'not_found' });
});

test('a tool in code saves an artifact in its own session, and the engine is told', async () => {
  const execute = (_args, { artifacts }) =>
    artifacts.save('report', { mimeType: 'text/csv', data: Buffer.from('a,b') });
  const extensions = [defineTool({ name: 'report', description: '', input: z.object({}), execute })];
  const box = await openToolbox(['report'], { ...granted, extensions });
  const noted = [];
  await box.call('report', {}, { noteArtifact: (...artifact) => noted.push(artifact) });
  expect(noted).toEqual([['report', 1]]);
  expect(await box.artifacts.load(box.session, 'report')).toMatchObject({ size: 3 });
});

test('a fork keeps its files and artifacts when its origin is forgotten', async () => {
  const box = await openToolbox(['workspace', 'artifacts']);
  await box.call('fs_write_file', { path: 'a/b.txt', content: 'file' });
  await box.call('save_artifact', { name: 'a', content: 'artifact' });
  const [origin, fork] = [await box.directory(), await createSession(box.tenant.id)];
  await box.assembly.copySession(box.tenant, box.session, fork);
  await box.assembly.forgetSession(box.tenant, box.session);
  expect(existsSync(origin)).toBe(false);
  expect(await box.call('list_artifacts')).toEqual({ artifacts: [] });
  expect(readFileSync(join(await box.directory(fork), 'a/b.txt'), 'utf8')).toBe('file');
  expect(await box.call('load_artifact', { name: 'a' }, { session: fork })).toMatchObject({ text: 'artifact' });
});

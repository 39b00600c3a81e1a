import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { KEY, providerForTests, refuse } from '../../test/support/model-server.ts';
import { BatchClient } from './batch-client.ts';
import { readBatchFile } from './batch-file.ts';

const server = await providerForTests();
const folder = mkdtempSync(join(tmpdir(), 'keelson-batch-'));
afterAll(() => rmSync(folder, { recursive: true }));

const client = (kind: 'openai' | 'cerebras') =>
  new BatchClient({ name: kind, kind, owner: 'operator', baseUrl: server.url, apiKey: KEY });
const batch = (status: string) => refuse(200, { id: 'b', status });
const line = (id: string, url = '/v1/chat/completions') =>
  JSON.stringify({ custom_id: id, method: 'POST', url, body: {} });

function read(content: string | Buffer) {
  writeFileSync(join(folder, 'requests.jsonl'), content);
  return readBatchFile(join(folder, 'requests.jsonl'));
}

test('a file with a byte order mark, CRLF and blank lines is uploaded clean', async () => {
  const { content, url } = await read(`\ufeff${line('a')}\r\n\r\n${line('b')}`);
  expect([await content.text(), url]).toEqual([`${line('a')}\n${line('b')}\n`, '/v1/chat/completions']);
});

test.each([
  ['', 'holds no requests'],
  [`${line('a')}\n{`, 'line 2: This is not JSON'],
  [`${line('a')}\n\n${line('a')}`, 'line 3: custom_id: "a" is used twice'],
  [`${line('a')}\n${line('b', '/v1/responses')}`, 'line 2: url'],
  ['{"custom_id":"a"}', 'line 1: method'],
  [Buffer.from(`\ufeff${line('a')}`, 'utf16le'), 'UTF-8'],
])('a bad file is refused with the place of the fault (%#)', async (content, message) => {
  await expect(read(content)).rejects.toThrow(message);
});

test.each([
  ['openai', 'POST', '/v1/batches/a%2Fb/cancel'],
  ['cerebras', 'DELETE', '/v1/batches/a%2Fb'],
] as const)('%s cancels with %s %s', async (kind, method, path) => {
  server.queue(batch('cancelling'));
  await client(kind).cancel('a/b');
  expect(server.last()).toMatchObject({ method, path, headers: { authorization: `Bearer ${KEY}` } });
});

test('waiting outlasts a failed poll', async () => {
  server.queue(batch('queued'), refuse(503, 'Busy'), batch('expired'));
  const polled: string[] = [];
  expect(await client('cerebras').wait('b', 1, ({ status }) => polled.push(status))).toMatchObject({
    status: 'expired',
  });
  expect(polled).toEqual(['queued']);
});

test.each([
  [{ 'retry-after': '0' }, 5],
  [{ 'x-should-retry': 'false' }, 1],
])('a read that is refused with %j is sent %i times', async (headers, times) => {
  server.queue(...Array.from({ length: times }, () => refuse(503, 'Busy', headers)));
  await expect(client('openai').status('b')).rejects.toMatchObject({ code: 'model_unavailable' });
  expect(server.seen).toHaveLength(times);
});

test('a submission is never repeated, and its error shows no key', async () => {
  server.queue(refuse(500, `Failed for ${KEY}`), batch('validating'));
  await expect(client('openai').submit('f', '/v1/responses')).rejects.toThrow(
    'openai: answered 500: Failed for [redacted]',
  );
  expect(server.seen).toHaveLength(1);
});

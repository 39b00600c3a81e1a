import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, statSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { expect, test } from '@jest/globals';
import { scratchFolder } from '../../../test/support/processes.ts';
import { createSession, openToolbox } from '../../../test/support/toolbox.ts';

async function open(options) {
  const box = await openToolbox(['workspace'], options);
  const directory = await box.directory();
  const at = (path) => join(directory, path);
  const write = (path, content) => box.call('fs_write_file', { path, content });
  return { ...box, at, write, read: (path, range) => box.call('fs_read_file', { path, ...range }) };
}

test('files are written, read by line, listed, moved and deleted', async () => {
  const { call, write, read } = await open();
  await write('notes/a.txt', 'one\ntwo\nthree\n');
  expect(await read('/workspace/notes/a.txt', { startLine: 2, endLine: 2 })).toMatchObject({
    content: 'two\n',
    totalLines: 3,
  });
  await call('fs_create_directory', { path: 'x/y' });
  await call('fs_move', { from: 'notes/a.txt', to: 'x/b.txt' });
  expect((await call('fs_list_directory', { path: 'x' })).entries).toEqual([
    { name: 'b.txt', type: 'file', size: 14 },
    { name: 'y', type: 'directory' },
  ]);
  await expect(call('fs_move', { from: 'notes', to: 'x/b.txt' })).rejects.toThrow('exists');
  await expect(call('fs_delete', { path: 'x' })).rejects.toThrow('not empty');
  await expect(call('fs_delete', { path: 'x/..', recursive: true })).rejects.toMatchObject({ code: 'invalid_path' });
  await call('fs_delete', { path: 'x', recursive: true });
  await expect(read('x/b.txt')).rejects.toMatchObject({ code: 'not_found' });
});

test('a file is overwritten only as it was last seen', async () => {
  const { call, at, write, read } = await open();
  writeFileSync(at('a'), 'theirs');
  await expect(write('a', 'mine')).rejects.toThrow('has not been read');
  await expect(call('fs_replace_in_file', { path: 'a', oldText: 't', newText: 'x' })).rejects.toThrow(
    'has not been read',
  );
  await read('a');
  writeFileSync(at('a'), 'theirs, changed');
  await call('fs_replace_in_file', { path: 'a', oldText: 'theirs', newText: 'ours' });
  await expect(write('a', 'mine')).rejects.toThrow('has changed');
  await read('./a');
  await write('a', 'mine');
  await write('a', 'mine again');
  expect(readFileSync(at('a'), 'utf8')).toBe('mine again');
});

test('edits at once all land, and keep the mode, line ends and byte order mark', async () => {
  const { call, at, read } = await open();
  writeFileSync(at('a'), '\uFEFFone\r\ntwo\r\nx x\r\n', { mode: 0o755 });
  expect((await read('a')).content).toBe('one\r\ntwo\r\nx x\r\n');
  const replace = (oldText, newText, replaceAll) =>
    call('fs_replace_in_file', { path: 'a', oldText, newText, replaceAll });
  await expect(replace('x', 'y')).rejects.toThrow('occurs 2 times');
  await Promise.all([replace('one\ntwo', '1\n$&'), replace('x', 'y', true)]);
  expect(readFileSync(at('a'), 'utf8')).toBe('\uFEFF1\r\n$&\r\ny y\r\n');
  expect(statSync(at('a')).mode & 0o100).toBe(0o100);
});

test('a long line comes in pages', async () => {
  const { write, read } = await open();
  await write('a', `${'a'.repeat(25_000)}end`);
  const { nextOffset } = await read('a');
  expect(await read('a', { offset: nextOffset })).toMatchObject({ content: 'end' });
});

test('what cannot be read says why, without a path of this machine', async () => {
  const { at, write, read } = await open();
  writeFileSync(at('binary'), Buffer.from([0xff, 0xfe]));
  execFileSync('mkfifo', [at('pipe')]);
  symlinkSync('loop', at('loop'));
  await expect(read('binary')).rejects.toThrow('not UTF-8');
  await expect(read('pipe')).rejects.toThrow('not a regular file');
  await expect(read('loop')).rejects.toThrow('loop of symbolic links');
  await expect(read('a\0b')).rejects.toMatchObject({ code: 'invalid_path' });
  await expect(write('binary/a', '')).rejects.toThrow(/^The file system refused this: not a directory\.$/);
});

test('no tool reaches a file outside the workspace', async () => {
  const { call, at, write } = await open();
  const outside = scratchFolder();
  writeFileSync(join(outside, 'secret'), 'secret');
  symlinkSync(outside, at('absolute'));
  symlinkSync(relative(at('.'), outside), at('relative'));
  symlinkSync(join(outside, 'new'), at('dangling'));
  await write('inside', 'x');
  const up = relative(at('.'), outside);
  for (const path of [
    `${outside}/secret`,
    `${up}/secret`,
    `missing/../${up}/secret`,
    'absolute/secret',
    'relative/new/a',
  ]) {
    for (const [name, args] of [
      ['fs_read_file', { path }],
      ['fs_write_file', { path, content: 'x' }],
      ['fs_replace_in_file', { path, oldText: 's', newText: 'x' }],
      ['fs_list_directory', { path }],
      ['fs_create_directory', { path }],
      ['fs_delete', { path }],
      ['fs_move', { from: path, to: 'taken' }],
      ['fs_move', { from: 'inside', to: path }],
    ]) {
      await expect(call(name, args)).rejects.toMatchObject({ code: 'outside_workspace' });
    }
  }
  await expect(write('dangling', 'x')).rejects.toMatchObject({ code: 'outside_workspace' });
  await call('fs_delete', { path: 'absolute', recursive: true });
  expect(readdirSync(outside)).toEqual(['secret']);
});

test('each session has its own files', async () => {
  const { call, write, tenant, session } = await open();
  await write('a', 'x');
  for (const other of [await createSession(tenant.id), { ...session, userId: 'same key, new database' }]) {
    expect((await call('fs_list_directory', {}, { session: other })).entries).toEqual([]);
  }
});

test('a path policy follows links, and covers both ends and the content of a move', async () => {
  const { verdict, at, write } = await open({ permissions: { deny: [{ path: 'vault/*.key' }] } });
  mkdirSync(at('vault'));
  writeFileSync(at('vault/a.key'), 'x');
  await expect(write('vault/b.key', 'x')).rejects.toMatchObject({ code: 'denied' });
  await write('drop/b.key', 'x');
  symlinkSync('/workspace/vault', at('alias'));
  for (const [name, args] of [
    ['fs_read_file', { path: 'alias/a.key' }],
    ['fs_move', { from: 'vault/a.key', to: 'b' }],
    ['fs_move', { from: 'drop/b.key', to: 'alias/b.key' }],
    ['fs_move', { from: 'vault', to: 'open' }],
    ['fs_delete', { path: 'vault', recursive: true }],
    ['fs_delete', { path: '../a' }],
  ]) {
    expect(await verdict(name, args)).toMatchObject({ decision: 'deny' });
  }
  expect(await verdict('fs_move', { from: 'drop', to: 'open' })).toEqual({ decision: 'allow' });
  expect(await verdict('fs_delete', { path: 'drop' })).toMatchObject({ decision: 'ask', by: 'staff' });
});

test('the quota holds for writes at once, and for the number of files', async () => {
  const { call, write } = await open({ config: { workspace: { quota_bytes: 100, max_files: 4 } } });
  const writes = await Promise.allSettled(['a', 'b', 'c'].map((name) => write(name, 'x'.repeat(40))));
  expect(writes.flatMap(({ reason }) => reason?.code ?? [])).toEqual(['quota_exceeded']);
  await expect(call('fs_create_directory', { path: 'd/e/f' })).rejects.toMatchObject({ code: 'quota_exceeded' });
  await call('fs_create_directory', { path: 'd/e' });
});

test('no write or edit makes a file that is too large to read, and an edit changes 100,000 places at most', async () => {
  const { call, write } = await open();
  await expect(write('a', 'é'.repeat(2 ** 22 + 1))).rejects.toThrow('8388608 bytes');
  await write('a', `${'x'.repeat(100_000)}${'y'.repeat(100_001)}`);
  const replace = (oldText, newText) => call('fs_replace_in_file', { path: 'a', oldText, newText, replaceAll: true });
  await expect(replace('x', '語'.repeat(30))).rejects.toThrow('8388608 bytes');
  await expect(replace('y', 'z')).rejects.toThrow('over 100000 times');
  expect(await replace('x', 'z')).toMatchObject({ replacements: 100_000 });
});

test("another process's hold on the workspace is waited for, until it goes stale", async () => {
  const { call, directory } = await open();
  const lock = `${await directory()}.lock`;
  mkdirSync(lock);
  await expect(call('fs_list_directory', {}, { signal: AbortSignal.timeout(100) })).rejects.toThrow('timeout');
  utimesSync(lock, 0, 0);
  expect(await call('fs_list_directory')).toMatchObject({ entries: [] });
});

import { randomBytes, randomUUID } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { afterAll, describe, expect, test } from '@jest/globals';
import { toolConfigShape } from '#platform/config/tool-config';
import { scratchFolder } from '../../../test/support/processes.ts';
import { startS3 } from '../../../test/support/s3-server.ts';
import { createSession, db } from '../../../test/support/toolbox.ts';
import { ArtifactStore } from './artifact-store.ts';
import { moveInlineData } from './inline-data.ts';

const bucket = await startS3();
afterAll(() => bucket.stop());
const directory = scratchFolder();

const text = (content) => ({ mimeType: 'text/plain', data: Buffer.from(content) });
const read = async (loading) => Buffer.from((await loading).data).toString();
const storeOf = (tenant, config = {}) => new ArtifactStore(db, tenant, toolConfigShape.artifacts.parse(config));
const filesIn = (folder, tenant) =>
  readdirSync(folder, { recursive: true, withFileTypes: true }).filter(
    (entry) => entry.isFile() && entry.parentPath.includes(tenant),
  ).length;
const rowsOf = (tenant) => db.prisma.artifactBlob.count({ where: { tenant } });

async function open(config) {
  const tenant = randomUUID();
  return { tenant, store: storeOf(tenant, config), session: await createSession(tenant) };
}

describe.each([
  ['Postgres', {}, rowsOf],
  ['a directory', { directory }, (tenant) => filesIn(directory, tenant)],
  ['S3', { s3: bucket.s3 }, (tenant) => filesIn(bucket.folder, tenant)],
])('in %s', (_name, config, countBlobs) => {
  test('bytes come back as they were saved, in versions from 1', async () => {
    const { store, session } = await open(config);
    const [name, data] = ['../é 😀/%2e.bin', randomBytes(1_000_000)];
    expect(await store.save(session, name, { mimeType: 'image/png', data })).toMatchObject({
      version: 1,
      size: 1_000_000,
    });
    await store.save(session, name, text(''));
    expect(data.equals((await store.load(session, name, 1)).data)).toBe(true);
    expect(await store.load(session, name)).toMatchObject({ version: 2, mimeType: 'text/plain', size: 0 });
    expect(await store.load(session, name, 2 ** 40)).toBeUndefined();
  });

  test('a download comes in pieces, and fails if its artifact goes meanwhile', async () => {
    const { store, session } = await open(config);
    const data = randomBytes(2 ** 20 + 3);
    await store.save(session, 'a', { mimeType: 'image/png', data });
    const pieces = await Array.fromAsync((await store.download(session, 'a')).pieces);
    expect(pieces.map(({ length }) => length)).toEqual([2 ** 20, 3]);
    expect(data.equals(Buffer.concat(pieces))).toBe(true);
    const begun = await store.download(session, 'a');
    await store.delete(session, 'a');
    await expect(Array.fromAsync(begun.pieces)).rejects.toMatchObject({ code: 'not_found' });
  });

  test('bytes are removed with the last session that has them', async () => {
    const { store, session, tenant } = await open(config);
    const first = await store.save(session, 'a', text('one'));
    await db.query('SELECT pg_sleep(0.002)');
    await store.save(session, 'a', text('two'));
    const fork = await createSession(tenant);
    await store.copy(session, fork, first.createdAt + 0.0005);
    await store.forget(session);
    expect(await read(store.load(fork, 'a'))).toBe('one');
    expect(await countBlobs(tenant)).toBe(1);
    expect([await store.delete(fork, 'a'), await store.delete(fork, 'a')]).toEqual([true, false]);
    expect(await countBlobs(tenant)).toBe(0);
  });
});

test('saves at once get a version each', async () => {
  const { store, session } = await open();
  const saved = await Promise.all(Array.from({ length: 12 }, (_, i) => store.save(session, 'a', text(`${i}`))));
  const texts = await Promise.all(saved.map(({ version }) => read(store.load(session, 'a', version))));
  expect(texts).toEqual(saved.map((_, i) => `${i}`));
});

test('a user: name is seen by that user of that app, and any other by its session alone', async () => {
  const { store, session, tenant } = await open();
  await store.save(session, 'own', text('x'));
  await store.save(session, 'user:shared', text('x'));
  const seenBy = async (other, by = store) => (await by.list(other, { limit: 10 })).map(({ name }) => name);
  expect(await seenBy(session)).toEqual(['own', 'user:shared']);
  expect(await seenBy(await createSession(tenant, { userId: 'bob' }))).toEqual([]);
  expect(await seenBy(await createSession(tenant, { appName: 'other' }))).toEqual([]);
  expect(await seenBy(session, storeOf('other'))).toEqual([]);
  await store.forget(session);
  expect(await seenBy(await createSession(tenant))).toEqual(['user:shared']);
});

test('a refused save leaves nothing behind', async () => {
  const { store, session, tenant } = await open({ max_bytes: 5, quota_bytes: 8 });
  await store.save(session, 'a', text('12345'));
  await expect(store.save(session, 'b', text('123456'))).rejects.toMatchObject({ code: 'artifact_too_large' });
  await expect(store.save(session, 'b', text('1234'))).rejects.toMatchObject({ code: 'quota_exceeded' });
  await expect(store.save(session, 'a\0', text(''))).rejects.toMatchObject({ code: 'invalid_request' });
  await expect(store.save({ ...session, key: '0' }, 'b', text(''))).rejects.toMatchObject({ code: 'not_found' });
  expect(await rowsOf(tenant)).toBe(1);
});

test('a store that refuses the key is unavailable, and what Postgres holds stays readable', async () => {
  const { store, session, tenant } = await open();
  await store.save(session, 'old', text('kept'));
  const moved = storeOf(tenant, { s3: { ...bucket.s3, secret_access_key: 'wrong' } });
  await expect(moved.save(session, 'new', text('x'))).rejects.toMatchObject({ code: 'unavailable' });
  expect(await moved.list(session, { limit: 10 })).toHaveLength(1);
  expect(await read(moved.load(session, 'old'))).toBe('kept');
});

test("a message's large files become artifacts, once", async () => {
  const { store, session, tenant } = await open();
  const inline = (data) => ({ inlineData: { mimeType: 'image/png', data: data.toString('base64') } });
  const large = randomBytes(100_000);
  const message = { role: 'user', parts: [{ text: 'Look' }, inline(randomBytes(10)), inline(large)] };
  const moved = await moveInlineData(store, session, message);
  expect(moved.parts.slice(0, 2)).toEqual(message.parts.slice(0, 2));
  const { artifact, version } = moved.parts[2].fileData;
  expect(large.equals((await store.load(session, artifact, version)).data)).toBe(true);
  expect(await moveInlineData(store, session, message)).toEqual(moved);
  expect(await rowsOf(tenant)).toBe(1);
});

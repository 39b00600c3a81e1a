import { statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, describe, expect, test } from '@jest/globals';
import type { Journal } from '#core';
import { MemoryJournal } from '#engine/local/memory-journal';
import { openJournalDatabase, PostgresJournal } from '#store/library/postgres-journal';
import { SqliteJournal } from '#store/library/sqlite-journal';
import { Sqlite } from '#store/library/sqlite';
import { scratchFolder } from './support/processes.ts';
import { createDatabase, query } from './support/services.ts';

const file = join(scratchFolder(), 'sessions.db');
const files = [new Sqlite(file), new Sqlite(file)];
const url = await createDatabase();
const pools = [await openJournalDatabase(url, 2), await openJournalDatabase(url, 2)];
afterAll(() => Promise.all([...files, ...pools].map(async (db) => db.close())));

const memory = new MemoryJournal();
/** Each gives the journal as one of two processes would open it, and a way to make every lease run out. */
const KINDS: Record<string, { open(process: number, lease?: number): Journal; lapse?(): unknown }> = {
  memory: { open: () => memory },
  sqlite: {
    open: (i, lease = 60) => new SqliteJournal(files[i], lease),
    lapse: () => files[0].query('UPDATE sessions SET held_until = 0'),
  },
  postgres: {
    open: (i, lease = 60) => new PostgresJournal(pools[i], 'tenant', lease),
    lapse: () => query(url, 'UPDATE session_heads SET wake_at = now() WHERE token IS NOT NULL'),
  },
};

const event = (seq: number, fields = {}): any => ({
  type: 'state',
  author: 'user',
  runId: '',
  time: 1.5,
  seq,
  ...fields,
});
const refusal = (code: string) => expect.objectContaining({ code });

describe.each(Object.entries(KINDS))('the %s journal', (_name, kind) => {
  const [journal, other] = [kind.open(0), kind.open(1)];
  async function session(fields = {}) {
    const id = crypto.randomUUID();
    await journal.create({ id, appName: id, userId: 'ann', ...fields });
    return id;
  }

  test('creates a session once, and knows no other', async () => {
    const id = await session();
    await other.create({ id, appName: 'another', userId: 'bob' });
    expect(await other.read(id)).toEqual({
      session: { id, key: expect.any(String), appName: id, userId: 'ann' },
      events: [],
      state: {},
    });
    expect(await journal.read('none')).toBeUndefined();
    await expect(journal.hold('none')).rejects.toEqual(refusal('not_found'));
  });

  test('gives events back as they were, whatever their text', async () => {
    const id = await session();
    const events = [event(1, { stateDelta: { odd: { z: '\0 \ud800 \n', a: 1 } } }), event(2), event(3)];
    const hold = await journal.hold(id);
    await hold.append(events.slice(0, 2), 0);
    await hold.append(events.slice(2), 0);
    const read = (await other.read(id))!;
    expect(read.events).toEqual(events);
    expect(JSON.stringify(read.state)).toBe(JSON.stringify(events[0].stateDelta));
    await hold.release();
  });

  test('keeps state by scope, and neither temp: keys nor those of a parallel branch', async () => {
    const id = await session();
    const hold = await journal.hold(id);
    const stateDelta = { own: 1, gone: 1, 'user:a': 2, 'app:b': 3, 'temp:c': 4 };
    await hold.append([event(1, { stateDelta }), event(2, { lane: '/x', stateDelta: { own: 9 } })], 0);
    await hold.append([event(3, { stateDelta: { gone: null } })], 0);
    await hold.release();
    const stateOf = async (of: string) => (await other.read(of))!.state;
    expect(await stateOf(id)).toEqual({ own: 1, 'user:a': 2, 'app:b': 3 });
    expect(await stateOf(await session({ appName: id }))).toEqual({ 'user:a': 2, 'app:b': 3 });
    expect(await stateOf(await session({ appName: id, userId: 'bob' }))).toEqual({ 'app:b': 3 });
    expect(await stateOf(await session())).toEqual({});
  });

  test('refuses a second writer until the first lets go, and the first from then on', async () => {
    const id = await session();
    const attempts = await Promise.allSettled([journal.hold(id), other.hold(id)]);
    expect(attempts.filter(({ status }) => status === 'rejected')).toMatchObject([
      { reason: { code: 'session_busy' } },
    ]);
    const first = attempts.find((attempt) => attempt.status === 'fulfilled')!.value;
    await first.append([event(1, { stateDelta: { n: 1 } })], 0);
    await first.release();
    const second = await other.hold(id);
    expect(second).toMatchObject({ from: 0, events: [{ seq: 1 }], state: { n: 1 } });
    await expect(first.append([event(2)], 0)).rejects.toEqual(refusal('session_lost'));
    await first.release();
    await second.append([event(2)], 0);
    await second.release();
  });

  test('refuses a gap and a repeat, and stores nothing of them', async () => {
    const id = await session();
    const hold = await journal.hold(id);
    await hold.append([event(1)], 0);
    for (const seq of [1, 3])
      await expect(hold.append([event(seq, { stateDelta: { n: 1 } })], 0)).rejects.toEqual(refusal('session_lost'));
    expect(await journal.read(id)).toEqual(expect.objectContaining({ events: [event(1)], state: {} }));
    await hold.release();
  });

  test('gives a holder the events above the floor, and a reader all', async () => {
    const id = await session();
    const events = Array.from({ length: 1500 }, (_, i) => event(i + 1));
    const hold = await journal.hold(id);
    await hold.append(events, 200);
    await hold.release();
    const next = await other.hold(id);
    expect([next.from, next.events]).toEqual([200, events.slice(200)]);
    expect((await other.read(id))!.events).toEqual(events);
    await next.release();
  });

  test('deletes a session under its writer, and never uses its key again', async () => {
    const id = await session();
    const hold = await journal.hold(id);
    await hold.append([event(1, { stateDelta: { own: 1, 'user:a': 2 } })], 0);
    await other.delete(id);
    await other.create({ id, appName: id, userId: 'ann' });
    await expect(hold.append([event(2)], 0)).rejects.toEqual(refusal('session_lost'));
    const read = (await other.read(id))!;
    expect([read.events, read.state]).toEqual([[], { 'user:a': 2 }]);
    expect(read.session.key).not.toBe(hold.session.key);
    await hold.release();
  });

  if (!kind.lapse) return;

  test('fences off a writer whose lease ran out', async () => {
    const id = await session();
    const first = await journal.hold(id);
    await kind.lapse!();
    const second = await other.hold(id);
    await expect(first.append([event(1)], 0)).rejects.toEqual(refusal('session_lost'));
    await second.append([event(1)], 0);
    await Promise.all([first.release(), second.release()]);
  });

  test('renews the lease of a writer that is alive', async () => {
    const id = await session();
    const hold = await kind.open(0, 4).hold(id);
    await kind.lapse!();
    await sleep(1500);
    await expect(other.hold(id)).rejects.toEqual(refusal('session_busy'));
    await hold.release();
  });
});

test("a SQLite file is private, and another program's is left alone", () => {
  expect(statSync(file).mode & 0o777).toBe(0o600);
  const text = join(scratchFolder(), 'notes.txt');
  writeFileSync(text, 'These are not sessions.'.repeat(50));
  const foreign = join(scratchFolder(), 'shop.db');
  const shop = new (process.getBuiltinModule('node:sqlite').DatabaseSync)(foreign);
  shop.exec('CREATE TABLE sessions (id)');
  shop.close();
  for (const path of [text, foreign])
    expect(() => new Sqlite(path).query('SELECT 1')).toThrow(refusal('invalid_storage'));
});

import { expect, test } from '@jest/globals';
import { createDatabase } from '../../../test/support/services.ts';
import { Database } from '../database.ts';
import { Inbox } from '../inbox.ts';
import { SessionStore } from '../sessions/sessions.ts';
import { TaskStore } from '../tasks.ts';
import { Journal } from './journal.ts';
import { Rows } from './rows.ts';

const ROWS = 3000;

const GROW = `
  CREATE TEMP TABLE n AS SELECT 1000 + generate_series(1, ${ROWS}) AS i;
  INSERT INTO sessions SELECT 't', i, i, 'app', 'ann', '{}' FROM n;
  INSERT INTO session_heads (tenant, session_key) SELECT 't', i FROM n;
  INSERT INTO events SELECT 't', i, 0, 1, '{}' FROM n;
  INSERT INTO state SELECT 't', i, 'key', '1' FROM n;
  INSERT INTO runs (tenant, id, session_key) SELECT 't', i, i FROM n;
  INSERT INTO inbox SELECT 't', i, 1, '{}' FROM n;
  INSERT INTO pauses (tenant, id, session_key, run_id, user_id, answerer, body) SELECT 't', i, i, i, 'ann', 'user', '{}' FROM n;
  INSERT INTO tasks (tenant, id, session_key, status, background, spec, wake_at)
  SELECT 't', i, i, 'queued', false, '{}', now() + interval '1 hour' FROM n;
  SELECT setval('sessions_key_seq', ${2 * ROWS})`;

/** Every operation of the journal, the look-ups around it, and every kind of row that an append implies. */
async function work(db, id) {
  const [journal, tasks] = [new Journal(db, 60), new TaskStore(db, 't')];
  const session = await journal.create('t', { id, appName: 'app', userId: 'ann' }, { key: 1 });
  const [runId, token, done, stopped, cancelled] = ['run', 'token', 'a', 'b', 'c'].map((name) => `${name}-${id}`);
  const event = { type: 'state', author: 'user', runId, time: 0 };
  await journal.start(session, token, [event], { idempotencyKey: 'once', requestHash: '' });
  const sessions = new SessionStore(db, 't');
  expect([await sessions.find(id), await sessions.findRun(runId)]).toMatchObject([{ session }, { session, runId }]);
  const append = (fields) =>
    journal.append(session, () => ({ append: { token, seq: 1, ...fields }, rows: new Rows(session) }));
  const effects = {
    placedRuns: [{ id: runId, seq: 1 }],
    statuses: [{ id: runId, status: 'waiting', time: 0 }],
    pauses: [{ id, runId, userId: 'ann', answerer: 'user', body: '{}' }],
    closedPauses: [id],
    tasks: [done, stopped, cancelled].map((task) => ({ id: task, mode: 'foreground', spec: '{}' })),
    stoppedTasks: [stopped],
  };
  await append({ effects });
  expect(await tasks.admit(8, 60)).toHaveLength(2);
  expect(await tasks.claim(done, token, 60)).toMatchObject({ session });
  await journal.endTask(session, { taskId: done, result: { response: 1 } }, token);
  await journal.endTask(session, { taskId: cancelled, result: { response: 2 } });
  expect((await new Inbox(db).read(session, token, 0)).items).toHaveLength(2);
  await append({ handOver: true, effects: { consumed: [1, 2] } });
  expect((await journal.claim(session, token)).history.events).toHaveLength(1);
}

test.concurrent.each([
  ['new', 'SELECT'],
  ['known to be empty', 'VACUUM ANALYZE sessions, session_heads, events, state, runs, inbox, pauses, tasks'],
])('plans made while the tables were %s read only their own rows once the tables have grown', async (_when, setUp) => {
  const db = new Database(await createDatabase(), 1);
  await db.query(setUp);
  // Postgres keeps a prepared statement's plan from its sixth use on.
  for (let i = 0; i < 7; i++) await work(db, `early${i}`);
  await db.query(GROW);
  await db.query('SELECT pg_stat_force_next_flush()');
  await db.query('SELECT pg_stat_reset()');
  await work(db, 'late');
  await db.query('SELECT pg_stat_force_next_flush()');
  const scanned = await db.query(
    `SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace AND pg_stat_get_tuples_returned(oid) > 100`,
  );
  await db.close();
  expect(scanned).toEqual([]);
});

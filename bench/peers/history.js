import pg from 'pg';
import { DATABASE_URL, POOL_SIZE } from './setting.js';

/** What a hand-written server stores: the question before the turn, and all that was added after it. */
export async function openHistory(type) {
  const pool = new pg.Pool({ connectionString: DATABASE_URL, max: POOL_SIZE });
  await pool.query(
    `CREATE TABLE IF NOT EXISTS history (session uuid, position bigserial, messages ${type} NOT NULL, PRIMARY KEY (session, position))`,
  );
  const append = (session, messages) =>
    pool.query({
      name: 'append',
      text: 'INSERT INTO history (session, messages) VALUES ($1, $2)',
      values: [session, JSON.stringify(messages)],
    });
  return {
    append,

    /** Stores the question, and returns the conversation that ends with it. */
    async ask(session, content) {
      const text = 'SELECT messages FROM history WHERE session = $1 ORDER BY position';
      const { rows } = await pool.query({ name: 'read', text, values: [session] });
      const question = { role: 'user', content };
      await append(session, [question]);
      return [...rows.flatMap(({ messages }) => messages), question];
    },
  };
}

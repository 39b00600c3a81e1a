import type { Database, Queryable } from '../database.ts';

export interface KeyHolder {
  id: string;
  host: string;
  held: string[];
  active: string;
}

/** The value is the fingerprints of the keys that stored values may be under, with the active one first. */
const SETTING = `name = 'secret_key_fingerprint'`;

const ANNOUNCE = `
  INSERT INTO key_holders VALUES ($1, $2, $3, $4, now() + $5 * interval '1 s')
  ON CONFLICT (id) DO UPDATE SET active = excluded.active, expires_at = excluded.expires_at`;

/** Which secret keys the database needs, and which the running processes have. Keys are named by their fingerprints. */
export class KeyRegister {
  constructor(private readonly db: Database) {}

  /**
   * Returns the keys that are needed. A process that has them all is entered as sealing with the first, and the lock
   * keeps a rotation from overlooking it. A new database takes the process's own newest key.
   */
  join({ id, host, held }: Omit<KeyHolder, 'active'>, seconds: number): Promise<string[]> {
    return this.db.transaction(async (tx) => {
      await tx.query(`INSERT INTO settings VALUES ('secret_key_fingerprint', $1) ON CONFLICT DO NOTHING`, [held[0]]);
      const needed = await lockKeys(tx);
      await tx.query('DELETE FROM key_holders WHERE expires_at < now()');
      if (needed.every((key) => held.includes(key))) await tx.query(ANNOUNCE, [id, host, held, needed[0], seconds]);
      return needed;
    });
  }

  /** Says that the process is alive, and returns the key that it should seal with. */
  async renew({ id, host, held, active }: KeyHolder, seconds: number): Promise<string> {
    const [row] = await this.db.query<{ active: string }>(
      `WITH announced AS (${ANNOUNCE}) SELECT split_part(value, ' ', 1) AS active FROM settings WHERE ${SETTING}`,
      [id, host, held, active, seconds],
    );
    return row!.active;
  }

  async leave(id: string): Promise<void> {
    await this.db.query('DELETE FROM key_holders WHERE id = $1', [id]);
  }

  /** Makes `key` the active one, unless some processes lack it. Returns those. */
  activate(key: string): Promise<KeyHolder[]> {
    return this.db.transaction(async (tx) => {
      const needed = await lockKeys(tx);
      const lacking = (await holdersIn(tx)).filter(({ held }) => !held.includes(key));
      if (lacking.length === 0)
        await tx.query(`UPDATE settings SET value = $1 WHERE ${SETTING}`, [[...new Set([key, ...needed])].join(' ')]);
      return lacking;
    });
  }

  async isActive(key: string): Promise<boolean> {
    return (await this.db.query(`SELECT FROM settings WHERE ${SETTING} AND starts_with(value, $1)`, [key])).length > 0;
  }

  holders(): Promise<KeyHolder[]> {
    return holdersIn(this.db);
  }

  /** From now on, a process needs no other key. Returns false if another rotation has made a different one active. */
  async retireAllBut(key: string): Promise<boolean> {
    const text = `UPDATE settings SET value = $1 WHERE ${SETTING} AND starts_with(value, $1) RETURNING name`;
    return (await this.db.query(text, [key])).length > 0;
  }
}

async function lockKeys(tx: Queryable): Promise<string[]> {
  const [row] = await tx.query<{ value: string }>(`SELECT value FROM settings WHERE ${SETTING} FOR UPDATE`);
  return row!.value.split(' ');
}

function holdersIn(db: Queryable): Promise<KeyHolder[]> {
  return db.query('SELECT id, host, held, active FROM key_holders WHERE expires_at > now() ORDER BY host');
}

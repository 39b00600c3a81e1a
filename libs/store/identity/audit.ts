import type { JsonObject, Page } from '#core';
import type { Actor, AuditEntry, AuditQuery } from '#core/api/audit';
import type { Queryable } from '../database.ts';
import { numericCursor, toPage } from '../paging.ts';

export interface Act {
  actor: Omit<Actor, 'name'>;
  action: string;
  target: string;
  details?: JsonObject;
}

interface Row extends Pick<AuditEntry, 'id' | 'time' | 'actor' | 'action' | 'target'> {
  done: boolean;
  details: string;
}

/** A key's name is copied, since the entry outlives the key. */
const ADD = `
  INSERT INTO audit_entries (tenant, actor_kind, actor_id, user_id, action, target, done, details, actor_name)
  VALUES ($1, $2, $3, $4, $5, $6, $7, $8, (SELECT name FROM api_keys WHERE $2 = 'key' AND tenant = $1 AND id = $3))
  RETURNING id`;

/** The second test of the target is the one that its index can answer. */
const LIST = `
  SELECT id, extract(epoch FROM created_at)::float8 AS time, action, target, done, details,
    jsonb_strip_nulls(jsonb_build_object('kind', actor_kind, 'id', coalesce(actor_id, user_id), 'name', actor_name)) AS actor
  FROM audit_entries
  WHERE tenant = $1 AND ($2::bigint IS NULL OR id < $2)
    AND ($3::text IS NULL OR coalesce(actor_id, user_id, actor_kind) = $3)
    AND ($4::text IS NULL OR action = $4)
    AND ($5::text IS NULL OR starts_with(target || '/', $5 || '/')
      AND starts_with(left(target || '/', 200), left($5 || '/', 200)))
    AND ($6::float8 IS NULL OR created_at >= to_timestamp($6))
    AND ($7::float8 IS NULL OR created_at < to_timestamp($7))
  ORDER BY id DESC LIMIT $8`;

/** One tenant's audit log. On a transaction, an entry commits with what it tells of. */
export class AuditLog {
  constructor(
    private readonly db: Queryable,
    private readonly tenant: string,
  ) {}

  /** Returns the entry's id. */
  async add({ actor, action, target, details = {} }: Act, outcome: AuditEntry['outcome'] = 'done'): Promise<string> {
    const ids = actor.kind === 'user' ? [null, actor.id] : [actor.id, null];
    const values = [this.tenant, actor.kind, ...ids, action, target, outcome === 'done', JSON.stringify(details)];
    return (await this.db.query<{ id: string }>(ADD, values))[0]!.id;
  }

  async confirm(id: string, { target, details = {} }: Act): Promise<void> {
    const text = 'UPDATE audit_entries SET done = true, target = $3, details = $4 WHERE tenant = $1 AND id = $2';
    await this.db.query(text, [this.tenant, id, target, JSON.stringify(details)]);
  }

  async withdraw(id: string): Promise<void> {
    await this.db.query('DELETE FROM audit_entries WHERE tenant = $1 AND id = $2 AND NOT done', [this.tenant, id]);
  }

  /** Newest first. */
  async list(request: AuditQuery): Promise<Page<AuditEntry>> {
    const { actor, action, target, from, to, limit } = request;
    const values = [this.tenant, numericCursor(request), actor, action, target, from, to, limit + 1];
    return toPage(await this.db.query<Row>(LIST, values), limit, (row) => row.id, toEntry);
  }
}

function toEntry({ done, details, ...row }: Row): AuditEntry {
  return { ...row, outcome: done ? 'done' : 'unknown', details: JSON.parse(details) as JsonObject };
}

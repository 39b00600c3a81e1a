import type { JsonObject } from '#core';
import type { Database } from '../database.ts';
import { userOwnersIn } from './user-owners.ts';

/** Which of a table's columns leave in an export. They are listed, so that a new column stays in unless it is added. */
export interface Source {
  table: string;
  /** Unique among the rows that are asked for, in the order of an index. */
  key: string[];
  columns: string;
  /** Those of them that hold JSON as text. */
  json?: string[];
  /** The column that can be large. */
  bulk?: string;
}

/** A condition, whose values begin at `$2`. */
export type Filter = [condition: string, ...values: unknown[]];

const PAGE_ROWS = 200;
const PAGE_BYTES = 2 ** 20;

const time = (column: string, name: string): string => `extract(epoch FROM ${column})::float8 AS "${name}"`;
const CREATED = time('created_at', 'createdAt');
const UPDATED = time('updated_at', 'updatedAt');
const USER = `nullif(user_id, '') AS "userId"`;
const OWNER = `split_part(owner, ':', 1)`;
const SHARED_OWNER = `CASE WHEN ${OWNER} IN ('user', 'app') THEN split_part(owner, ':', 2) END AS "appName",
  substring(owner FROM '^user:[^:]*:(.*)$') AS "userId"`;

/** Most sessions have none, and so need no query. The offset keeps the planner from hashing all of the tenant's rows. */
const has = (table: string, condition: string): string =>
  `EXISTS (SELECT FROM ${table} WHERE tenant = sessions.tenant AND ${condition} OFFSET 0)`;

export const SOURCES = {
  session: {
    table: 'sessions',
    key: ['key'],
    columns: `key, id, app_name AS "appName", ${USER}, initial_state AS "initialState", ${CREATED},
      (SELECT seq FROM session_heads h WHERE h.tenant = sessions.tenant AND session_key = key),
      ${has('state', 'owner = sessions.key::text')} AS "hasState",
      ${has('tasks', 'session_key = sessions.key')} AS "hasTasks",
      ${has('memories', 'session_id = sessions.id AND user_id = sessions.user_id')} AS "hasMemories",
      ${has('artifacts', "owner = 'session:' || sessions.key")} AS "hasArtifacts"`,
    json: ['initialState'],
    bulk: 'initial_state',
  },
  state: {
    table: 'state',
    key: ['owner', 'name'],
    columns: `${SHARED_OWNER}, name, value`,
    json: ['value'],
    bulk: 'value',
  },
  artifact: {
    table: 'artifacts',
    key: ['owner', 'name', 'version'],
    columns: `${SHARED_OWNER}, name, version, mime_type AS "mimeType", size, ${CREATED}, blob`,
  },
  memory: {
    table: 'memories',
    key: ['origin'],
    columns: 'id::text, body AS memory',
    json: ['memory'],
    bulk: 'body',
  },
  agent: {
    table: 'agent_versions',
    key: ['name', 'version'],
    columns: `name, version, definition, ${CREATED}, EXISTS (SELECT FROM agents a
      WHERE (a.tenant, a.name, a.version) = (agent_versions.tenant, agent_versions.name, agent_versions.version)) AS current`,
    json: ['definition'],
    bulk: 'definition',
  },
  provider: { table: 'providers', key: ['name'], columns: 'name, definition', json: ['definition'] },
  secret: { table: 'secrets', key: ['name', 'user_id'], columns: `name, ${USER}, ${UPDATED}` },
  skillFile: { table: 'skill_files', key: ['skill', 'path'], columns: 'skill, path, data', bulk: 'data' },
  document: {
    table: 'documents',
    key: ['collection', 'id'],
    columns: `collection, id, summary, text, ${UPDATED}`,
    json: ['summary', 'text'],
    bulk: 'text',
  },
  schedule: { table: 'schedules', key: ['name'], columns: `name, ${USER}, spec, paused`, json: ['spec'], bulk: 'spec' },
  webhook: { table: 'webhooks', key: ['name'], columns: 'name, origin, events, agents, paused' },
  audit: {
    table: 'audit_entries',
    key: ['id'],
    columns: `id, ${time('created_at', 'time')}, actor_kind AS "actorKind", coalesce(actor_id, user_id) AS "actorId",
      actor_name AS "actorName", action, target, done, details`,
    json: ['details'],
  },
  usage: {
    table: 'usage',
    key: ['user_id', 'day', 'agent', 'model'],
    columns: `${USER}, to_char(day, 'YYYY-MM-DD') AS day, agent, model, calls::float8, input_tokens::float8 AS "inputTokens",
      output_tokens::float8 AS "outputTokens", cache_read_tokens::float8 AS "cacheReadTokens", cost::float8`,
  },
} satisfies Record<string, Source>;

export function ownedByUser(table: 'state' | 'artifacts', userId: string): Filter {
  return [`owner = ANY (${userOwnersIn(table)})`, userId];
}

/** Reads one tenant's rows a page at a time. It holds no connection between pages, however slow the reader is. */
export class ExportRows {
  constructor(
    private readonly db: Database,
    private readonly tenant: string,
  ) {}

  /** A column that is null is left out. */
  async *of<Row = JsonObject>(source: Source, [condition, ...values]: Filter = ['true']): AsyncGenerator<Row> {
    const { table, columns, json = [], bulk = "''" } = source;
    const key = source.key.map((column) => `${table}.${column}`).join();
    const bound = source.key.map((_column, i) => `$${values.length + 2 + i}`).join();
    for (let after: string[] = []; ;) {
      const rows = await this.db.query<Record<string, unknown> & { place: string[]; found: number }>(
        `SELECT ${columns}, ARRAY[${source.key.map((column) => `${column}::text`).join()}] AS place, found FROM (
           SELECT *, sum(octet_length(${bulk})) OVER (ORDER BY ${key}) - octet_length(${bulk}) AS bytes_before,
             count(*) OVER ()::integer AS found
           FROM (SELECT * FROM ${table} WHERE tenant = $1 AND (${condition}) ${after.length > 0 ? `AND (${key}) > (${bound})` : ''}
                 ORDER BY ${key} LIMIT ${PAGE_ROWS}) ${table}) ${table}
         WHERE bytes_before < ${PAGE_BYTES} ORDER BY ${key}`,
        [this.tenant, ...values, ...after],
      );
      for (const { place, found: _found, ...row } of rows) {
        after = place;
        const fields = Object.entries(row).filter(([, value]) => value !== null);
        yield Object.fromEntries(
          fields.map(([name, value]) => [name, json.includes(name) ? JSON.parse(value as string) : value]),
        ) as Row;
      }
      if (rows.length < PAGE_ROWS && rows.length === (rows[0]?.found ?? 0)) return;
    }
  }
}

import { type AgentDefinition, KeelsonError, notFound, type Page, type Pins } from '#core';
import type { AgentVersion } from '#core/api/agents';
import { LRUCache } from 'lru-cache';
import type { Database, Queryable } from './database.ts';
import { numericCursor, type PageRequest, toPage } from './paging.ts';

type Row = Omit<AgentVersion, 'definition'> & { definition: string };

const COLUMNS = 'name, version, extract(epoch FROM created_at)::float8 AS "createdAt"';
const VERSION = {
  name: 'agent_version',
  text: `SELECT version, created_at::text AS stamp FROM agent_versions WHERE tenant = $1 AND name = $2
         AND version = coalesce($3, (SELECT version FROM agents WHERE tenant = $1 AND name = $2))`,
};
const CURRENT = 'agents JOIN agent_versions USING (tenant, name, version)';
/** A page ends with the definition that passes this, since one may hold a whole API document. */
const PAGE_BYTES = 4 * 2 ** 20;
const CACHED_CHARS = 64 * 2 ** 20;

/** A version never changes, so each is parsed once. Callers share it, and only read. */
const parsedVersions = new WeakMap<Database, LRUCache<string, AgentVersion>>();

export class AgentStore {
  constructor(
    private readonly db: Database,
    private readonly tenant: string,
  ) {}

  /** The current version, unless one is named. */
  async find(name: string, version?: number): Promise<AgentVersion | undefined> {
    const { db, tenant } = this;
    const [found] = await db.query<{ version: number; stamp: string }>(VERSION, [tenant, name, version]);
    if (!found) return undefined;
    const wanted = found.version;
    // A new tenant with the id of an erased one counts its versions from 1 again.
    const key = `${tenant}/${name}/${wanted}/${found.stamp}`;
    const known = this.parsed.get(key);
    if (known) return known;
    const [row] = await db.query<Row>(
      `SELECT ${COLUMNS}, definition FROM agent_versions WHERE tenant = $1 AND name = $2 AND version = $3`,
      [tenant, name, wanted],
    );
    if (!row) return undefined;
    const agent = this.parsed.get(key) ?? toVersion(row);
    this.parsed.set(key, agent, { size: row.definition.length });
    return agent;
  }

  /**
   * Returns the version, which is new only if the definition changed. Validation has put our own fields in one order;
   * the order of a schema's properties is the user's, and a model follows it.
   *
   * `checked` has the versions of the other agents that the definition was checked with. If one has since been changed
   * or deleted, that check proves nothing, so nothing is saved or returned.
   */
  save(name: string, definition: AgentDefinition, uses: string[], checked: Pins): Promise<number | undefined> {
    const { tenant } = this;
    const text = JSON.stringify(definition);
    return this.inTurn(async (tx) => {
      const stale = await tx.query(
        `SELECT FROM unnest($2::text[], $3::integer[]) AS checked (name, version)
         WHERE NOT EXISTS (SELECT FROM agents WHERE tenant = $1 AND name = checked.name AND version = checked.version)`,
        [tenant, Object.keys(checked), Object.values(checked)],
      );
      if (stale.length > 0) return undefined;
      const [saved] = await tx.query<{ version: number }>(
        `WITH same AS (SELECT version FROM ${CURRENT} WHERE tenant = $1 AND name = $2 AND definition = $3),
         added AS (
           INSERT INTO agent_versions (tenant, name, version, definition)
           SELECT $1, $2, coalesce(max(version), 0) + 1, $3 FROM agent_versions WHERE tenant = $1 AND name = $2
           HAVING NOT EXISTS (SELECT FROM same)
           RETURNING version),
         published AS (
           INSERT INTO agents (tenant, name, version, uses) SELECT $1, $2, version, $4 FROM added
           ON CONFLICT (tenant, name) DO UPDATE SET version = excluded.version, uses = excluded.uses)
         SELECT version FROM same UNION ALL SELECT version FROM added`,
        [tenant, name, text, uses],
      );
      return saved!.version;
    });
  }

  /** Refuses while another agent names it. */
  delete(name: string): Promise<void> {
    const key = [this.tenant, name];
    return this.inTurn(async (tx) => {
      const users = await tx.query<{ name: string }>(
        `SELECT name FROM agents WHERE tenant = $1 AND $2 = ANY (uses)
           AND EXISTS (SELECT FROM agents WHERE tenant = $1 AND name = $2) ORDER BY name LIMIT 10`,
        key,
      );
      if (users.length > 0) {
        throw new KeelsonError(
          'agent_in_use',
          `The agent "${name}" is part of: ${users.map((user) => user.name).join(', ')}. Change or delete those first.`,
        );
      }
      const deleted = await tx.query('DELETE FROM agents WHERE tenant = $1 AND name = $2 RETURNING name', key);
      if (deleted.length === 0) throw notFound('agent', name);
    });
  }

  /** All, or those that are `among` some names. */
  list({ limit, cursor = '' }: PageRequest, among?: readonly string[]): Promise<Page<AgentVersion>> {
    const source = `${CURRENT} WHERE tenant = $1 AND name > $3 AND ($4::text[] IS NULL OR name = ANY ($4))`;
    return this.page(source, 'name', limit, [cursor, among]);
  }

  /** Newest first. */
  versions(name: string, page: PageRequest): Promise<Page<AgentVersion>> {
    const source = 'agent_versions WHERE tenant = $1 AND name = $3 AND ($4::integer IS NULL OR version < $4)';
    return this.page(source, 'version', page.limit, [name, numericCursor(page, 9)]);
  }

  /** One tenant's saves and deletes happen one after another, in whatever processes. */
  private inTurn<Result>(work: (tx: Queryable) => Promise<Result>): Promise<Result> {
    return this.db.transaction(async (tx) => {
      await tx.query(`SELECT pg_advisory_xact_lock(hashtext('agents'), hashtext($1))`, [this.tenant]);
      return work(tx);
    });
  }

  private get parsed(): LRUCache<string, AgentVersion> {
    const cache = parsedVersions.get(this.db) ?? new LRUCache({ max: 20_000, maxSize: CACHED_CHARS });
    parsedVersions.set(this.db, cache);
    return cache;
  }

  private async page(
    source: string,
    by: 'name' | 'version',
    limit: number,
    values: unknown[],
  ): Promise<Page<AgentVersion>> {
    const order = by === 'name' ? 'ORDER BY name' : 'ORDER BY version DESC';
    const rows = await this.db.query<Row>(
      `SELECT ${COLUMNS},
         CASE WHEN sum(octet_length(definition)) OVER (${order}) - octet_length(definition) < ${PAGE_BYTES}
           THEN definition ELSE '' END AS definition
       FROM ${source} ${order} LIMIT $2`,
      [this.tenant, limit + 1, ...values],
    );
    const fitting = rows.filter((row) => row.definition).length;
    return toPage(rows, Math.min(limit, fitting), (row) => String(row[by]), toVersion);
  }
}

function toVersion(row: Row): AgentVersion {
  return { ...row, definition: JSON.parse(row.definition) as AgentDefinition };
}

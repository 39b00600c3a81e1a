import { Grants, type Page, TenantSettings } from '#core';
import type { NewTenant, SettingsChanges, TenantChanges, TenantRecord } from '#core/api/tenants';
import type { Database } from '../database.ts';
import { type PageRequest, toPage } from '../paging.ts';
import { sharedLookup } from '../identity/shared-lookup.ts';

type Row = Record<'id' | 'grants' | 'budget' | 'limits' | 'settings', string> & { suspended: boolean };

const SELECT = 'SELECT id, grants, budget, limits, settings, suspended FROM tenants';
const JSON_COLUMNS = ['grants', 'budget', 'limits', 'settings'] as const;

/** In one statement, so that a change to one field cannot undo another's. */
const CHANGE = `UPDATE tenants SET suspended = coalesce($2, suspended), ${JSON_COLUMNS.map(
  (column, i) => `${column} = jsonb_strip_nulls(${column}::jsonb || $${i + 3}::jsonb)::text`,
).join(', ')} WHERE id = $1`;

/** The tenants themselves. Nothing that handles a tenant's request may import this. */
export class TenantDirectory {
  private readonly rowOf = sharedLookup(async (ids) => {
    const rows = new Map(
      (await this.db.query<Row>(`${SELECT} WHERE id = ANY ($1)`, [ids])).map((row) => [row.id, row]),
    );
    return ids.map((id) => rows.get(id));
  });

  constructor(private readonly db: Database) {}

  /** Returns false if the id is taken. */
  async create({ id, grants, budget, limits }: NewTenant, key: { id: string; hash: string }): Promise<boolean> {
    const rows = await this.db.query(
      `WITH made AS (INSERT INTO tenants (id, grants, budget, limits) VALUES ($1, $4, $5, $6) ON CONFLICT DO NOTHING RETURNING id)
       INSERT INTO api_keys (tenant, id, hash) SELECT id, $2, $3 FROM made RETURNING id`,
      [id, key.id, key.hash, ...[grants, budget, limits].map((value) => JSON.stringify(value))],
    );
    return rows.length > 0;
  }

  async find(id: string): Promise<TenantRecord | undefined> {
    const row = await this.rowOf(id);
    return row && toRecord(row);
  }

  async change(id: string, changes: TenantChanges & { settings?: SettingsChanges }): Promise<void> {
    const merged = JSON_COLUMNS.map((column) => JSON.stringify(changes[column] ?? {}));
    await this.db.query(CHANGE, [id, changes.suspended, ...merged]);
  }

  async list({ limit, cursor = '' }: PageRequest): Promise<Page<TenantRecord>> {
    const rows = await this.db.query<Row>(`${SELECT} WHERE id > $1 ORDER BY id LIMIT $2`, [cursor, limit + 1]);
    return toPage(rows, limit, (row) => row.id, toRecord);
  }
}

function toRecord({ id, grants, budget, limits, settings, suspended }: Row): TenantRecord {
  return {
    id,
    grants: Grants.parse(JSON.parse(grants)),
    budget: JSON.parse(budget) as TenantRecord['budget'],
    limits: JSON.parse(limits) as TenantRecord['limits'],
    suspended,
    settings: TenantSettings.parse(JSON.parse(settings)),
  };
}

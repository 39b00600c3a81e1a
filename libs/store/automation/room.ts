import { KeelsonError } from '#core';
import type { Queryable } from '../database.ts';

/** Refuses a new name in a full table. Until the transaction ends, the tenant's other callers wait here. */
export async function assertRoom(
  tx: Queryable,
  table: 'schedules' | 'webhooks',
  { tenant, name }: { tenant: string; name: string },
  max: number,
): Promise<void> {
  await tx.query('SELECT pg_advisory_xact_lock(hashtextextended($1, 0))', [`${table}/${tenant}`]);
  const full = await tx.query(
    `SELECT FROM ${table} WHERE tenant = $1 HAVING count(*) >= $3 AND count(*) FILTER (WHERE name = $2) = 0`,
    [tenant, name, max],
  );
  if (full.length > 0) throw new KeelsonError('limit_reached', `A tenant may have ${max} ${table}. Delete one first.`);
}

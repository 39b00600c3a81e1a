import { KeelsonError } from '#core';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import type pg from 'pg';

const NOTIFICATION_MS = 2000;

/** Postgres tells a client the id of its process. A pooler, which has no one process to name, makes an id up. */
export async function isPooled(client: pg.ClientBase): Promise<boolean> {
  const { rows } = await client.query<{ pid: number }>('SELECT pg_backend_pid() AS pid');
  return rows[0]?.pid !== (client as { processID?: number }).processID;
}

/** In transaction mode a pooler accepts LISTEN and then delivers nothing, so only a trial tells. */
export async function assertDelivers(listener: pg.Client, sender: pg.Client): Promise<void> {
  const channel = `"${randomUUID()}"`;
  await listener.query(`LISTEN ${channel}`);
  const heard = once(listener, 'notification', { signal: AbortSignal.timeout(NOTIFICATION_MS) }).then(
    () => true,
    () => false,
  );
  await sender.query(`NOTIFY ${channel}`);
  if (await heard) return;
  throw new KeelsonError(
    'direct_url_required',
    'Postgres is behind a pooler that does not deliver notifications, such as PgBouncer in transaction mode. Set [database] direct_url to the address of Postgres itself.',
  );
}

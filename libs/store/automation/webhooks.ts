import { KeelsonError, notFound, type Page } from '#core';
import type { Delivery, SavedWebhook, Webhook, WebhookSpec } from '#core/api/webhooks';
import type { Cipher } from '#platform/cipher';
import type { Database, Queryable } from '../database.ts';
import { numericCursor, type PageRequest, toPage } from '../paging.ts';
import { assertRoom } from './room.ts';

/** The trigger `webhooks_wake` writes entries of this kind. Their id is the webhook's. */
export const WEBHOOK_KIND = 'webhook';

export interface SigningSecrets {
  secret: string;
  /** It signs as well, until a time in unix seconds. */
  previous?: { secret: string; until: number };
}

export type Endpoint = Webhook & SigningSecrets & Record<'id' | 'url' | 'sealedUrl', string>;

/** `seq` is the event's. */
export type LoggedDelivery = Omit<Delivery, 'id'> & { seq: number };

type Row = Omit<Webhook, 'agents'> & { agents: string[] | null };

const COLUMNS = `name, origin, events, agents, paused,
  extract(epoch FROM created_at)::float8 AS "createdAt", extract(epoch FROM updated_at)::float8 AS "updatedAt"`;
const NAMED = 'tenant = $1 AND name = $2';

/** One tenant's webhooks, and the logs of their deliveries. */
export class WebhookStore {
  constructor(
    private readonly db: Database,
    private readonly tenant: string,
    private readonly cipher: Cipher,
  ) {}

  /** Only a new one takes `secret`. What is pending for an old one is tried at once, since this may be its cure. */
  async put(name: string, spec: WebhookSpec, secret: string, max: number): Promise<SavedWebhook> {
    const { tenant } = this;
    const newId = crypto.randomUUID();
    const rows = await this.db.transaction(async (tx) => {
      await assertRoom(tx, 'webhooks', { tenant, name }, max);
      const address = await this.addressOf(tx, name, spec.url);
      return tx.query<Row & { id: string }>(
        `INSERT INTO webhooks (tenant, name, id, sealed, origin, sealed_url, events, agents, paused)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
         ON CONFLICT (tenant, name) DO UPDATE
         SET origin = $5, sealed_url = $6, events = $7, agents = $8, paused = $9, updated_at = now()
         RETURNING id, ${COLUMNS}`,
        [tenant, name, newId, this.seal(name, { secret }), ...address, spec.events, spec.agents, spec.paused],
      );
    });
    const { id, ...row } = rows[0]!;
    if (id === newId) return { ...toWebhook(row), secret };
    await this.hasten(id);
    return toWebhook(row);
  }

  async get(name: string): Promise<Webhook> {
    const [row] = await this.db.query<Row>(`SELECT ${COLUMNS} FROM webhooks WHERE ${NAMED}`, [this.tenant, name]);
    if (!row) throw notFound('webhook', name);
    return toWebhook(row);
  }

  async list({ limit, cursor = '' }: PageRequest): Promise<Page<Webhook>> {
    const text = `SELECT ${COLUMNS} FROM webhooks WHERE tenant = $1 AND name > $2 ORDER BY name LIMIT $3`;
    const rows = await this.db.query<Row>(text, [this.tenant, cursor, limit + 1]);
    return toPage(rows, limit, (row) => row.name, toWebhook);
  }

  async delete(name: string): Promise<void> {
    const text = `DELETE FROM webhooks WHERE ${NAMED} RETURNING id`;
    const [row] = await this.db.query<{ id: string }>(text, [this.tenant, name]);
    if (!row) throw notFound('webhook', name);
    await this.hasten(row.id);
  }

  async endpoint(id: string): Promise<Endpoint | undefined> {
    const text = `SELECT sealed, sealed_url AS "sealedUrl", ${COLUMNS} FROM webhooks WHERE tenant = $1 AND id = $2`;
    const statement = { name: 'find_webhook', text };
    const [row] = await this.db.query<Row & Record<'sealed' | 'sealedUrl', string>>(statement, [this.tenant, id]);
    if (!row) return undefined;
    const { name, sealed, sealedUrl } = row;
    const url = this.cipher.open(sealedUrl, this.contextOf(name, 'url'));
    return { id, url, sealedUrl, ...toWebhook(row), ...this.open(name, sealed) };
  }

  /** Unless it has been put again since. */
  async pause({ id, sealedUrl }: Endpoint): Promise<void> {
    const text =
      'UPDATE webhooks SET paused = true, updated_at = now() WHERE tenant = $1 AND id = $2 AND sealed_url = $3';
    await this.db.query(text, [this.tenant, id, sealedUrl]);
  }

  rotate(name: string, secret: string, until: number): Promise<void> {
    const key = [this.tenant, name];
    return this.db.transaction(async (tx) => {
      const [row] = await tx.query<{ sealed: string }>(`SELECT sealed FROM webhooks WHERE ${NAMED} FOR UPDATE`, key);
      if (!row) throw notFound('webhook', name);
      const sealed = this.seal(name, { secret, previous: { secret: this.open(name, row.sealed).secret, until } });
      await tx.query(`UPDATE webhooks SET sealed = $3, updated_at = now() WHERE ${NAMED}`, [...key, sealed]);
    });
  }

  /** Each attempt pushes out the one that is `kept` places before it. */
  async log(id: string, delivery: LoggedDelivery, kept: number): Promise<void> {
    const text = `
      WITH owner AS (UPDATE webhooks SET logged = logged + 1 WHERE tenant = $1 AND id = $2 RETURNING name, logged),
      oldest AS (DELETE FROM webhook_deliveries USING owner WHERE tenant = $1 AND webhook = name AND position <= logged - $4)
      INSERT INTO webhook_deliveries SELECT $1, name, logged, $3 FROM owner`;
    await this.db.query(text, [this.tenant, id, JSON.stringify(delivery), kept]);
  }

  /** Newest first. */
  async deliveries(name: string, page: PageRequest): Promise<Page<Delivery>> {
    await this.get(name);
    const rows = await this.db.query<{ position: string; body: string }>(
      `SELECT position, body FROM webhook_deliveries
       WHERE tenant = $1 AND webhook = $2 AND ($3::bigint IS NULL OR position < $3) ORDER BY position DESC LIMIT $4`,
      [this.tenant, name, numericCursor(page), page.limit + 1],
    );
    return toPage(
      rows,
      page.limit,
      (row) => row.position,
      ({ position, body }) => {
        const { seq: _seq, ...delivery } = JSON.parse(body) as LoggedDelivery;
        return { id: position, ...delivery };
      },
    );
  }

  /** Owes a delivery's message anew, in an entry whose id is the webhook's, "/" and the event's `seq`. */
  async resend(name: string, deliveryId: string): Promise<void> {
    const [row] = await this.db.query<{ id: string; body: string }>(
      `SELECT id, body FROM webhooks JOIN webhook_deliveries USING (tenant)
       WHERE ${NAMED} AND webhook = name AND position::text = $3`,
      [this.tenant, name, deliveryId],
    );
    if (!row) throw notFound('delivery', deliveryId);
    const { invocationId, seq } = JSON.parse(row.body) as LoggedDelivery;
    const owed = await this.db.query(
      `INSERT INTO outbox (tenant, run_id, kind, id, cursor)
       SELECT tenant, id, $3, $4, $5 FROM runs WHERE tenant = $1 AND id = $2 FOR KEY SHARE
       ON CONFLICT (tenant, run_id, kind, id) DO UPDATE SET cursor = $5, attempts = 0, changes = outbox.changes + 1,
         due_at = CASE WHEN outbox.token IS NULL THEN now() ELSE outbox.due_at END
       RETURNING id`,
      [this.tenant, invocationId, WEBHOOK_KIND, `${row.id}/${seq}`, seq - 1],
    );
    if (owed.length === 0) throw notFound('run', invocationId);
  }

  /** Its origin and its sealed URL. Without `url`, those that it has: no client can read one in order to send it back. */
  private async addressOf(tx: Queryable, name: string, url: string | undefined): Promise<string[]> {
    if (url) return [new URL(url).origin, this.cipher.seal(url, this.contextOf(name, 'url'))];
    const text = `SELECT ARRAY[origin, sealed_url] AS address FROM webhooks WHERE ${NAMED} FOR NO KEY UPDATE`;
    const [row] = await tx.query<{ address: string[] }>(text, [this.tenant, name]);
    if (!row) throw new KeelsonError('invalid_request', 'url: Required for a new webhook.');
    return row.address;
  }

  /** Ends the back-offs of its entries. Rows that a commit holds are left, so that neither waits for the other. */
  private async hasten(id: string): Promise<void> {
    await this.db.query(
      `UPDATE outbox SET due_at = now() WHERE ctid = ANY (ARRAY(
         SELECT ctid FROM outbox WHERE tenant = $1 AND kind = $2 AND starts_with(id, $3) AND due_at > now() AND token IS NULL
         FOR UPDATE SKIP LOCKED))`,
      [this.tenant, WEBHOOK_KIND, id],
    );
  }

  private seal(name: string, secrets: SigningSecrets): string {
    return this.cipher.seal(JSON.stringify(secrets), this.contextOf(name, 'secrets'));
  }

  private open(name: string, sealed: string): SigningSecrets {
    return JSON.parse(this.cipher.open(sealed, this.contextOf(name, 'secrets'))) as SigningSecrets;
  }

  private contextOf(name: string, part: 'url' | 'secrets'): string {
    return JSON.stringify(['webhooks', this.tenant, name, part]);
  }
}

function toWebhook({ name, origin, events, agents, paused, createdAt, updatedAt }: Row): Webhook {
  return { name, origin, events, agents: agents ?? undefined, paused, createdAt, updatedAt };
}

import type { z } from 'zod';
import type { PageQuery } from '#core/api/paging';
import type { Delivery, NewWebhook, SavedWebhook, SecretRotation, Webhook, WebhookSecret } from '#core/api/webhooks';
import { type Connection, type Listing, path, type RequestOptions } from '../connection.ts';

/** Signed requests for runs that finish or wait. */
export class Webhooks {
  constructor(private readonly connection: Connection) {}

  /** The reply has `secret` only if this created the webhook. So it is not sent again when a reply is lost. */
  put(name: string, webhook: NewWebhook, options?: RequestOptions): Promise<SavedWebhook> {
    return this.connection.put(path`/webhooks/${name}`, webhook, { ...options, isRepeatable: false });
  }

  get(name: string, options?: RequestOptions): Promise<Webhook> {
    return this.connection.get(path`/webhooks/${name}`, options);
  }

  list(query?: z.input<typeof PageQuery>, options?: RequestOptions): Listing<Webhook> {
    return this.connection.list('/webhooks', query, options);
  }

  async delete(name: string, options?: RequestOptions): Promise<void> {
    await this.connection.delete(path`/webhooks/${name}`, options);
  }

  rotate(name: string, rotation: SecretRotation = {}, options?: RequestOptions): Promise<WebhookSecret> {
    return this.connection.post(path`/webhooks/${name}/rotate`, rotation, options);
  }

  /** The latest attempts, newest first. */
  deliveries(name: string, query?: z.input<typeof PageQuery>, options?: RequestOptions): Listing<Delivery> {
    return this.connection.list(path`/webhooks/${name}/deliveries`, query, options);
  }

  /** Queues a delivery's message again. The attempt appears in `deliveries`. */
  async resend(name: string, deliveryId: string, options?: RequestOptions): Promise<void> {
    await this.connection.post(path`/webhooks/${name}/deliveries/${deliveryId}/resend`, {}, options);
  }
}

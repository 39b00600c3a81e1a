import { KeelsonError, type Page, unixTime } from '#core';
import type { Delivery, SavedWebhook, Webhook, WebhookSecret, WebhookSpec } from '#core/api/webhooks';
import type { AutomationConfig } from '#platform/config/automation-config';
import type { Egress, EgressPools } from '#platform/egress';
import { denialOf, type Notice } from '#runtime/outbox';
import type { Runs } from '#runtime/runs';
import type { Owed } from '#store/outbox';
import type { PageRequest } from '#store/paging';
import type { Store } from '#store/store';
import { hash } from 'node:crypto';
import type { Tenants } from '../tenants/tenants.ts';
import { bodyOf } from './webhook-message.ts';
import { newSecret, signedHeaders } from './webhook-signature.ts';

interface WebhookServices {
  config: AutomationConfig;
  egress: EgressPools;
  runtime: { runs: Runs };
  store: Store;
  tenants: Tenants;
}

const GONE = 410;

/** Tenants' webhooks, and the courier that turns their entries in the outbox into signed requests. */
export class Webhooks {
  constructor(private readonly services: WebhookServices) {}

  /** An address that is not allowed is refused now, while there is somebody to tell. */
  async put(tenant: string, name: string, spec: WebhookSpec): Promise<SavedWebhook> {
    const { store, config } = this.services;
    const denial = spec.paused || !spec.url ? undefined : await denialOf(spec.url, await this.egressOf(tenant));
    if (denial) throw new KeelsonError('egress_denied', denial);
    return store.of(tenant).webhooks.put(name, spec, newSecret(), config.webhooks_per_tenant);
  }

  get(tenant: string, name: string): Promise<Webhook> {
    return this.services.store.of(tenant).webhooks.get(name);
  }

  list(tenant: string, page: PageRequest): Promise<Page<Webhook>> {
    return this.services.store.of(tenant).webhooks.list(page);
  }

  delete(tenant: string, name: string): Promise<void> {
    return this.services.store.of(tenant).webhooks.delete(name);
  }

  async rotateSecret(tenant: string, name: string, graceSeconds: number): Promise<WebhookSecret> {
    const secret = newSecret();
    await this.services.store.of(tenant).webhooks.rotate(name, secret, graceSeconds && unixTime() + graceSeconds);
    return { secret };
  }

  deliveries(tenant: string, name: string, page: PageRequest): Promise<Page<Delivery>> {
    return this.services.store.of(tenant).webhooks.deliveries(name, page);
  }

  async resend(tenant: string, name: string, deliveryId: string): Promise<void> {
    if ((await this.get(tenant, name)).paused)
      throw new KeelsonError('invalid_request', `The webhook "${name}" is paused. Put it with "paused": false first.`);
    await this.services.store.of(tenant).webhooks.resend(name, deliveryId);
  }

  /** The webhook is read for each attempt, so what is pending follows its address, secret and filters as they are now. */
  async *notices({ tenant, runId, id: entryId, cursor }: Owed): AsyncGenerator<Notice> {
    const { store, runtime, config } = this.services;
    const { webhooks } = store.of(tenant);
    const [id, resentSeq] = entryId.split('/') as [string, string?];
    const endpoint = await webhooks.endpoint(id);
    if (!endpoint || endpoint.paused) return;
    const found = await runtime.runs.find(tenant, runId);
    const hasAgent = endpoint.agents?.includes(found.session.appName) ?? true;
    const log = await runtime.runs.log(found);
    for (const event of log) {
      if (event.type !== 'run.finished' && event.type !== 'run.waiting') continue;
      const { seq, type } = event;
      const isWanted = resentSeq ? seq === Number(resentSeq) : hasAgent && endpoint.events.includes(type);
      if (!isWanted || event.runId !== runId || seq <= cursor) continue;
      const messageId = `msg_${hash('sha256', `${id}/${runId}/${seq}`).slice(0, 32)}`;
      const body = bodyOf(event, found.session, log);
      yield {
        seq,
        url: endpoint.url,
        egress: await this.egressOf(tenant),
        headers: { 'content-type': 'application/json', ...signedHeaders(endpoint, messageId, body) },
        body,
        isRefusal: (status) => status === GONE,
        report: async (attempt) => {
          if (attempt.status === GONE) await webhooks.pause(endpoint);
          const delivery = { messageId, event: type, invocationId: runId, seq, ...attempt, time: unixTime() };
          await webhooks.log(id, delivery, config.logged_deliveries);
        },
      };
    }
  }

  private async egressOf(tenant: string): Promise<Egress> {
    return this.services.egress.for(await this.services.tenants.get(tenant));
  }
}

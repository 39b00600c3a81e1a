import { Body, Controller, Delete, Get, Module, Post, Put, Query } from '@nestjs/common';
import type { Page } from '#core';
import {
  Delivery,
  NewWebhook,
  SavedWebhook,
  SecretRotation,
  Webhook,
  WebhookSecret,
  type WebhookSpec,
} from '#core/api/webhooks';
import type { Principal } from '#runtime/access';
import { Webhooks } from '#sdk/automation/webhooks';
import type { z } from 'zod';
import { pageOf, PageQuery } from '#core/api/paging';
import { IdParam, NameParam } from '../http/parameters.ts';
import { API, Caller, Route } from '../http/route.ts';

const WebhookBody = NewWebhook.meta({
  example: { url: 'https://example.com/hooks/keelson', events: ['run.finished'] },
});

@Controller(`${API}/webhooks`)
class WebhooksController {
  constructor(private readonly webhooks: Webhooks) {}

  @Put(':name')
  @Route('key', 'Have a signed request sent when a run finishes or waits', { returns: SavedWebhook })
  put(
    @Caller() { tenant }: Principal,
    @NameParam() name: string,
    @Body({ schema: WebhookBody }) spec: WebhookSpec,
  ): Promise<SavedWebhook> {
    return this.webhooks.put(tenant, name, spec);
  }

  @Get()
  @Route('key', 'List webhooks', { returns: pageOf(Webhook) })
  list(@Caller() { tenant }: Principal, @Query({ schema: PageQuery }) page: PageQuery): Promise<Page<Webhook>> {
    return this.webhooks.list(tenant, page);
  }

  @Get(':name')
  @Route('key', 'Get a webhook, without its secret', { returns: Webhook })
  get(@Caller() { tenant }: Principal, @NameParam() name: string): Promise<Webhook> {
    return this.webhooks.get(tenant, name);
  }

  @Delete(':name')
  @Route('key', 'Delete a webhook, with its log and what it is still owed')
  async delete(@Caller() { tenant }: Principal, @NameParam() name: string): Promise<object> {
    await this.webhooks.delete(tenant, name);
    return {};
  }

  @Post(':name/rotate')
  @Route('key', "Replace a webhook's secret; the new one is shown once", { returns: WebhookSecret })
  rotate(
    @Caller() { tenant }: Principal,
    @NameParam() name: string,
    @Body({ schema: SecretRotation }) { graceSeconds }: z.output<typeof SecretRotation>,
  ): Promise<WebhookSecret> {
    return this.webhooks.rotateSecret(tenant, name, graceSeconds);
  }

  @Get(':name/deliveries')
  @Route('key', "List a webhook's latest attempts, newest first", { returns: pageOf(Delivery) })
  deliveries(
    @Caller() { tenant }: Principal,
    @NameParam() name: string,
    @Query({ schema: PageQuery }) page: PageQuery,
  ): Promise<Page<Delivery>> {
    return this.webhooks.deliveries(tenant, name, page);
  }

  @Post(':name/deliveries/:id/resend')
  @Route('key', "Send a delivery's message again, under the same webhook-id")
  async resend(@Caller() { tenant }: Principal, @NameParam() name: string, @IdParam() id: string): Promise<object> {
    await this.webhooks.resend(tenant, name, id);
    return {};
  }
}

@Module({ controllers: [WebhooksController] })
export class WebhooksModule {}

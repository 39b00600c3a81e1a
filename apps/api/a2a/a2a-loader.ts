import { Inject, Injectable } from '@nestjs/common';
import type { Config } from '#platform/config/config';
import { EgressPools } from '#platform/egress';
import type { A2aServer } from '#sdk/a2a/server';
import { PUSH_KIND } from '#sdk/a2a/services';
import { Catalog } from '#sdk/agents/catalog';
import { Links } from '#sdk/identity/links';
import { Runtime, Store } from '#sdk/service-parts';
import { Tenants } from '#sdk/tenants/tenants';
import { CONFIG } from '../../process/service.module.ts';
import { ErrorReplies } from '../http/error-reply.ts';

/** Loads the A2A server when a request or a push notification first needs it. */
@Injectable()
export class A2aLoader {
  readonly load: () => Promise<A2aServer>;

  constructor(
    catalog: Catalog,
    egress: EgressPools,
    links: Links,
    { outbox, pauses, runner, runs, sessions }: Runtime,
    store: Store,
    tenants: Tenants,
    errors: ErrorReplies,
    @Inject(CONFIG) { limits }: Config,
  ) {
    const services = {
      catalog,
      egress,
      links,
      pauses,
      runner,
      runs,
      sessions,
      store,
      tenants,
      maxBytes: limits.request_bytes,
    };
    let server: Promise<A2aServer> | undefined;
    const load = (): Promise<A2aServer> =>
      (server ??= import('#sdk/a2a/server').then(
        (loaded) => new loaded.A2aServer(services, (error) => errors.of(error)),
      ));
    this.load = load;
    outbox.serve(PUSH_KIND, async function* (entry) {
      yield* (await load()).notices(entry);
    });
  }
}

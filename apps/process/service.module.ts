import { type DynamicModule, Module } from '@nestjs/common';
import { Cipher } from '#platform/cipher';
import { EgressPools } from '#platform/egress';
import { Agents } from '#sdk/agents/agents';
import { Catalog } from '#sdk/agents/catalog';
import { ContextAssembly } from '#sdk/context/assembly';
import { Credentials } from '#sdk/identity/credentials';
import { Audit } from '#sdk/identity/audit';
import { CredentialWatch } from '#sdk/identity/credential-watch';
import { Keys } from '#sdk/identity/keys';
import { PageOrigins } from '#sdk/identity/page-origins';
import { MemoryService } from '#sdk/context/memory';
import { ModelAssembly } from '#sdk/models/assembly';
import { Schedules } from '#sdk/automation/schedules';
import type { Service } from '#sdk/service';
import {
  Bus,
  Outbox,
  Pauses,
  Runner,
  Runs,
  Runtime,
  Sessions,
  Store,
  TaskProcessor,
  TaskQueue,
  Tasks,
} from '#sdk/service-parts';
import { Tenants } from '#sdk/tenants/tenants';
import { Exports } from '#sdk/upkeep/exports';
import { Upkeep } from '#sdk/upkeep/upkeep';
import { UsageReports } from '#sdk/tenants/usage-reports';
import { Webhooks } from '#sdk/automation/webhooks';
import { Readiness } from './readiness.ts';

export const CONFIG = Symbol('Config');
export const LOGGER = Symbol('Logger');

/** Offers the service's parts for injection, each under its class. */
@Module({})
export class ServiceModule {
  static of(service: Service, readiness: Readiness): DynamicModule {
    const { runtime } = service;
    const providers = [
      { provide: CONFIG, useValue: service.config },
      { provide: LOGGER, useValue: service.logger },
      { provide: Agents, useValue: service.agents },
      { provide: Audit, useValue: service.audit },
      { provide: Bus, useValue: service.bus },
      { provide: Catalog, useValue: service.catalog },
      { provide: Cipher, useValue: service.cipher },
      { provide: ContextAssembly, useValue: service.context },
      { provide: Credentials, useValue: service.credentials },
      { provide: CredentialWatch, useValue: service.credentialWatch },
      { provide: EgressPools, useValue: service.egress },
      { provide: Keys, useValue: service.keys },
      { provide: MemoryService, useValue: service.memory },
      { provide: ModelAssembly, useValue: service.models },
      { provide: Outbox, useValue: runtime.outbox },
      { provide: PageOrigins, useValue: service.origins },
      { provide: Pauses, useValue: runtime.pauses },
      { provide: Readiness, useValue: readiness },
      { provide: Runner, useValue: runtime.runner },
      { provide: Runs, useValue: runtime.runs },
      { provide: Runtime, useValue: runtime },
      { provide: Schedules, useValue: service.automation.schedules },
      { provide: Sessions, useValue: runtime.sessions },
      { provide: Store, useValue: service.store },
      { provide: TaskProcessor, useValue: runtime.processor },
      { provide: TaskQueue, useValue: service.queue },
      { provide: Tasks, useValue: runtime.tasks },
      { provide: Tenants, useValue: service.tenants },
      { provide: Exports, useValue: service.exports },
      { provide: Upkeep, useValue: service.upkeep },
      { provide: Webhooks, useValue: service.automation.webhooks },
      { provide: UsageReports, useValue: service.usage },
    ];
    return { module: ServiceModule, global: true, providers, exports: providers };
  }
}

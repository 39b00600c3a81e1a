import { type DynamicModule, Module } from '@nestjs/common';
import type { Service } from '#sdk/service';
import type { Readiness } from './readiness.ts';

export const CONFIG = Symbol('Config');
export const LOGGER = Symbol('Logger');

/** Offers the service's parts for injection, each under its class. */
@Module({})
export class ServiceModule {
  static of(
    { config, logger, probes: _probes, close: _close, ...parts }: Service,
    readiness: Readiness,
  ): DynamicModule {
    const { events, forks, pauses, processor, removal, runner, runs, sessions, tasks } = parts.runtime;
    const ofRuntime = [events, forks, pauses, processor, removal, runner, runs, sessions, tasks];
    const instances = [...Object.values(parts), ...ofRuntime, readiness];
    const providers = [
      { provide: CONFIG, useValue: config },
      { provide: LOGGER, useValue: logger },
      ...instances.map((instance) => ({ provide: instance.constructor, useValue: instance })),
    ];
    return { module: ServiceModule, global: true, providers, exports: providers };
  }
}

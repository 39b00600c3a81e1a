import type { z } from 'zod';
import type { AgentDefinition } from '#core';
import type { AgentCheck, AgentSummary, AgentVersion, SavedAgent } from '#core/api/agents';
import type { PageQuery } from '#core/api/paging';
import { type Connection, type Listing, path, type RequestOptions } from '../connection.ts';

/** A tenant's own agents. `list` and `get` also give the shared ones that it is granted, without their definitions. */
export class Agents<Summary = AgentSummary> {
  constructor(
    private readonly connection: Connection,
    private readonly root = '/agents',
  ) {}

  /** The version is new only if the definition changed. */
  save(name: string, definition: AgentDefinition, options?: RequestOptions): Promise<SavedAgent> {
    return this.connection.put(this.root + path`/${name}`, definition, options);
  }

  /** What `save` would do. A draft's faults are in the reply, and are not thrown. */
  check(name: string, draft: unknown, options?: RequestOptions): Promise<AgentCheck> {
    return this.connection.put(this.root + path`/${name}`, draft, { ...options, query: { dryRun: true } });
  }

  list(query?: z.input<typeof PageQuery>, options?: RequestOptions): Listing<Summary> {
    return this.connection.list(this.root, query, options);
  }

  get(name: string, options?: RequestOptions): Promise<Summary> {
    return this.connection.get(this.root + path`/${name}`, options);
  }

  /** Newest first. */
  versions(name: string, query?: z.input<typeof PageQuery>, options?: RequestOptions): Listing<AgentVersion> {
    return this.connection.list(this.root + path`/${name}/versions`, query, options);
  }

  version(name: string, version: number, options?: RequestOptions): Promise<AgentVersion> {
    return this.connection.get(this.root + path`/${name}/versions/${String(version)}`, options);
  }

  delete(name: string, options?: RequestOptions): Promise<void> {
    return this.connection.delete(this.root + path`/${name}`, options);
  }
}

import type { z } from 'zod';
import type { PageQuery } from '#core/api/paging';
import type { OpenPause } from '#core/api/runs';
import type { Connection, Listing, RequestOptions } from '../connection.ts';

export class Pauses {
  constructor(private readonly connection: Connection) {}

  /** The open pauses that this credential may answer, oldest first. `runs.resume` answers them. */
  list(query?: z.input<typeof PageQuery>, options?: RequestOptions): Listing<OpenPause> {
    return this.connection.list('/pauses', query, options);
  }
}

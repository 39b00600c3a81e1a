import type { z } from 'zod';
import type { PageQuery } from '#core/api/paging';
import type { Task } from '#core/api/sessions';
import { type Connection, type Listing, path, type RequestOptions } from '../connection.ts';

/** A session's worker and background tasks. */
export class Tasks {
  constructor(private readonly connection: Connection) {}

  list(sessionId: string, query?: z.input<typeof PageQuery>, options?: RequestOptions): Listing<Task> {
    return this.connection.list(path`/sessions/${sessionId}/tasks`, query, options);
  }

  get(sessionId: string, id: string, options?: RequestOptions): Promise<Task> {
    return this.connection.get(path`/sessions/${sessionId}/tasks/${id}`, options);
  }

  cancel(sessionId: string, id: string, options?: RequestOptions): Promise<Task> {
    const route = path`/sessions/${sessionId}/tasks/${id}/cancel`;
    return this.connection.post(route, {}, { ...options, isRepeatable: true });
  }
}

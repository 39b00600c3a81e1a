import type { z } from 'zod';
import type {
  AddedMemories,
  FoundMemories,
  MemoryEntryShape,
  MemoryQuery,
  MemoryScope,
  MemorySearch,
} from '#core/api/memory';
import type { Deleted } from '#core/api/shapes';
import { type Connection, type Listing, path, type RequestOptions } from '../connection.ts';

/** What is remembered of users across their sessions. */
export class Memory {
  constructor(private readonly connection: Connection) {}

  addSession(sessionId: string, options?: RequestOptions): Promise<z.output<typeof AddedMemories>> {
    return this.connection.post(path`/sessions/${sessionId}/memory`, {}, options);
  }

  /** The best match first. */
  search(query: z.input<typeof MemorySearch>, options?: RequestOptions): Promise<z.output<typeof FoundMemories>> {
    return this.connection.get('/memory', { ...options, query });
  }

  /** Newest first. */
  list(query?: z.input<typeof MemoryQuery>, options?: RequestOptions): Listing<z.output<typeof MemoryEntryShape>> {
    return this.connection.list('/memory/entries', query, options);
  }

  delete(entryId: string, options?: RequestOptions): Promise<Deleted> {
    return this.connection.delete(path`/memory/entries/${entryId}`, options);
  }

  /** All of one user's. */
  clear(scope: z.input<typeof MemoryScope>, options?: RequestOptions): Promise<Deleted> {
    return this.connection.delete('/memory', { ...options, query: scope });
  }
}

import type { z } from 'zod';
import type { CollectionShape, DocumentShape, DocumentWithText, FoundPassages, NewDocument } from '#core/api/knowledge';
import type { PageQuery, SearchQuery } from '#core/api/paging';
import type { Deleted } from '#core/api/shapes';
import { type Connection, type Listing, path, type RequestOptions } from '../connection.ts';

type Document = z.output<typeof DocumentShape>;

/** Collections of documents that agents search. */
export class Knowledge {
  constructor(private readonly connection: Connection) {}

  collections(query?: z.input<typeof PageQuery>, options?: RequestOptions): Listing<z.output<typeof CollectionShape>> {
    return this.connection.list('/knowledge', query, options);
  }

  deleteCollection(collection: string, options?: RequestOptions): Promise<Deleted> {
    return this.connection.delete(path`/knowledge/${collection}`, options);
  }

  /** The best passage first. */
  search(collection: string, query: SearchQuery, options?: RequestOptions): Promise<z.output<typeof FoundPassages>> {
    return this.connection.get(path`/knowledge/${collection}/search`, { ...options, query });
  }

  list(collection: string, query?: z.input<typeof PageQuery>, options?: RequestOptions): Listing<Document> {
    return this.connection.list(path`/knowledge/${collection}/documents`, query, options);
  }

  put(collection: string, id: string, document: NewDocument, options?: RequestOptions): Promise<Document> {
    return this.connection.put(path`/knowledge/${collection}/documents/${id}`, document, options);
  }

  get(collection: string, id: string, options?: RequestOptions): Promise<z.output<typeof DocumentWithText>> {
    return this.connection.get(path`/knowledge/${collection}/documents/${id}`, options);
  }

  delete(collection: string, id: string, options?: RequestOptions): Promise<Deleted> {
    return this.connection.delete(path`/knowledge/${collection}/documents/${id}`, options);
  }
}

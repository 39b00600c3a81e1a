import { hash } from 'node:crypto';
import { hasCode, KeelsonError, notFound, type Page, type Passage } from '#core';
import { MAX_DOCUMENT_CHARS as MAX_CHARS, type NewDocument } from '#core/api/knowledge';
import { runOffThread } from '#platform/off-thread';
import type { Principal } from '#runtime/access';
import type { CollectionSummary, DocumentSummary } from '#store/knowledge';
import type { PageRequest } from '#store/paging';
import type { Store } from '#store/store';
import type splitDocument from '#tools/knowledge/splitter';

export type { CollectionSummary, DocumentSummary };

const SPLIT_MS = 10_000;

/** Knowledge collections, as clients reach them. */
export class KnowledgeService {
  constructor(private readonly store: Store) {}

  /** Sending a document again unchanged writes nothing, so a whole folder can be sent every night. */
  async put({ tenant }: Principal, collection: string, id: string, document: NewDocument): Promise<DocumentSummary> {
    if (document.text.length > MAX_CHARS) {
      throw new KeelsonError('too_large', `text: It is over ${MAX_CHARS} characters. Send it as several documents.`);
    }
    const { knowledge } = this.store.of(tenant);
    const digest = hash('sha256', JSON.stringify(document), 'base64url');
    const stored = await knowledge.unchanged(collection, id, digest);
    if (stored) return stored;
    const { format, sections, title = id } = await split(tenant, document);
    return knowledge.put(collection, id, { title, ...document, format, sections, digest });
  }

  async get({ tenant }: Principal, collection: string, id: string): Promise<DocumentSummary & { text: string }> {
    const document = await this.store.of(tenant).knowledge.find(collection, id);
    if (!document) throw notFound('document', id);
    return document;
  }

  /** Without `id`, the whole collection. */
  async delete({ tenant }: Principal, collection: string, id?: string): Promise<{ deleted: number }> {
    const deleted = await this.store.of(tenant).knowledge.delete(collection, id);
    if (deleted === 0) throw id === undefined ? notFound('collection', collection) : notFound('document', id);
    return { deleted };
  }

  collections({ tenant }: Principal, page: PageRequest): Promise<Page<CollectionSummary>> {
    return this.store.of(tenant).knowledge.collections(page);
  }

  documents({ tenant }: Principal, collection: string, page: PageRequest): Promise<Page<DocumentSummary>> {
    return this.store.of(tenant).knowledge.documents(collection, page);
  }

  search({ tenant }: Principal, collection: string, query: string, limit?: number): Promise<Passage[]> {
    return this.store.of(tenant).knowledge.search(collection, query, limit);
  }
}

async function split(tenantId: string, { text, format }: NewDocument): ReturnType<typeof splitDocument> {
  try {
    const options = { tenantId, timeoutMs: SPLIT_MS };
    return await runOffThread<typeof splitDocument>('#tools/knowledge/splitter', { text, format }, options);
  } catch (error) {
    if (!hasCode(error, 'timeout') && !hasCode(error, 'out_of_memory')) throw error;
    throw new KeelsonError('too_large', 'text: It is too complex to parse. Send it in parts, or with format "text".');
  }
}

import { Body, Controller, Delete, Get, Module, Put, Query } from '@nestjs/common';
import type { Page, Passage } from '#core';
import { CollectionShape, DocumentShape, DocumentWithText, FoundPassages, NewDocument } from '#core/api/knowledge';
import { pageOf, PageQuery, SearchQuery } from '#core/api/paging';
import { Deleted } from '#core/api/shapes';
import type { Principal } from '#runtime/access';
import { type CollectionSummary, type DocumentSummary, KnowledgeService } from '#sdk/context/knowledge';
import { IdParam, NameParam } from '../http/parameters.ts';
import { API, Caller, Route } from '../http/route.ts';

@Controller(`${API}/knowledge`)
class KnowledgeController {
  constructor(private readonly knowledge: KnowledgeService) {}

  @Get()
  @Route('key', 'List knowledge collections', { returns: pageOf(CollectionShape) })
  collections(
    @Caller() caller: Principal,
    @Query({ schema: PageQuery }) page: PageQuery,
  ): Promise<Page<CollectionSummary>> {
    return this.knowledge.collections(caller, page);
  }

  @Delete(':collection')
  @Route('key', 'Delete all the documents of a collection', { returns: Deleted })
  deleteCollection(@Caller() caller: Principal, @NameParam('collection') collection: string): Promise<Deleted> {
    return this.knowledge.delete(caller, collection);
  }

  @Get(':collection/search')
  @Route('key', 'Search a collection, best passage first', { returns: FoundPassages })
  async search(
    @Caller() caller: Principal,
    @NameParam('collection') collection: string,
    @Query({ schema: SearchQuery }) { query, limit }: SearchQuery,
  ): Promise<{ passages: Passage[] }> {
    return { passages: await this.knowledge.search(caller, collection, query, limit) };
  }

  @Get(':collection/documents')
  @Route('key', 'List the documents of a collection', { returns: pageOf(DocumentShape) })
  documents(
    @Caller() caller: Principal,
    @NameParam('collection') collection: string,
    @Query({ schema: PageQuery }) page: PageQuery,
  ): Promise<Page<DocumentSummary>> {
    return this.knowledge.documents(caller, collection, page);
  }

  @Put(':collection/documents/:id')
  @Route('key', 'Add or replace a document', { returns: DocumentShape })
  put(
    @Caller() caller: Principal,
    @NameParam('collection') collection: string,
    @IdParam() id: string,
    @Body({ schema: NewDocument }) document: NewDocument,
  ): Promise<DocumentSummary> {
    return this.knowledge.put(caller, collection, id, document);
  }

  @Get(':collection/documents/:id')
  @Route('key', 'Get a document, with its text as it was sent', { returns: DocumentWithText })
  get(
    @Caller() caller: Principal,
    @NameParam('collection') collection: string,
    @IdParam() id: string,
  ): Promise<DocumentSummary> {
    return this.knowledge.get(caller, collection, id);
  }

  @Delete(':collection/documents/:id')
  @Route('key', 'Delete a document', { returns: Deleted })
  delete(
    @Caller() caller: Principal,
    @NameParam('collection') collection: string,
    @IdParam() id: string,
  ): Promise<Deleted> {
    return this.knowledge.delete(caller, collection, id);
  }
}

@Module({ controllers: [KnowledgeController] })
export class KnowledgeModule {}

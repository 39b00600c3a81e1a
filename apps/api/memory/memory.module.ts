import { Body, Controller, Delete, Get, Module, Post, Query } from '@nestjs/common';
import type { Page, Recollection } from '#core';
import {
  AddedMemories,
  FoundMemories,
  MemoryEntryShape,
  MemoryQuery,
  MemoryScope,
  MemorySearch,
} from '#core/api/memory';
import { pageOf } from '#core/api/paging';
import { Deleted, NoFields } from '#core/api/shapes';
import type { Principal } from '#runtime/access';
import { type MemoryEntry, MemoryService } from '#sdk/context/memory';
import type { z } from 'zod';
import { IdParam } from '../http/parameters.ts';
import { API, Caller, Route } from '../http/route.ts';

@Controller(API)
class MemoryController {
  constructor(private readonly memory: MemoryService) {}

  @Post('sessions/:id/memory')
  @Route('tenant', "Add a session's messages to its user's memory", { returns: AddedMemories })
  add(
    @Caller() caller: Principal,
    @IdParam() id: string,
    @Body({ schema: NoFields }) _body: unknown,
  ): Promise<{ added: number }> {
    return this.memory.addSession(caller, id);
  }

  @Get('memory')
  @Route('tenant', "Search a user's memory, best match first", { returns: FoundMemories })
  async search(
    @Caller() caller: Principal,
    @Query({ schema: MemorySearch }) query: z.infer<typeof MemorySearch>,
  ): Promise<{ memories: Recollection[] }> {
    return { memories: await this.memory.search(caller, query) };
  }

  @Delete('memory')
  @Route('tenant', 'Delete all that is remembered of a user', { returns: Deleted })
  deleteAll(
    @Caller() caller: Principal,
    @Query({ schema: MemoryScope }) scope: z.infer<typeof MemoryScope>,
  ): Promise<Deleted> {
    return this.memory.deleteAll(caller, scope);
  }

  @Get('memory/entries')
  @Route('tenant', "List a user's memory, newest first", { returns: pageOf(MemoryEntryShape) })
  list(
    @Caller() caller: Principal,
    @Query({ schema: MemoryQuery }) query: z.infer<typeof MemoryQuery>,
  ): Promise<Page<MemoryEntry>> {
    return this.memory.list(caller, query);
  }

  @Delete('memory/entries/:id')
  @Route('tenant', 'Delete one entry of memory', { returns: Deleted })
  delete(@Caller() caller: Principal, @IdParam() id: string): Promise<Deleted> {
    return this.memory.delete(caller, id);
  }
}

@Module({ controllers: [MemoryController] })
export class MemoryModule {}

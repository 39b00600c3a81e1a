import { Body, Controller, Delete, Get, Module, Param, Put, Query } from '@nestjs/common';
import type { Page } from '#core';
import { AgentSummary, AgentVersion, SaveAgentQuery } from '#core/api/agents';
import type { Principal } from '#runtime/access';
import { Agents } from '#sdk/agents/agents';
import { pageOf, PageQuery, Seq } from '#core/api/paging';
import { NameParam } from '../http/parameters.ts';
import { API, Caller, Route } from '../http/route.ts';
import { Draft, saveDraft, SaveReply } from './draft.ts';
import { SharedAgentsController } from './shared-agents.controller.ts';

@Controller(`${API}/agents`)
class AgentsController {
  constructor(private readonly agents: Agents) {}

  @Put(':name')
  @Route('key', 'Save an agent; a changed definition is a new version', { returns: SaveReply })
  save(
    @Caller() caller: Principal,
    @NameParam() name: string,
    @Body({ schema: Draft }) draft: Draft,
    @Query({ schema: SaveAgentQuery }) query: SaveAgentQuery,
  ): Promise<SaveReply> {
    return saveDraft(this.agents, caller.tenant, name, draft, query);
  }

  @Get()
  @Route('key', 'List agents, with the shared ones that are granted', { returns: pageOf(AgentSummary) })
  list(@Caller() caller: Principal, @Query({ schema: PageQuery }) page: PageQuery): Promise<Page<AgentSummary>> {
    return this.agents.offered(caller.tenant, page);
  }

  @Get(':name')
  @Route('key', "Read an agent's current version", { returns: AgentSummary })
  get(@Caller() caller: Principal, @NameParam() name: string): Promise<AgentSummary> {
    return this.agents.describe(caller.tenant, name);
  }

  @Get(':name/versions')
  @Route('key', "List an agent's versions, newest first", { returns: pageOf(AgentVersion) })
  versions(
    @Caller() caller: Principal,
    @NameParam() name: string,
    @Query({ schema: PageQuery }) page: PageQuery,
  ): Promise<Page<AgentVersion>> {
    return this.agents.versions(caller.tenant, name, page);
  }

  @Get(':name/versions/:version')
  @Route('key', 'Read one version of an agent', { returns: AgentVersion })
  version(
    @Caller() caller: Principal,
    @NameParam() name: string,
    @Param('version', { schema: Seq }) version: number,
  ): Promise<AgentVersion> {
    return this.agents.get(caller.tenant, name, version);
  }

  @Delete(':name')
  @Route('key', 'Delete an agent')
  async delete(@Caller() caller: Principal, @NameParam() name: string): Promise<object> {
    await this.agents.delete(caller.tenant, name);
    return {};
  }
}

@Module({ controllers: [AgentsController, SharedAgentsController] })
export class AgentsModule {}

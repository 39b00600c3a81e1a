import { Body, Controller, Delete, Get, Param, Put, Query } from '@nestjs/common';
import type { Page } from '#core';
import { AgentVersion, SaveAgentQuery } from '#core/api/agents';
import { SharedAgent } from '#core/api/shared-agents';
import { Agents, summaryOf } from '#sdk/agents/agents';
import { OPERATOR } from '#sdk/agents/shared-scope';
import { pageOf, PageQuery, Seq } from '#core/api/paging';
import { NameParam } from '../http/parameters.ts';
import { API, Route } from '../http/route.ts';
import { Draft, saveDraft, SaveReply } from './draft.ts';

@Controller(`${API}/shared-agents`)
export class SharedAgentsController {
  constructor(private readonly agents: Agents) {}

  @Put(':name')
  @Route('admin', 'Publish an agent to the tenants that are granted its name', { returns: SaveReply })
  save(
    @NameParam() name: string,
    @Body({ schema: Draft }) draft: Draft,
    @Query({ schema: SaveAgentQuery }) query: SaveAgentQuery,
  ): Promise<SaveReply> {
    return saveDraft(this.agents, OPERATOR, name, draft, query);
  }

  @Get()
  @Route('admin', 'List shared agents', { returns: pageOf(SharedAgent) })
  async list(@Query({ schema: PageQuery }) page: PageQuery): Promise<Page<SharedAgent>> {
    const { items, nextCursor } = await this.agents.list(OPERATOR, page);
    return { items: items.map(shown), nextCursor };
  }

  @Get(':name')
  @Route('admin', "Read a shared agent's current version", { returns: SharedAgent })
  async get(@NameParam() name: string): Promise<SharedAgent> {
    return shown(await this.agents.get(OPERATOR, name));
  }

  @Get(':name/versions')
  @Route('admin', "List a shared agent's versions, newest first", { returns: pageOf(AgentVersion) })
  versions(@NameParam() name: string, @Query({ schema: PageQuery }) page: PageQuery): Promise<Page<AgentVersion>> {
    return this.agents.versions(OPERATOR, name, page);
  }

  @Get(':name/versions/:version')
  @Route('admin', 'Read one version of a shared agent', { returns: AgentVersion })
  version(@NameParam() name: string, @Param('version', { schema: Seq }) version: number): Promise<AgentVersion> {
    return this.agents.get(OPERATOR, name, version);
  }

  @Delete(':name')
  @Route('admin', 'Delete a shared agent')
  async delete(@NameParam() name: string): Promise<object> {
    await this.agents.delete(OPERATOR, name);
    return {};
  }
}

function shown(agent: AgentVersion): SharedAgent {
  return summaryOf({ ...agent, isShared: true });
}

import { Body, Controller, Delete, Get, Module, Put, Query } from '@nestjs/common';
import type { Page } from '#core';
import { pageOf, PageQuery } from '#core/api/paging';
import { ContextReport, SavedSkill, SkillDetail, SkillSummary, SkillUpload } from '#core/api/skills';
import type { Principal } from '#runtime/access';
import { ContextAssembly } from '#sdk/context/assembly';
import { Skills } from '#sdk/context/skills';
import { NameParam } from '../http/parameters.ts';
import { API, Caller, Route } from '../http/route.ts';

@Controller(`${API}/skills`)
class SkillsController {
  constructor(private readonly skills: Skills) {}

  @Put(':name')
  @Route('key', 'Upload a skill, in place of any with this name', { returns: SavedSkill })
  put(
    @Caller() { tenant }: Principal,
    @NameParam() name: string,
    @Body({ schema: SkillUpload }) upload: SkillUpload,
  ): Promise<SavedSkill> {
    return this.skills.put(tenant, name, upload.files);
  }

  @Get()
  @Route('key', "List the tenant's skills, and the operator's that it may use", { returns: pageOf(SkillSummary) })
  list(@Caller() { tenant }: Principal, @Query({ schema: PageQuery }) page: PageQuery): Promise<Page<SkillSummary>> {
    return this.skills.list(tenant, page);
  }

  @Get(':name')
  @Route('key', 'Read a skill', { returns: SkillDetail })
  get(@Caller() { tenant }: Principal, @NameParam() name: string): Promise<SkillDetail> {
    return this.skills.get(tenant, name);
  }

  @Delete(':name')
  @Route('key', 'Delete an uploaded skill that no agent names')
  async delete(@Caller() { tenant }: Principal, @NameParam() name: string): Promise<object> {
    await this.skills.delete(tenant, name);
    return {};
  }
}

@Controller(`${API}/context`)
class ContextController {
  constructor(private readonly context: ContextAssembly) {}

  @Get()
  @Route('admin', "What the operator's skill folders, AGENTS.md files and plugins hold, and their faults", {
    returns: ContextReport,
  })
  report(): Promise<ContextReport> {
    return this.context.report();
  }
}

@Module({ controllers: [SkillsController, ContextController] })
export class SkillsModule {}

import { isUtf8 } from 'node:buffer';
import { Body, Controller, Delete, Get, Inject, Module, Put, Query } from '@nestjs/common';
import { KeelsonError, notFound, type Page } from '#core';
import type { Config } from '#platform/config/config';
import { pageOf, PageQuery } from '#core/api/paging';
import { ContextReport, type Files, SavedSkill, SkillDetail, SkillSummary, SkillUpload } from '#core/api/skills';
import type { Principal } from '#runtime/access';
import { Catalog } from '#sdk/agents/catalog';
import { ContextAssembly } from '#sdk/context/assembly';
import { Store } from '#sdk/service-parts';
import { uploadSkill } from '#sdk/context/skill-uploads';
import { Tenants } from '#sdk/tenants/tenants';
import { CONFIG } from '../../process/service.module.ts';
import { NameParam } from '../http/parameters.ts';
import { API, Caller, Route } from '../http/route.ts';

@Controller(`${API}/skills`)
class SkillsController {
  constructor(
    @Inject(CONFIG) private readonly config: Config,
    private readonly store: Store,
    private readonly context: ContextAssembly,
    private readonly tenants: Tenants,
    private readonly catalog: Catalog,
  ) {}

  @Put(':name')
  @Route('key', 'Upload a skill, in place of any with this name', { returns: SavedSkill })
  async put(
    @Caller() { tenant }: Principal,
    @NameParam() name: string,
    @Body({ schema: SkillUpload }) upload: SkillUpload,
  ): Promise<SavedSkill> {
    const files = Object.entries(upload.files).map(([path, content]) => ({ path, data: bytesOf(content) }));
    const saved = await uploadSkill(this.store.of(tenant).skills, name, files, this.config.limits);
    this.catalog.forget(tenant);
    return saved;
  }

  @Get()
  @Route('key', "List the tenant's skills, and the operator's that it may use", { returns: pageOf(SkillSummary) })
  async list(
    @Caller() { tenant }: Principal,
    @Query({ schema: PageQuery }) { limit, cursor = '' }: PageQuery,
  ): Promise<Page<SkillSummary>> {
    const rest = (await this.summaries(tenant)).filter(({ name }) => name > cursor);
    return { items: rest.slice(0, limit), nextCursor: rest.length > limit ? rest[limit - 1]!.name : null };
  }

  @Get(':name')
  @Route('key', 'Read a skill', { returns: SkillDetail })
  async get(@Caller() { tenant }: Principal, @NameParam() name: string): Promise<SkillDetail> {
    const [skill] = await this.summaries(tenant, [name]);
    if (!skill) throw notFound('skill', name);
    if (skill.source === 'operator') return skill;
    const files = await this.store.of(tenant).skills.files(name);
    return { ...skill, files: Object.fromEntries(files.map(({ path, data }) => [path, contentOf(data)])) };
  }

  @Delete(':name')
  @Route('key', 'Delete an uploaded skill that no agent names')
  async delete(@Caller() { tenant }: Principal, @NameParam() name: string): Promise<object> {
    const { skills } = this.store.of(tenant);
    if ((await skills.list([name])).length === 0) throw notFound('uploaded skill', name);
    const isReplaced = await this.context.hasOperatorSkill(await this.tenants.get(tenant), name);
    const users = isReplaced ? [] : await skills.usersOf(name);
    if (users.length > 0) {
      throw new KeelsonError(
        'skill_in_use',
        `These agents name the skill "${name}": ${users.join(', ')}. Change them first.`,
      );
    }
    await skills.delete(name);
    this.catalog.forget(tenant);
    return {};
  }

  private async summaries(tenant: string, names?: string[]): Promise<SkillSummary[]> {
    const skills = await this.context.available(await this.tenants.get(tenant), names);
    return skills.map(({ name, description, source }) => ({ name, description, source }));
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

function bytesOf(content: Files[string]): Buffer {
  return typeof content === 'string' ? Buffer.from(content) : Buffer.from(content.base64, 'base64');
}

function contentOf(data: Uint8Array): Files[string] {
  const bytes = Buffer.from(data);
  return isUtf8(bytes) && !bytes.includes(0) ? bytes.toString() : { base64: bytes.toString('base64') };
}

@Module({ controllers: [SkillsController, ContextController] })
export class SkillsModule {}

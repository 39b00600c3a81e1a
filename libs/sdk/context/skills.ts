import { isUtf8 } from 'node:buffer';
import { KeelsonError, notFound, type Page } from '#core';
import type { Files, SavedSkill, SkillDetail, SkillSummary } from '#core/api/skills';
import type { Config } from '#platform/config/config';
import type { PageRequest } from '#store/paging';
import type { Store } from '#store/store';
import type { Catalog } from '../agents/catalog.ts';
import type { Tenants } from '../tenants/tenants.ts';
import type { ContextAssembly } from './assembly.ts';
import { uploadSkill } from './skill-uploads.ts';

/** A tenant's skills: its uploads, and the operator's that it was granted. */
export class Skills {
  constructor(
    private readonly store: Store,
    private readonly context: ContextAssembly,
    private readonly tenants: Tenants,
    private readonly catalog: Catalog,
    private readonly limits: Config['limits'],
  ) {}

  async put(tenant: string, name: string, given: Files): Promise<SavedSkill> {
    const files = Object.entries(given).map(([path, content]) => ({ path, data: bytesOf(content) }));
    const saved = await uploadSkill(this.store.of(tenant).skills, name, files, this.limits);
    this.catalog.forget(tenant);
    return saved;
  }

  async list(tenant: string, { limit, cursor = '' }: PageRequest): Promise<Page<SkillSummary>> {
    const rest = (await this.summaries(tenant)).filter(({ name }) => name > cursor);
    return { items: rest.slice(0, limit), nextCursor: rest.length > limit ? rest[limit - 1]!.name : null };
  }

  async get(tenant: string, name: string): Promise<SkillDetail> {
    const [skill] = await this.summaries(tenant, [name]);
    if (!skill) throw notFound('skill', name);
    if (skill.source === 'operator') return skill;
    const files = await this.store.of(tenant).skills.files(name);
    return { ...skill, files: Object.fromEntries(files.map(({ path, data }) => [path, contentOf(data)])) };
  }

  async delete(tenant: string, name: string): Promise<void> {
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
  }

  private async summaries(tenant: string, names?: string[]): Promise<SkillSummary[]> {
    const skills = await this.context.available(await this.tenants.get(tenant), names);
    return skills.map(({ name, description, source }) => ({ name, description, source }));
  }
}

function bytesOf(content: Files[string]): Buffer {
  return typeof content === 'string' ? Buffer.from(content) : Buffer.from(content.base64, 'base64');
}

function contentOf(data: Uint8Array): Files[string] {
  const bytes = Buffer.from(data);
  return isUtf8(bytes) && !bytes.includes(0) ? bytes.toString() : { base64: bytes.toString('base64') };
}

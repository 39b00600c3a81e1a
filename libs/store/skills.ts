import { isJsonObject, type Json, KeelsonError } from '#core';
import type { Database } from './database.ts';

export interface StoredSkill {
  name: string;
  description: string;
  /** Of its SKILL.md. */
  digest: string;
}

export interface SkillFile {
  path: string;
  data: Uint8Array;
}

const USERS_SHOWN = 10;

/** The skills that one tenant has uploaded. */
export class SkillStore {
  constructor(
    private readonly db: Database,
    private readonly tenant: string,
  ) {}

  /** Those with these names, or all. Each active agent asks every second, so this does not go through Prisma. */
  list(names?: readonly string[]): Promise<StoredSkill[]> {
    const text =
      'SELECT name, description, digest FROM skills WHERE tenant = $1 AND ($2::text[] IS NULL OR name = ANY($2))';
    return this.db.query({ name: 'list-skills', text }, [this.tenant, names]);
  }

  /** Replaces the whole skill at once. */
  save({ name, description, digest }: StoredSkill, files: readonly SkillFile[], maxSkills: number): Promise<void> {
    const { tenant } = this;
    return this.db.transaction(async (tx) => {
      await tx.query('SELECT FROM tenants WHERE id = $1 FOR NO KEY UPDATE', [tenant]);
      const replaced = await tx.query('DELETE FROM skills WHERE tenant = $1 AND name = $2 RETURNING 1', [tenant, name]);
      const others = await tx.query('SELECT FROM skills WHERE tenant = $1', [tenant]);
      if (replaced.length === 0 && others.length >= maxSkills) {
        throw new KeelsonError('limit_reached', `A tenant may have ${maxSkills} skills. Delete one first.`);
      }
      await tx.query('INSERT INTO skills (tenant, name, description, digest) VALUES ($1, $2, $3, $4)', [
        tenant,
        name,
        description,
        digest,
      ]);
      await tx.query(
        'INSERT INTO skill_files (tenant, skill, path, data) SELECT $1, $2, * FROM unnest($3::text[], $4::bytea[])',
        [tenant, name, files.map(({ path }) => path), files.map(({ data }) => data)],
      );
    });
  }

  async delete(name: string): Promise<void> {
    await this.db.prisma.skill.deleteMany({ where: { tenant: this.tenant, name } });
  }

  files(skill: string): Promise<SkillFile[]> {
    const where = { tenant: this.tenant, skill };
    return this.db.prisma.skillFile.findMany({ where, select: { path: true, data: true }, orderBy: { path: 'asc' } });
  }

  async paths(skill: string): Promise<string[]> {
    const where = { tenant: this.tenant, skill };
    const rows = await this.db.prisma.skillFile.findMany({ where, select: { path: true }, orderBy: { path: 'asc' } });
    return rows.map(({ path }) => path);
  }

  async read(skill: string, path: string): Promise<Uint8Array | undefined> {
    return (await this.db.prisma.skillFile.findFirst({ where: { tenant: this.tenant, skill, path } }))?.data;
  }

  /** Some of the agents whose current version names the skill. */
  async usersOf(skill: string): Promise<string[]> {
    const rows = await this.db.query<{ name: string; definition: string }>(
      `SELECT name, definition FROM agents JOIN agent_versions USING (tenant, name, version)
       WHERE tenant = $1 AND strpos(definition, '"skills"') > 0 AND strpos(definition, $2) > 0 ORDER BY name LIMIT 100`,
      [this.tenant, JSON.stringify(skill)],
    );
    const users = rows.filter(({ definition }) => namesSkill(JSON.parse(definition) as Json, skill));
    return users.slice(0, USERS_SHOWN).map(({ name }) => name);
  }
}

function namesSkill(part: Json, skill: string): boolean {
  if (typeof part !== 'object' || part === null) return false;
  const isNamed =
    isJsonObject(part) && (part.skill === skill || (Array.isArray(part.skills) && part.skills.includes(skill)));
  return isNamed || Object.values(part).some((inner) => namesSkill(inner, skill));
}

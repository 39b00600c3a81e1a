import { hash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { parseSkillMd, type SkillMd } from '#context/skills/skill-md';
import { type Skill, SKILL_FILE } from '#context/skills/skill';
import { findName, requireText } from '#context/text-file';
import { faultAt, KeelsonError, notFound } from '#core';
import type { Config } from '#platform/config/config';
import type { SkillFile, SkillStore, StoredSkill } from '#store/skills';
import { faultWithin } from '#tools/entry-fault';

/** By tenant and digest. A router asks for the bodies of its skills every second. */
const bodies = new LRUCache<string, string>({ maxSize: 16 * 2 ** 20, sizeCalculation: (body) => body.length + 256 });

/** Checks a skill's files, and stores them in place of any earlier ones. */
export async function uploadSkill(
  store: SkillStore,
  name: string,
  files: readonly SkillFile[],
  limits: Config['limits'],
): Promise<Pick<SkillMd, 'name' | 'description' | 'warnings'>> {
  if (files.length > limits.skill_files)
    throw faultAt('too_large', ['files'], `A skill may have ${limits.skill_files} files.`);
  if (files.reduce((bytes, { data }) => bytes + data.length, 0) > limits.skill_bytes) {
    throw faultAt('too_large', ['files'], `A skill may have ${limits.skill_bytes} bytes.`);
  }
  const mainPath = findName(
    files.map(({ path }) => path),
    SKILL_FILE,
  );
  const main = files.find(({ path }) => path === mainPath);
  if (!main) throw faultAt('invalid_skill', ['files'], `One must be "${SKILL_FILE}", with no folder before it.`);

  const { description, warnings } = await parseUpload(name, main.data).catch((error: unknown) => {
    throw faultWithin(['files', main.path], error);
  });
  const stored = files.map((file) => (file === main ? { ...file, path: SKILL_FILE } : file));
  await store.save({ name, description, digest: hash('sha256', main.data) }, stored, limits.skills_per_tenant);
  return { name, description, warnings };
}

export function uploadedSkill(store: SkillStore, tenant: string, { name, description, digest }: StoredSkill): Skill {
  return {
    name,
    description,
    async body() {
      const known = bodies.get(`${tenant}/${digest}`);
      if (known !== undefined) return known;
      const data = await store.read(name, SKILL_FILE);
      if (!data) throw notFound('skill', name);
      const { body } = await parseUpload(name, data);
      // The skill may have been replaced since it was listed.
      bodies.set(`${tenant}/${hash('sha256', data)}`, body);
      return body;
    },
    resources: async () => (await store.paths(name)).filter((path) => path !== SKILL_FILE),
    read: (path) => store.read(name, path),
  };
}

async function parseUpload(name: string, data: Uint8Array): Promise<SkillMd> {
  const parsed = await parseSkillMd(requireText(data), name);
  if (parsed.name === name) return parsed;
  throw new KeelsonError('invalid_skill', `It calls this skill "${parsed.name}", and the URL calls it "${name}".`);
}

import { z } from 'zod';

const FilePath = z
  .string()
  .max(256)
  .refine(
    (path) => path.split('/').every((part) => /^(?!\.\.?$)[^\\\p{Cc}\p{Cs}]+$/u.test(part)),
    'Use a path inside the skill, such as references/forms.md',
  );

const Files = z
  .record(
    FilePath,
    z.union([
      z.string().refine((text) => text.isWellFormed(), 'Send what is not text as base64'),
      z.strictObject({ base64: z.base64() }),
    ]),
  )
  .describe("The skill's folder: SKILL.md and its resources, by path. Each is text, or bytes in base64.");
export type Files = z.infer<typeof Files>;

export const SkillUpload = z.strictObject({ files: Files });
export type SkillUpload = z.infer<typeof SkillUpload>;

const About = z.object({ name: z.string(), description: z.string() });

export const SavedSkill = About.extend({ warnings: z.array(z.string()).describe('Small faults in its SKILL.md.') });
export type SavedSkill = z.infer<typeof SavedSkill>;

export const SkillSummary = About.extend({ source: z.enum(['upload', 'operator']) });
export type SkillSummary = z.infer<typeof SkillSummary>;

export const SkillDetail = SkillSummary.extend({
  files: Files.optional().describe('Of an upload, as they were sent.'),
});
export type SkillDetail = z.infer<typeof SkillDetail>;

const Names = z.array(z.string());
const Source = z.object({
  name: z.string(),
  path: z.string(),
  diagnostics: z.array(z.object({ level: z.enum(['warning', 'error']), file: z.string(), message: z.string() })),
});

export const ContextReport = z.object({
  skills: z.array(Source.extend({ skills: Names })),
  context: z.array(Source.extend({ files: Names })),
  plugins: z.array(
    Source.extend({ loaded: z.boolean(), version: z.string().optional(), skills: Names, servers: Names }),
  ),
});
export type ContextReport = z.infer<typeof ContextReport>;

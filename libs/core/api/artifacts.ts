import { z } from 'zod';
import type { ArtifactInfo } from '../artifact.ts';
import { Time } from './shapes.ts';

export const ArtifactShape = z.object({
  name: z.string(),
  version: z.int(),
  mimeType: z.string(),
  size: z.int(),
  createdAt: Time,
}) satisfies z.ZodType<ArtifactInfo>;

export const ArtifactVersion = z.strictObject({
  version: z.coerce.number<number>().int().min(1).optional().describe('Omitted: the latest.'),
});
export type ArtifactVersion = z.infer<typeof ArtifactVersion>;

export const ArtifactLink = z.object({ url: z.string(), expiresAt: Time });
export type ArtifactLink = z.infer<typeof ArtifactLink>;

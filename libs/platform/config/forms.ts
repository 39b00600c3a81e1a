import { z } from 'zod';

export const MIN_KEY_LENGTH = 32;

/** Variables are text, so a number may arrive as "8080". */
export function numeric(schema: z.ZodNumber): z.ZodType<number> {
  return z.preprocess((value) => (typeof value === 'string' && /^\d+(\.\d+)?$/.test(value) ? +value : value), schema);
}

export const Port = numeric(z.int().min(0).max(65_535));
export const Key = z
  .string()
  .min(MIN_KEY_LENGTH, `Use ${MIN_KEY_LENGTH} or more characters, as from: openssl rand -hex 32`);
export const HttpUrl = z.url({ protocol: /^https?$/, error: 'Use a URL that starts with http:// or https://' });

import { z } from 'zod';
import { Id } from '../names.ts';

// `coerce.number<number>` reads a query string on the server, and asks a client for a number.

export const Seq = z.coerce.number<number>().int().min(0).max(2_147_483_647);

export const PageQuery = z.strictObject({
  limit: z.coerce.number<number>().int().min(1).max(1000).default(100),
  cursor: Id.optional().describe('The nextCursor of the page before.'),
});
export type PageQuery = z.infer<typeof PageQuery>;

export const SearchQuery = z.strictObject({
  query: z.string(),
  limit: z.coerce.number<number>().int().min(1).max(100).optional(),
});
export type SearchQuery = z.infer<typeof SearchQuery>;

export function pageOf(item: z.ZodType): z.ZodType {
  return z.object({ items: z.array(item), nextCursor: z.string().nullable() });
}

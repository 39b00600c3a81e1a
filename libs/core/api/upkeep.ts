import { z } from 'zod';
import type { Json } from '../json.ts';

export const ErasureQuery = z.strictObject({
  wait: z.coerce.number().min(0).max(600).default(30).describe('Seconds to wait for the end of the erasure.'),
});
export type ErasureQuery = z.infer<typeof ErasureQuery>;

export const ErasureStatus = z.object({
  status: z.enum(['erased', 'erasing']).describe('With "erasing", it is recorded and will be finished in any case.'),
});
export type ErasureStatus = z.infer<typeof ErasureStatus>;

export const EXPORT_MEDIA_TYPE = 'application/x-ndjson';

/** One line of an export. A whole export begins with the type `export` and ends with the type `end`. */
export interface ExportRecord {
  type: string;
  [field: string]: Json | undefined;
}

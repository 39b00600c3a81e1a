import { z } from 'zod';
import { JsonObject } from '../json.ts';
import { DocumentFormat } from '../tenant.ts';
import { Time } from './shapes.ts';

const Source = z.object({ title: z.string(), url: z.string().optional() });

export const DocumentShape = Source.extend({
  id: z.string(),
  format: DocumentFormat,
  metadata: JsonObject.optional(),
  passages: z.int(),
  updatedAt: Time,
});
export const DocumentWithText = DocumentShape.extend({ text: z.string() });
export const CollectionShape = z.object({ name: z.string(), documents: z.int(), passages: z.int() });
export const FoundPassages = z.object({
  passages: z.array(Source.extend({ documentId: z.string(), heading: z.string().optional(), text: z.string() })),
});

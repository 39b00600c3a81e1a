import { z } from 'zod';
import { JsonObject } from '../json.ts';
import { DocumentFormat } from '../tenant.ts';
import { Time } from './shapes.ts';

export const MAX_DOCUMENT_CHARS = 4_000_000;
const MAX_METADATA_CHARS = 16_384;

/** Clients show a source as a link, and these schemes would run code there. */
const SCRIPT_SCHEMES = ['javascript:', 'vbscript:', 'data:'];

export const NewDocument = z.strictObject({
  text: z.string().min(1).describe(`Up to ${MAX_DOCUMENT_CHARS} characters, markup included.`),
  format: DocumentFormat.optional().describe('Omitted: HTML if it begins with a tag, else Markdown.'),
  title: z.string().min(1).max(500).optional().describe("Omitted: the document's own title, else its id."),
  url: z
    .string()
    .min(1)
    .max(2000)
    .refine((url) => !SCRIPT_SCHEMES.includes(URL.parse(url)?.protocol ?? ''), 'Use the address of a page')
    .optional(),
  metadata: JsonObject.refine(
    (metadata) => JSON.stringify(metadata).length <= MAX_METADATA_CHARS,
    `Use at most ${MAX_METADATA_CHARS} characters of JSON`,
  )
    .optional()
    .describe('Kept with the document. Not searched, and not shown to a model.'),
});
export type NewDocument = z.infer<typeof NewDocument>;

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

import { z } from 'zod';
import { type Content, faultAt, parseIfJson, isJsonObject, JsonObject, parseWith, toJson, userContent } from '#core';
import { Catalog, CatalogDefinition } from '#tools/a2ui/catalog';
import { listingOf } from '#tools/a2ui/guide';
import { BASIC_CATALOG_ID } from '#tools/a2ui/operations';

/** Renderers built before the catalog moved still know it by the second id. */
const BASIC_IDS = [BASIC_CATALOG_ID, 'https://a2ui.org/specification/v0_9/basic_catalog.json'];
/** How the description of the AG-UI context entry begins in which a renderer sends its catalog. */
const CATALOG_CONTEXT = 'A2UI Component Schema';
const MAX_CATALOG_CHARS = 256 * 1024;

const Action = z.object({
  name: z.string(),
  surfaceId: z.string().optional(),
  sourceComponentId: z.string().optional(),
  context: JsonObject.optional(),
});
const ClientMessage = z.union([
  z.object({ action: Action }),
  z.object({ userAction: Action }),
  z.object({ error: z.looseObject({ surfaceId: z.string(), message: z.string() }) }),
]);
const Capabilities = z.object({
  'v0.9': z
    .object({ supportedCatalogIds: z.array(z.string()), inlineCatalogs: z.array(CatalogDefinition).default([]) })
    .optional(),
});

/** To be merged into a run's options: `protocol` key by key, and `listing` as a paragraph of the user's briefing. */
export interface A2uiOptions {
  protocol?: JsonObject;
  listing?: string;
}

interface ContextEntry {
  description: string;
  value: string;
}

/** A renderer's message to the server (an action, or an error) as the user's next message. */
export function messageFromRenderer(message: unknown): Content {
  const sent = parseWith(ClientMessage, message);
  if ('error' in sent) return userContent(`A surface could not be shown: ${JSON.stringify(sent.error)}`);
  return userContent(`I acted on a surface: ${JSON.stringify('action' in sent ? sent.action : sent.userAction)}`);
}

/** Settles on the first of the client's catalogs that is the basic one or comes inline. `capabilities` is `a2uiClientCapabilities`. */
export function negotiate(capabilities: unknown): A2uiOptions {
  if (capabilities === undefined) return {};
  const { supportedCatalogIds = [], inlineCatalogs = [] } = parseWith(Capabilities, capabilities)['v0.9'] ?? {};
  const known = new Map(
    [...BASIC_IDS.map((catalogId) => ({ catalogId })), ...inlineCatalogs].map((each) => [each.catalogId, each]),
  );
  const preferred = supportedCatalogIds.find((id) => known.has(id));
  return optionsFor(preferred === undefined ? inlineCatalogs[0] : known.get(preferred));
}

/** What an AG-UI request says about A2UI. `context` is the rest, without a catalog. */
export function fromAgUi<Entry extends ContextEntry>(
  forwardedProps: unknown,
  context: readonly Entry[],
): { message: Content | undefined; options: A2uiOptions; context: Entry[] } {
  const { a2uiAction, a2uiClientCapabilities } = isJsonObject(forwardedProps) ? forwardedProps : ({} as JsonObject);
  const entry = context.find(({ description }) => description.startsWith(CATALOG_CONTEXT));
  const declared = entry && CatalogDefinition.safeParse(parseIfJson(entry.value)).data;
  return {
    message: a2uiAction ? messageFromRenderer(a2uiAction) : undefined,
    options: declared ? optionsFor(declared) : negotiate(a2uiClientCapabilities ?? undefined),
    context: context.filter((each) => !declared || each !== entry),
  };
}

function optionsFor(definition: CatalogDefinition | undefined): A2uiOptions {
  if (JSON.stringify(definition ?? null).length > MAX_CATALOG_CHARS)
    throw faultAt('too_large', [], `An A2UI catalog may have ${MAX_CATALOG_CHARS} characters.`);
  const listing =
    definition?.components &&
    `On A2UI surfaces, my client has the following in place of the basic catalog.\n${listingOf(Catalog.of(definition))}`;
  return { protocol: { a2uiCatalog: toJson(definition) }, listing };
}

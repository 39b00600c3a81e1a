import type { Json, JsonObject, Message, ToolCall } from '#client/index';
import { isJsonObject, valueAt } from '#core/json-values';

/** An A2UI surface, with every operation on it since it was created. */
export interface PlacedSurface {
  id: string;
  operations: JsonObject[];
  /** Its call has not ended, and may yet fail. */
  isPreview: boolean;
}

const VERBS = ['createSurface', 'updateComponents', 'updateDataModel', 'deleteSurface'];

export function operationsIn(value: Json | undefined): JsonObject[] | undefined {
  const operations = isJsonObject(value) ? value.a2ui_operations : undefined;
  return Array.isArray(operations) ? operations.filter(isJsonObject) : undefined;
}

/** Each surface is shown once, under the last call that changed it. */
export function placeSurfaces(messages: readonly Message[]): Map<ToolCall, PlacedSurface[]> {
  const surfaces = new Map<string, PlacedSurface & { call: ToolCall }>();
  for (const call of messages.flatMap((message) => message.toolCalls)) {
    const isPreview = call.status !== 'completed';
    if (call.status === 'failed') continue;
    for (const operation of operationsIn(isPreview ? call.progress : call.result) ?? []) {
      const verb = VERBS.find((name) => name in operation);
      const id = verb && valueAt(operation, [verb, 'surfaceId']);
      if (typeof id !== 'string') continue;
      const operations = verb === 'createSurface' ? [] : surfaces.get(id)?.operations;
      if (!operations || verb === 'deleteSurface') surfaces.delete(id);
      else surfaces.set(id, { id, operations: [...operations, operation], isPreview, call });
    }
  }
  return Map.groupBy(surfaces.values(), ({ call }) => call);
}

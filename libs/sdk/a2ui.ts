import type { JsonObject, ToolContext } from '#core';
import { BASIC_CATALOG_ID, operationsFor, type Rendering, ROOT_ID } from '#tools/a2ui/operations';
import { render } from '#tools/a2ui/rendering';
import { UiNode } from './library/a2ui-builders.ts';

export type { Operation, Problem, Rendering } from '#tools/a2ui/operations';
export { validate } from '#tools/a2ui/validation';
export {
  type Action,
  bind,
  type Binding,
  type Call,
  type Children,
  component,
  type Dynamic,
  each,
  event,
  ui,
  type UiNode,
} from './library/a2ui-builders.ts';

export interface SurfaceContent {
  root?: UiNode;
  data?: JsonObject;
}

/** The operations that make a surface, unchecked. */
export function surface(surfaceId: string, { root, data }: SurfaceContent, catalogId = BASIC_CATALOG_ID): Rendering {
  return { a2ui_operations: operationsFor({ surfaceId, components: root && flatten(root), data }, catalogId) };
}

/** For a tool to return: makes the surface, or changes it if it is shown. It is checked against the client's catalog. */
export function show(context: ToolContext, surfaceId: string, { root, data }: SurfaceContent): Promise<Rendering> {
  return render({ surfaceId, components: root && flatten(root), data }, context);
}

/** Parents come before their children, and a node that is used twice is listed once. */
function flatten(root: UiNode): JsonObject[] {
  const ids = new Map([[root, ROOT_ID]]);
  const idOf = (_key: string, value: unknown): unknown => {
    if (!(value instanceof UiNode)) return value;
    if (!ids.has(value)) ids.set(value, (value.props as { id?: string }).id ?? `${value.component}-${ids.size}`);
    return ids.get(value);
  };
  const components: JsonObject[] = [];
  // The map grows while it is walked.
  for (const [{ component, props }, id] of ids)
    components.push(JSON.parse(JSON.stringify({ ...props, id, component }, idOf)) as JsonObject);
  return components;
}

import {
  type ComponentNode,
  effect,
  getValue,
  isWritable,
  peekValue,
  ResolvedBinding,
  type Signal,
} from '@a2ui/web_core/v0_9';
import { type ComponentType, createContext, type ReactNode, use, useCallback, useSyncExternalStore } from 'react';
import { renderJson, toJson } from '#core/json-values';

/** A property that may be bound to the surface's data. */
export type Bound<Value = unknown> = ResolvedBinding<Value> | undefined;

/** What draws each type of component. The catalog has checked their properties. */
export const Components = createContext<Record<string, ComponentType<never>>>({});

export function useSignal<Value>(signal: Signal<Value>): Value {
  const subscribe = useCallback(
    (changed: () => void) =>
      effect(() => {
        getValue(signal);
        changed();
      }),
    [signal],
  );
  return useSyncExternalStore(subscribe, () => peekValue(signal));
}

export function textOf(property: unknown): string {
  const value: unknown = property instanceof ResolvedBinding ? property.value : property;
  return value == null ? '' : renderJson(toJson(value));
}

export function write<Value>(property: Bound<Value>, value: Value): void {
  if (property && isWritable(property)) property.set(value);
}

export function Child({ node }: { node: ComponentNode | undefined }): ReactNode {
  return node && !node.isPlaceholder && <Drawn key={node.id} node={node} />;
}

function Drawn({ node }: { node: ComponentNode }): ReactNode {
  const { weight, ...props } = useSignal(node.props);
  const Draw = use(Components)[node.type] as ComponentType<object> | undefined;
  if (!Draw) return null;
  if (typeof weight !== 'number') return <Draw {...props} />;
  return (
    <div className="stack" style={{ flex: weight }}>
      <Draw {...props} />
    </div>
  );
}

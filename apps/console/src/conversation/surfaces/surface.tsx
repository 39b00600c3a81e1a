import {
  basicCatalog,
  MessageProcessor,
  NodeResolver,
  type ProcessableMessagePayload,
  type SurfaceModel,
} from '@a2ui/web_core/v0_9';
import { type ReactNode, useEffect, useLayoutEffect, useState } from 'react';
import type { JsonObject } from '#client/index';
import { toJson } from '#core/json-values';
import { useScene } from '../scene.ts';
import { COMPONENTS } from './components.tsx';
import { Child, Components, useSignal } from './node.tsx';
import type { PlacedSurface } from './placing.ts';
import './surface.css';

/** One surface's model. Operations are applied once each, so that what the user has typed stays. */
class Stage {
  readonly #processor = new MessageProcessor([basicCatalog]);
  #applied = 0;

  advance(id: string, operations: JsonObject[]): SurfaceModel | undefined {
    const fresh = operations.slice(this.#applied);
    this.#applied = operations.length;
    // A copy, since inputs write into the data that they are given.
    if (fresh.length > 0)
      this.#processor.processMessages(structuredClone(fresh) as unknown as ProcessableMessagePayload);
    return this.#processor.getSurface(id);
  }
}

/** By the operation that created the surface. A stage outlives its row, which leaves the page when it is out of sight. */
const stages = new WeakMap<JsonObject, Stage>();

function stageOf({ operations: [creation], isPreview }: PlacedSurface): Stage {
  if (isPreview) return new Stage();
  if (!stages.has(creation!)) stages.set(creation!, new Stage());
  return stages.get(creation!)!;
}

export default function Surface({ id, operations, isPreview }: PlacedSurface): ReactNode {
  const { onAction } = useScene();
  const [model, setModel] = useState<SurfaceModel>();
  const [resolver, setResolver] = useState<NodeResolver>();

  useLayoutEffect(
    () => setModel(stageOf({ id, operations, isPreview }).advance(id, operations)),
    [id, operations, isPreview],
  );
  useLayoutEffect(() => {
    const made = model && new NodeResolver(model);
    setResolver(made);
    return () => made?.dispose();
  }, [model]);
  useEffect(() => {
    const listening = model?.onAction.subscribe((action) => onAction?.(toJson(action) as JsonObject));
    return () => listening?.unsubscribe();
  }, [model, onAction]);

  return (
    <fieldset className="surface" aria-label={`Surface ${id}`} disabled={isPreview || !onAction}>
      <Components value={COMPONENTS}>{resolver && <Root resolver={resolver} />}</Components>
    </fieldset>
  );
}

function Root({ resolver }: { resolver: NodeResolver }): ReactNode {
  return <Child node={useSignal(resolver.rootNode)} />;
}

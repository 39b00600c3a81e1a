import { faultAt, type KeelsonError } from '#core';
import type { Principal } from '#runtime/access';
import type { Catalog } from '../agents/catalog.ts';
import type { OfferedAgent } from '../agents/directory.ts';

export interface ModelCard {
  id: string;
  object: 'model';
  created: number;
  owned_by: string;
}

/** The agents that a caller may run. OpenAI's list has no pages. */
export class AgentModels {
  constructor(private readonly catalog: Catalog) {}

  async list(caller: Principal): Promise<ModelCard[]> {
    const cards: ModelCard[] = [];
    for (let cursor: string | null | undefined; cursor !== null;) {
      const page = await this.catalog.runnable(caller, { limit: 1000, cursor });
      cards.push(...page.items.map((agent) => cardOf(caller, agent)));
      cursor = page.nextCursor;
    }
    return cards;
  }

  async get(caller: Principal, name: string): Promise<ModelCard> {
    const agent = await this.catalog.directory.find(caller.tenant, name);
    if (!agent || !(await this.catalog.isListed(caller, agent))) throw modelNotFound(name);
    return cardOf(caller, agent);
  }
}

export function modelNotFound(name: string): KeelsonError {
  return faultAt('model_not_found', ['model'], `There is no agent "${name}". The route "models" lists them.`);
}

function cardOf({ tenant }: Principal, { name, createdAt }: OfferedAgent): ModelCard {
  return { id: name, object: 'model', created: Math.floor(createdAt), owned_by: tenant };
}

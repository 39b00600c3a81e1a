import type { AgentNode } from './agent-node.ts';

const known = new WeakMap<AgentNode, boolean>();

/** Whether a run of this tree looks at earlier runs. If not, its host may leave them unread. */
export function readsPast(root: AgentNode): boolean {
  if (!known.has(root)) known.set(root, reads(root, false));
  return known.get(root)!;
}

function reads(node: AgentNode, isItem: boolean): boolean {
  switch (node.type) {
    case 'code':
      return true;
    case 'tool':
      return false;
    // An item of a map is a conversation of its own.
    case 'llm':
    case 'team':
      return !isItem;
    case 'map':
      return reads(node.agent, true);
    case 'sequential':
    case 'parallel':
    case 'loop':
      return node.children.some((child) => reads(child, isItem));
  }
}

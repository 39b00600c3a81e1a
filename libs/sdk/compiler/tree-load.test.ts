import { expect, test } from '@jest/globals';
import { TreeLoad } from './tree-load.ts';

const schema = () => ({ description: 'x'.repeat(400_000) });

test.each<[string, (i: number) => any]>([
  ['schemas', () => ({ type: 'llm', outputSchema: schema() })],
  ['schemas', () => ({ type: 'router', skills: [{ tools: ['echo', { inputSchema: schema() }] }] })],
  ['schemas', () => ({ type: 'tool', tool: { schema: schema() } })],
  ['expressions', (i) => ({ type: 'loop', until: `${i}`.repeat(100_000) })],
  ['permissions', () => ({ type: 'llm', permissions: { deny: [{ tool: 'x'.repeat(100_000) }] } })],
])("a tree's %s add up, and an agent that is named twice counts once", (kind, definitionOf) => {
  const load = new TreeLoad();
  const first = definitionOf(0);
  for (const definition of [first, first, definitionOf(1)]) load.add(definition, []);
  expect(() => load.add(definitionOf(2), ['agents', 2])).toThrow(`agents[2]: The ${kind} of an agent's tree`);
});

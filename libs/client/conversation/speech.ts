import type { Part, WireEventOf } from '#core';

// Core's own readers of parts live beside its schemas, and would bring zod into a page.

export function saidIn(parts: readonly Part[]): { text: string; reasoning: string } {
  const said = { text: '', reasoning: '' };
  for (const part of parts) {
    if ('text' in part) said.text += part.text;
    if ('reasoning' in part) said.reasoning += part.reasoning.text;
  }
  return said;
}

/** What a delta adds, and to which part of its message. */
export function deltaOf(event: WireEventOf<'delta'>): { kind: 'text' | 'reasoning'; text: string } {
  const { text, reasoning } = saidIn(event.content.parts);
  return reasoning ? { kind: 'reasoning', text: reasoning } : { kind: 'text', text };
}

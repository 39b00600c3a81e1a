import type { WireEvent, WireEventOf } from '#core';
import type { Message } from './conversation.ts';
import { deltaOf } from './speech.ts';

export function blankMessage({ id, seq, invocationId, author, branch, scope, time }: WireEvent): Message {
  return {
    id,
    seq,
    invocationId,
    author,
    branch,
    scope,
    time,
    role: 'model',
    status: seq === undefined ? 'streaming' : 'complete',
    text: '',
    reasoning: '',
    toolCalls: [],
    attachments: [],
    turnComplete: false,
  };
}

export function draftsAfter(drafts: readonly Message[], event: WireEvent): readonly Message[] {
  switch (event.type) {
    case 'delta':
    case 'tool.args': {
      const index = drafts.findIndex(({ id }) => id === event.id);
      const before = drafts[index] ?? blankMessage(event);
      const draft = event.type === 'delta' ? withText(before, event) : withArguments(before, event);
      if (draft === before) return drafts;
      return index < 0 ? [...drafts, draft] : drafts.with(index, draft);
    }
    case 'message':
      return without(drafts, ({ id }) => id === event.id);
    case 'retry':
    case 'agent.finished':
      return without(drafts, ({ scope }) => scope === event.scope);
    case 'run.finished':
      return without(drafts, ({ invocationId }) => invocationId === event.invocationId);
    default:
      return drafts;
  }
}

/** The same list, if nothing in it matches. */
export function without<Item>(items: readonly Item[], matches: (item: Item) => boolean): readonly Item[] {
  return items.some(matches) ? items.filter((item) => !matches(item)) : items;
}

function withText(draft: Message, event: WireEventOf<'delta'>): Message {
  const { kind, text } = deltaOf(event);
  const added = addedTo(draft[kind], text, event.offset);
  return added ? { ...draft, [kind]: draft[kind] + added } : draft;
}

function withArguments(draft: Message, { call: { index, name }, text, offset }: WireEventOf<'tool.args'>): Message {
  const id = `${draft.id}:${index}`;
  const at = draft.toolCalls.findIndex((call) => call.id === id);
  const known = draft.toolCalls[at]?.argsText ?? '';
  const call = { id, name, args: {}, argsText: known + addedTo(known, text, offset), status: 'pending' as const };
  return { ...draft, toolCalls: at < 0 ? [...draft.toolCalls, call] : draft.toolCalls.with(at, call) };
}

/** A piece that would leave a gap adds nothing: the stored message has the whole text. */
function addedTo(known: string, piece: string, offset: number): string {
  return offset > known.length ? '' : piece.slice(known.length - offset);
}

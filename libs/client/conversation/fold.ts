import type { JsonObject, Pause, WireEvent } from '#core';
import { addUsage } from '#core/usage';
import type { Conversation } from './conversation.ts';
import { draftsAfter, without } from './drafts.ts';
import { failureIn, MessageList } from './message-list.ts';

type Changing = { -readonly [Field in keyof Conversation]: Conversation[Field] };

/**
 * The conversation after these events. It is pure, and what did not change keeps its identity, so it can be a reducer.
 * Events that it has had are skipped. Pass many at once where you have them: a call copies the list of messages once.
 */
export function fold(conversation: Conversation, events: WireEvent | Iterable<WireEvent>): Conversation {
  const next: Changing = { ...conversation };
  const messages = new MessageList(conversation.messages);
  const written = new Map<string, JsonObject[string]>();
  const saved = new Map<string, number>();
  for (const event of Symbol.iterator in events ? events : [events]) {
    if (event.seq !== undefined && event.seq <= next.seq) continue;
    next.drafts = draftsAfter(next.drafts, event);
    messages.take(event);
    if (event.seq === undefined) continue;
    next.seq = event.seq;
    next.pauses = pausesAfter(next.pauses, event);
    if ('usage' in event && event.usage) next.usage = addUsage(next.usage, event.usage);
    for (const [key, value] of Object.entries(event.actions.stateDelta))
      if (!key.startsWith('temp:')) written.set(key, value);
    for (const [name, version] of Object.entries(event.actions.artifactDelta)) saved.set(name, version);
    Object.assign(next, runAfter(event));
  }
  next.messages = messages.items;
  next.state = merged(next.state, written);
  next.artifacts = merged(next.artifacts, saved);
  const fields = Object.keys(next) as (keyof Conversation)[];
  return fields.every((field) => next[field] === conversation[field]) ? conversation : next;
}

function runAfter(event: WireEvent): Partial<Conversation> | undefined {
  const { invocationId } = event;
  if (event.type === 'run.started' || event.type === 'resume' || event.type === 'tool.result')
    return { invocationId, status: 'running', error: undefined };
  if (event.type === 'run.waiting' || event.type === 'run.finished')
    return { invocationId, status: event.status, error: failureIn(event) };
  return undefined;
}

function pausesAfter(pauses: readonly Pause[], event: WireEvent): readonly Pause[] {
  switch (event.type) {
    case 'pause':
      return [...pauses, event.pause];
    case 'run.waiting':
      return event.pauses.map((pause) => pauses.find(({ id }) => id === pause.id) ?? pause);
    case 'resume':
      return without(pauses, ({ id }) => id === event.answer.pauseId);
    case 'tool.result':
      return without(pauses, ({ call, branch }) => call.id === event.call.id && branch === event.branch);
    case 'run.finished':
      return without(pauses, () => true);
    default:
      return pauses;
  }
}

/** `null` removes a key. */
function merged<Value>(before: Record<string, Value>, changes: Map<string, Value>): Record<string, Value> {
  if (changes.size === 0) return before;
  return Object.fromEntries([...Object.entries(before), ...changes].filter(([key]) => changes.get(key) !== null));
}

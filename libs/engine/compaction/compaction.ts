import {
  addUsage,
  type Draft,
  type Model,
  type Mutator,
  type PromptMessage,
  type Tool,
  type Usage,
  tokensIn,
} from '#core';
import type { CompactionPolicy } from '../agent-node.ts';
import { isFailure, type RunChild } from '../child.ts';
import { BLOCKED, type Execution, sourceContextOf, type Steps } from '../execution.ts';
import { carryHolders } from '../holders.ts';
import { noteOf } from '../note.ts';
import { conversationOf } from '../place.ts';
import type { Transcript } from '../transcript.ts';
import { split } from './mutators.ts';
import { applyMutators } from './pairing.ts';
import { sizeOf } from './size.ts';
import { summarize } from './summary.ts';

/** No model's window is near this, so a short prompt is no reason to ask a provider for it. */
const SMALL_PROMPT_TOKENS = 3000;
/** A pipeline that cannot get below its trigger waits for this much growth, or it would run, and be stored, at every step. */
const GROWTH = 1.5;
/** Of the prompt's size, what its recent items may keep. */
const RECENT_SHARE = 0.4;

export interface Occasion {
  policy: CompactionPolicy;
  transcript: Transcript;
  tools: readonly Tool[];
  /** The agent's own. Whoever writes its summary is shown no more than its model is. */
  mutators?: readonly Mutator[];
  /** The provider has refused the prompt as too long. */
  isRefused: boolean;
}

export async function isDue(
  { maxItems = Infinity, contextWindow, windowShare }: CompactionPolicy,
  model: Model,
  transcript: Transcript,
): Promise<boolean> {
  const { messages, base } = transcript;
  if (messages.length > Math.max(maxItems, GROWTH * (base?.items ?? 0))) return true;
  const size = sizeOf(transcript);
  const window = contextWindow ?? (size > SMALL_PROMPT_TOKENS ? await model.contextWindow?.() : undefined);
  return window !== undefined && size > Math.max(window * windowShare, GROWTH * (base?.tokens ?? 0));
}

/** Runs the pipeline, and stores what it made of the transcript as an event. */
export async function* compact(
  { policy, transcript, tools, mutators = [], isRefused }: Occasion,
  execution: Execution,
  runChild: RunChild,
): Steps<void> {
  const pinnedTools = tools.filter((tool) => tool.pinned).map((tool) => tool.name);
  let messages: readonly PromptMessage[] = transcript.messages;
  let usage: Usage | undefined;
  for (const [index, step] of policy.steps.entries()) {
    if (step.type === 'mutate') {
      messages = await applyMutators([step.mutator], messages, sourceContextOf(execution));
      continue;
    }
    const pinned = [...(step.pinned ?? (step.type === 'keep_recent' ? ['summary'] : [])), ...pinnedTools];
    const { older, kept } = split(messages, { keep: step.keep, pinned }, tokensIn(messages) * RECENT_SHARE);
    if (older.every(({ isSummary }) => isSummary)) continue;
    if (step.type === 'keep_recent') {
      messages = kept[0]?.role === 'user' ? kept : [noteOf('Earlier messages were left out.'), ...kept];
      continue;
    }
    try {
      const key = `summary-${transcript.spans.at(-1)?.last}-${index}`;
      const shown = await applyMutators(mutators, older, sourceContextOf(execution));
      const summary = yield* summarize(shown, step.writer, key, execution, runChild);
      if (summary === BLOCKED) return BLOCKED;
      messages = [summary.message, ...kept];
      usage = usage ? addUsage(usage, summary.usage) : summary.usage;
    } catch (error) {
      // While the prompt still fits, the user's question matters more than its summary.
      if (isRefused || execution.signal.aborted || !isFailure(error)) throw error;
      return yield { type: 'retry', ...execution.place, reason: `Compaction was put off: ${error.message}` };
    }
  }
  const isChanged =
    messages.length !== transcript.messages.length || messages.some((message, i) => message !== transcript.messages[i]);
  if (!isChanged) return;
  const event = eventFor(transcript, messages, execution);
  yield* [...carryHolders(execution, event.floor), { ...event, usage }];
}

/** The end that the pipeline left alone stays in the log, and is not stored again. */
function eventFor(
  before: Transcript,
  after: readonly PromptMessage[],
  execution: Execution,
): Extract<Draft, { type: 'compaction' }> {
  const { messages, spans, base } = before;
  const { log } = execution.host;
  const previous = base?.reaches ?? (conversationOf(execution.place) ? 0 : log.floor);
  let shared = 0;
  while (shared < Math.min(messages.length, after.length) && messages.at(-1 - shared) === after.at(-1 - shared))
    shared++;

  // The cut must fall where all that is before it also happened before all that is after it.
  const earliest = spans.map(({ first }) => first);
  for (let i = earliest.length - 2; i >= 0; i--) earliest[i] = Math.min(earliest[i]!, earliest[i + 1]!);
  let cut = 0;
  let reaches = previous;
  for (; cut < spans.length && (cut < messages.length - shared || earliest[cut]! <= reaches); cut++)
    reaches = Math.max(reaches, spans[cut]!.last);

  const head = after.slice(0, after.length - (messages.length - cut));
  return {
    type: 'compaction',
    ...execution.place,
    reaches,
    head,
    floor: floorAfter(previous, reaches, execution),
    items: after.length,
    tokens: tokensIn(after),
  };
}

/** The log is still needed from where the furthest-behind agent that has spoken lately reads it, and for the whole run. */
function floorAfter(previous: number, reaches: number, { host: { log }, run, place }: Execution): number {
  if (conversationOf(place)) return log.floor;
  const reachOf = new Map<string | undefined, number>();
  const speakers = new Set<string | undefined>();
  for (const event of log.events) {
    if (conversationOf(event)) continue;
    if (event.type === 'compaction') reachOf.set(event.branch, event.reaches);
    if (event.type === 'message' && event.model && event.seq > previous) speakers.add(event.branch);
  }
  speakers.delete(place.branch);
  const needed = Math.min(reaches, run.started.seq - 1, ...speakers.values().map((branch) => reachOf.get(branch) ?? 0));
  // Events point at earlier ones of their run, so a run stays whole.
  const start = log.events.findLast(({ type, seq }) => type === 'run.started' && seq <= needed + 1);
  return Math.max(log.floor, (start?.seq ?? 1) - 1);
}

import type { StopReason } from '@agentclientprotocol/sdk';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type Answer,
  takesReply,
  KeelsonError,
  type Pause,
  type UserPart,
  type WireEvent,
  type WireEventOf,
} from '#core';
import { wordsOf } from '../pause-words.ts';
import { askEditor } from './answers.ts';
import type { AcpBackend, Signals } from './backend.ts';
import { offeredTools } from './editor-tools.ts';
import { type Editor, unlessAborted } from './editor.ts';
import type { Updates } from './updates.ts';

/** How often a run that waits for someone else is looked at. */
const LOOK_MS = 500;

const STOP_REASONS: Record<string, StopReason> = {
  cancelled: 'cancelled',
  max_steps: 'max_turn_requests',
  max_model_calls: 'max_turn_requests',
  length: 'max_tokens',
};

/** One prompt: a run, and its pauses, until it ends or the next prompt has to answer it. */
export class Turn {
  /** A run can still be seen waiting for an answer that is on its way, and no command may run twice for that. */
  readonly #handled = new Set<string>();
  #finishReason = '';

  constructor(
    private readonly backend: AcpBackend,
    private readonly editor: Editor,
    private readonly updates: Updates,
    private readonly signals: Signals,
  ) {}

  async play(parts: UserPart[]): Promise<StopReason> {
    const { backend, editor, updates, signals } = this;
    const { sessionId } = editor;
    const signal = AbortSignal.any([signals.cancelled, signals.closed]);
    updates.speech.interject();
    const report = (problem: string): Promise<void> =>
      editor.show([updates.speech.say(crypto.randomUUID(), `(${problem})`)]);
    const tools = await unlessAborted(editor.servers.offer(offeredTools(editor), report), signal);
    let end = await this.#relay(backend.run(sessionId, parts, tools, signals));
    while (end.type === 'run.waiting') {
      const pauses = end.pauses;
      const unhandled = pauses.filter(({ id }) => !this.#handled.has(id));
      const next = unhandled.find((pause) => !takesReply(pause) || editor.capabilities.elicitation?.form);
      if (!next && unhandled.length === pauses.length && pauses.length === 1 && !signal.aborted) {
        await editor.show([updates.speech.say(pauses[0]!.id, wordsOf(pauses[0]!))]);
        return 'end_turn';
      }
      const answers = await this.#answers(next, unhandled, signal).catch((error: unknown) => {
        if (!signals.cancelled.aborted) throw error;
        return [];
      });
      end = await this.#relay(
        backend.resume({ sessionId, invocationId: end.invocationId, after: end.seq ?? 0 }, answers, signals),
      );
    }
    return this.#stopReason(end);
  }

  /** One at a time, so that what was done in the editor is stored before more is asked. */
  async #answers(pause: Pause | undefined, unhandled: Pause[], signal: AbortSignal): Promise<Answer[]> {
    const { backend, editor, updates } = this;
    signal.throwIfAborted();
    if (pause) {
      this.#handled.add(pause.id);
      if (await backend.mayAnswer(pause)) return [await askEditor(pause, editor, updates, signal)];
      await editor.show([updates.speech.say(pause.id, `(The call of "${pause.call.name}" awaits approval by staff.)`)]);
    } else if (unhandled.length > 1) {
      // Without forms, only the next prompt can answer a question, and it answers one.
      const [, ...others] = unhandled;
      for (const { id } of others) this.#handled.add(id);
      return others.map(({ id }) => ({
        pauseId: id,
        decision: 'deny',
        reason: 'The user takes one question at a time. Ask again later.',
      }));
    } else await sleep(LOOK_MS, undefined, { signal });
    return [];
  }

  async #relay(events: AsyncIterable<WireEvent>): Promise<WireEventOf<'run.finished' | 'run.waiting'>> {
    for await (const event of events) {
      await this.editor.show(this.updates.translate(event));
      if (event.type === 'message' && event.turnComplete) this.#finishReason = String(event.finishReason);
      if (event.type === 'run.finished' || event.type === 'run.waiting') return event;
    }
    throw new KeelsonError('run_lost', 'The run gave no sign of its end.');
  }

  #stopReason({ status, errorCode = '', errorMessage }: WireEventOf<'run.finished'>): StopReason {
    if (status === 'completed') return STOP_REASONS[this.#finishReason] ?? 'end_turn';
    const reason = STOP_REASONS[status] ?? STOP_REASONS[errorCode];
    if (reason) return reason;
    // ACP's "refusal" promises that the prompt is left out of later turns, and a session forgets nothing.
    throw new KeelsonError(errorCode || 'run_failed', errorMessage ?? `The run was ${status}.`);
  }
}

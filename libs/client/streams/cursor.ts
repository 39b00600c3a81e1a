import type { WireEvent, WireEventOf } from '#core';
import { deltaOf, saidIn } from '../conversation/speech.ts';

/** How far a reader has come: in the log, and in each message that is being written. */
export class Cursor {
  readonly #given = new Map<string, { scope: string | undefined; lengths: Map<string | number, number> }>();

  constructor(public seq: number) {}

  /** What of the event is new to the reader. */
  pass(event: WireEvent): WireEvent[] {
    if (event.type === 'delta') {
      const { kind, text } = deltaOf(event);
      return this.#delta(event, kind, text, event.offset);
    }
    if (event.type === 'tool.args') {
      const unseen = this.#unseen(event, event.call.index, event.text, event.offset);
      return unseen.text ? [{ ...event, ...unseen }] : [];
    }
    if (event.seq === undefined) return [event];
    if (event.seq <= this.seq) return [];
    this.seq = event.seq;
    if (event.type === 'message') return [...this.#rest(event), event];
    if (event.type === 'run.finished') this.#given.clear();
    if (event.type === 'retry')
      for (const [id, { scope }] of this.#given) if (scope === event.scope) this.#given.delete(id);
    return [event];
  }

  /** A message that ended while the reader was away comes whole, and one who adds up deltas would end short. */
  #rest(message: WireEventOf<'message'>): WireEvent[] {
    if (message.content.role !== 'model' || message.quiet) return [];
    const { text, reasoning } = saidIn(message.content.parts);
    const rest = [...this.#delta(message, 'reasoning', reasoning, 0), ...this.#delta(message, 'text', text, 0)];
    this.#given.delete(message.id);
    return rest;
  }

  #delta(event: WireEvent, kind: 'text' | 'reasoning', piece: string, at: number): WireEventOf<'delta'>[] {
    const { text, offset } = this.#unseen(event, kind, piece, at);
    if (!text) return [];
    const { id, time, invocationId, branch, scope, author } = event;
    return [
      {
        id,
        type: 'delta',
        time,
        invocationId,
        branch,
        scope,
        author,
        offset,
        partial: true,
        turnComplete: false,
        interrupted: false,
        actions: { stateDelta: {}, artifactDelta: {}, escalate: false },
        content: { role: 'model', parts: [kind === 'text' ? { text } : { reasoning: { text } }] },
      },
    ];
  }

  /** One who joins in the middle of a message is first sent its text so far. */
  #unseen(
    { id, scope }: WireEvent,
    part: string | number,
    piece: string,
    at: number,
  ): { text: string; offset: number } {
    const given = this.#given.get(id) ?? { scope, lengths: new Map<string | number, number>() };
    const offset = Math.max(at, given.lengths.get(part) ?? 0);
    const text = piece.slice(offset - at);
    given.lengths.set(part, offset + text.length);
    this.#given.set(id, given);
    return { text, offset };
  }
}

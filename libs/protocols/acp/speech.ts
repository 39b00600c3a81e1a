import type { SessionUpdate } from '@agentclientprotocol/sdk';
import { reasoningOf, textOf, type WireEvent } from '#core';
import { blocksOf, textBlock } from './content.ts';

/** What agents write. An editor has one column of text, so one message streams at a time and the others follow it whole. */
export class Speech {
  #streaming: { id: string; scope: string | undefined; text: number; reasoning: number } | undefined;
  #held: WireEvent[] = [];
  /** The message whose text was the last thing shown. */
  #lastShown: string | undefined;

  /** Of a delta or a model's message. */
  take(event: WireEvent): SessionUpdate[] {
    const { id, scope } = event;
    // A message that was given up is followed by another in its place.
    if (!this.#streaming || (this.#streaming.scope === scope && this.#streaming.id !== id))
      this.#streaming = { id, scope, text: 0, reasoning: 0 };
    const streaming = this.#streaming;
    if (streaming.id !== id) {
      if (!event.partial) this.#held.push(event);
      return [];
    }
    const parts = event.content?.parts ?? [];
    const offset = event.type === 'delta' ? event.offset : 0;
    const updates: SessionUpdate[] = [];
    for (const [kind, whole] of [
      ['reasoning', reasoningOf(parts)],
      ['text', textOf(parts)],
    ] as const) {
      const text = offset > streaming[kind] ? '' : whole.slice(streaming[kind] - offset);
      streaming[kind] += text.length;
      // An agent that is called as a tool speaks to its caller, not to the user.
      const isThought = kind === 'reasoning' || scope?.includes('@');
      if (text)
        updates.push(
          isThought
            ? { sessionUpdate: 'agent_thought_chunk', messageId: id, content: textBlock(text) }
            : this.say(id, text),
        );
    }
    if (event.partial) return updates;
    for (const content of blocksOf(parts.filter((part) => !('text' in part))))
      updates.push({ sessionUpdate: 'agent_message_chunk', messageId: id, content });
    return [...updates, ...this.flush()];
  }

  /** Editors that ignore message ids would run two messages together. */
  say(messageId: string, text: string): SessionUpdate {
    const gap = (this.#lastShown ?? messageId) === messageId ? '' : '\n\n';
    this.#lastShown = messageId;
    return { sessionUpdate: 'agent_message_chunk', messageId, content: textBlock(gap + text) };
  }

  /** What was shown cannot be taken back, so the user is told. */
  retry({ id, scope }: WireEvent): SessionUpdate[] {
    const streaming = this.#streaming;
    if (!streaming || streaming.scope !== scope) return [];
    return [...(streaming.text > 0 ? [this.say(id, '(That answer was cut off. Trying again.)')] : []), ...this.flush()];
  }

  /** Something else has been shown. */
  interject(): void {
    this.#lastShown = undefined;
  }

  flush(): SessionUpdate[] {
    this.#streaming = undefined;
    return this.#held.splice(0).flatMap((event) => this.take(event));
  }
}

import { deltaOf, saidIn } from '#client/conversation/speech';
import type { Json, WireEvent, WireEventOf } from '#core';
import { oneLine, type Style, write } from '../output.ts';

const QUOTED_CHARS = 200;

export interface TranscriptOptions {
  /** Where speech goes. Without it, only tool calls are shown. */
  speech?: NodeJS.WriteStream;
  /** Where tool calls and notices go. */
  notes: NodeJS.WriteStream;
  /** The agent that needs no introduction. */
  agent?: string;
}

/** The message that is being written, and how much of it has been shown. */
interface Floor {
  id: string;
  branch: string;
  kind?: 'text' | 'reasoning';
  shown: number;
}

/** Shows events as they come. Agents that work at once take turns, so that their words do not mingle. */
export class Transcript {
  #floor: Floor | undefined;
  #held: WireEvent[] = [];
  #speaker: string | undefined;
  #isMidLine = false;

  constructor(private readonly options: TranscriptOptions) {
    this.#speaker = options.agent;
  }

  show(event: WireEvent): void {
    if (event.type === 'run.finished' || event.type === 'run.waiting') this.flush();
    else if (this.#floor && this.#floor.branch !== event.branch) this.#held.push(event);
    else this.#render(event);
  }

  /** Shows what was held back, and ends the line. */
  flush(): void {
    while (this.#floor) this.#yieldFloor();
  }

  #render(event: WireEvent): void {
    if (event.type === 'delta') this.#speak(event, deltaOf(event));
    else if (event.type === 'message') this.#message(event);
    else if (event.type === 'tool.result' || event.type === 'notification') this.#result(event);
    else if (event.type === 'compaction') this.#note('(older messages were compacted)', 'dim');
    else if (event.type === 'agent.finished') this.#yieldFloor();
    else if (event.type === 'retry' && this.#floor) {
      this.#note('(that answer broke off, and begins again)', 'yellow');
      this.#yieldFloor();
    }
  }

  #message(event: WireEventOf<'message'>): void {
    const { role, parts } = event.content;
    const { text } = saidIn(parts);
    if (role === 'user') return this.#note(`> ${text}`, 'bold');
    this.#speak(event, { kind: 'text', text: text.slice(this.#floor?.id === event.id ? this.#floor.shown : 0) });
    for (const part of parts) {
      const call = ('functionCall' in part && part.functionCall) || ('providerCall' in part && part.providerCall);
      if (call) this.#note(`→ ${call.name} ${quote(call.args)}`, 'cyan');
    }
    this.#yieldFloor();
  }

  #result({ call, content, errorCode, errorMessage }: WireEventOf<'tool.result'> | WireEventOf<'notification'>): void {
    if (errorCode)
      return this.#note(`✗ ${call.name} ${errorCode}: ${oneLine(errorMessage ?? '', QUOTED_CHARS)}`, 'red');
    const [part] = content.parts;
    const result = part && ('functionResponse' in part ? part.functionResponse.response : 'data' in part && part.data);
    this.#note(`← ${call.name} ${quote(result ?? null)}`, 'dim');
  }

  #speak({ id, branch, author }: WireEvent, { kind, text }: ReturnType<typeof deltaOf>): void {
    const { speech, notes } = this.options;
    if (!speech || !text) return;
    if (this.#floor?.id !== id) this.#floor = { id, branch, shown: 0 };
    if (author !== this.#speaker) this.#note(`[${(this.#speaker = author)}]`, 'magenta');
    if (kind !== this.#floor.kind) this.#endLine();
    this.#floor.kind = kind;
    if (kind === 'text') this.#floor.shown += text.length;
    write(kind === 'text' ? speech : notes, text, kind === 'text' ? undefined : 'dim');
    this.#isMidLine = !text.endsWith('\n');
  }

  #note(line: string, style: Style): void {
    this.#endLine();
    write(this.options.notes, line, style);
    write(this.options.notes, '\n');
  }

  #endLine(): void {
    if (this.#isMidLine) write(this.options.speech!, '\n');
    this.#isMidLine = false;
  }

  #yieldFloor(): void {
    this.#endLine();
    this.#floor = undefined;
    for (const event of this.#held.splice(0)) this.show(event);
  }
}

function quote(value: Json): string {
  return oneLine(JSON.stringify(value), QUOTED_CHARS);
}

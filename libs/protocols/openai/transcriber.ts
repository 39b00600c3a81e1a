import {
  addUsage,
  type EventOf,
  KeelsonError,
  NO_USAGE,
  type OutputFormat,
  type Pause,
  renderJson,
  type SessionEvent,
  type StoredEvent,
  textOf,
  type ToolSpec,
  type Usage,
} from '#core';
import { resolveAnswer } from '#engine/answer';
import { wordsOf } from '../pause-words.ts';
import { idInRun, idOfPause } from './call-ids.ts';

export interface Terms {
  /** The caller's own. It would run any call that it is shown. */
  tools: readonly ToolSpec[];
  hasSession: boolean;
  /** Whether text may go out before its message is whole and accepted. */
  isLive: boolean;
  /** The answer is a value, so that no other words may go with it. */
  isStructured: boolean;
  /** What the request demands of that value. */
  format: OutputFormat | undefined;
}

export interface ToolCall {
  id: string;
  type: 'function';
  function: { name: string; arguments: string };
}

export interface Ending {
  finishReason: 'stop' | 'length' | 'content_filter' | 'tool_calls';
  toolCalls: ToolCall[];
  /** Those that cannot be answered through this API. */
  pauses: Pause[];
  usage: Usage;
}

const FINISH_REASONS: Record<string, Ending['finishReason']> = { length: 'length', filter: 'content_filter' };

/** A run as the text of one completion: what the agent that holds the conversation says, or else the final answer. */
export class Transcriber {
  ending: Ending | undefined;
  /** The run waits for something that no later request can bring. */
  isAbandoned = false;
  private usage = NO_USAGE;
  private finishReason: Ending['finishReason'] = 'stop';
  private hasText = false;
  /** The scopes of the agents to which the top one has handed the conversation, in the first `scanned` events. */
  private readonly holders = new Set<string | undefined>();
  private scanned = 0;
  private lastSaid: number | undefined;
  /** Of the unfinished message, what the client has, and how much of that the current attempt has written. */
  private sent = '';
  private written = 0;

  /** `run` holds the log from the run's start, at least as far as the events that are taken. */
  constructor(
    private readonly run: readonly StoredEvent[],
    private readonly terms: Terms,
  ) {}

  /** Returns the text to add. Throws if the run did not succeed. */
  take(event: SessionEvent): string {
    if (event.type === 'delta') return event.kind === 'text' && this.isLive(event) ? this.write(event.text) : '';
    if ('usage' in event && event.usage) this.usage = addUsage(this.usage, event.usage);
    if (event.type === 'retry' && this.isHeard(event)) this.written = 0;
    if (event.type === 'message' && event.content.role === 'model') return this.message(event);
    if (event.type === 'run.waiting') return this.wait(event);
    return event.type === 'run.finished' ? this.finish(event) : '';
  }

  isLive(event: SessionEvent): boolean {
    return this.terms.isLive && this.isHeard(event);
  }

  private isHeard({ scope }: SessionEvent): boolean {
    if (this.terms.isStructured) return false;
    if (!scope) return true;
    for (; this.scanned < this.run.length; this.scanned++) {
      const event = this.run[this.scanned]!;
      if (event.type === 'agent.started' && event.holds === '') this.holders.add(event.scope);
    }
    return this.holders.has(scope);
  }

  private message(event: EventOf<'message'>): string {
    this.finishReason = FINISH_REASONS[event.finishReason ?? ''] ?? 'stop';
    if (!this.isHeard(event)) return '';
    if (event.rejected) {
      this.written = 0;
      return '';
    }
    this.lastSaid = event.seq;
    return this.say(textOf(event.content.parts).slice(this.written));
  }

  /** Text that was sent cannot be taken back. After a retry the stream goes on only if the model says the same again. */
  private write(text: string): string {
    const known = this.written < this.sent.length ? this.sent.slice(this.written, this.written + text.length) : '';
    if (!text.startsWith(known)) throw diverged();
    const added = text.slice(known.length);
    const gap = added && this.hasText && !this.sent ? '\n\n' : '';
    this.written += text.length;
    this.sent += added;
    this.hasText ||= added !== '';
    return gap + added;
  }

  private say(rest: string): string {
    const added = this.write(rest);
    if (this.written < this.sent.length) throw diverged();
    [this.sent, this.written] = ['', 0];
    return added;
  }

  private wait({ pauses: open, runId }: EventOf<'run.waiting'>): string {
    const { tools, hasSession } = this.terms;
    const isHeld = !hasSession && hasWorked(this.run);
    const isCallers = ({ kind, call }: Pause): boolean =>
      kind === 'client_tool' && tools.some(({ name }) => name === call.name);
    const toolCalls = open.filter(isCallers).map(({ id, call }): ToolCall => ({
      id: isHeld ? idInRun(runId, id) : idOfPause(id),
      type: 'function',
      function: { name: call.name, arguments: JSON.stringify(call.args) },
    }));
    const others = open.filter((pause) => !isCallers(pause));
    const pauses = others.filter(({ kind }) => kind !== 'input');
    // The reply to a question would begin a new run, which would do again what the agents before have done.
    const isMidway = isHeld && toolCalls.length === 0 && hasActed(this.run);
    const stuck = hasSession ? undefined : (pauses[0] ?? (isMidway ? others[0] : undefined));
    this.isAbandoned = !hasSession && (!isHeld || toolCalls.length === 0 || stuck !== undefined);
    if (stuck) {
      const cure = 'Without a session nobody can answer that. Send the header X-Session-Id.';
      throw new KeelsonError('needs_session', `${describe(stuck)} ${cure}`);
    }
    this.ending = { finishReason: toolCalls.length > 0 ? 'tool_calls' : 'stop', toolCalls, pauses, usage: this.usage };
    return toolCalls.length > 0 ? '' : this.say(others.map(describe).join('\n'));
  }

  private finish({ status, error, answer }: EventOf<'run.finished'>): string {
    if (status !== 'completed')
      throw new KeelsonError(error?.code ?? status, error?.message ?? 'The run was cancelled.');
    this.ending = { finishReason: this.finishReason, toolCalls: [], pauses: [], usage: this.usage };
    const output = answer === this.lastSaid ? undefined : resolveAnswer(answer, this.run);
    return this.say(this.formatted(output === undefined ? '' : renderJson(output)));
  }

  /** A client parses the answer unchecked, unless its finish reason says that it is not whole. */
  private formatted(text: string): string {
    const reading = this.finishReason === 'stop' ? this.terms.format?.read(text) : undefined;
    if (!reading) return text;
    if ('value' in reading) return JSON.stringify(reading.value);
    throw new KeelsonError('invalid_output', `The answer does not meet "response_format". ${reading.problem}`);
  }
}

/** Whether the run has done more than the caller's history tells, so that only this run can go on from here. */
function hasWorked(run: readonly StoredEvent[]): boolean {
  const callers = new Set(
    run.flatMap((event) => (event.type === 'pause' && event.pause.kind === 'client_tool' ? event.call : [])),
  );
  return run.some(
    (event) => event.type === 'agent.started' || (event.type === 'tool.started' && !callers.has(event.call)),
  );
}

/** Whether a step of a workflow is over, and a call of the run has had its effect. */
function hasActed(run: readonly StoredEvent[]): boolean {
  const unsafe = new Set(run.flatMap((event) => (event.type === 'tool.started' && event.unsafe ? event.call : [])));
  return (
    run.some(({ type }) => type === 'agent.finished') &&
    run.some((event) => event.type === 'tool.result' && unsafe.has(event.call))
  );
}

function describe(pause: Pause): string {
  const { kind, call } = pause;
  const message = wordsOf(pause);
  if (kind === 'input') return message;
  const awaited = { approval: 'an approval', auth: 'a sign-in', client_tool: "a client's result" }[kind];
  return `The call "${call.name}" waits for ${awaited}.${message ? ` ${message}` : ''}`;
}

function diverged(): KeelsonError {
  return new KeelsonError(
    'answer_restarted',
    'The model began its answer again after part of it was sent. Send the request again.',
  );
}

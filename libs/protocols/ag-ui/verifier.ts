import type { Message } from '@ag-ui/core';
import { type AgUiEvent, type AgUiEventOf, subagentOf } from './events.ts';

type Kind = 'message' | 'tool call' | 'reasoning' | 'reasoning message' | 'step' | 'subagent';
type Rule = readonly ['opens' | 'continues' | 'closes', Kind] | 'run' | 'free' | 'shorthand';

/** Where each type of event may stand in a stream. */
export const RULES: Record<AgUiEvent['type'], Rule> = {
  RUN_STARTED: 'run',
  RUN_FINISHED: 'run',
  RUN_ERROR: 'run',
  TEXT_MESSAGE_START: ['opens', 'message'],
  TEXT_MESSAGE_CONTENT: ['continues', 'message'],
  TEXT_MESSAGE_END: ['closes', 'message'],
  TEXT_MESSAGE_CHUNK: 'shorthand',
  TOOL_CALL_START: ['opens', 'tool call'],
  TOOL_CALL_ARGS: ['continues', 'tool call'],
  TOOL_CALL_END: ['closes', 'tool call'],
  TOOL_CALL_CHUNK: 'shorthand',
  TOOL_CALL_RESULT: 'free',
  REASONING_START: ['opens', 'reasoning'],
  REASONING_END: ['closes', 'reasoning'],
  REASONING_MESSAGE_START: ['opens', 'reasoning message'],
  REASONING_MESSAGE_CONTENT: ['continues', 'reasoning message'],
  REASONING_MESSAGE_END: ['closes', 'reasoning message'],
  REASONING_MESSAGE_CHUNK: 'shorthand',
  REASONING_ENCRYPTED_VALUE: 'free',
  STEP_STARTED: ['opens', 'step'],
  STEP_FINISHED: ['closes', 'step'],
  SUBAGENT_STARTED: ['opens', 'subagent'],
  SUBAGENT_FINISHED: ['closes', 'subagent'],
  SUBAGENT_ERROR: ['closes', 'subagent'],
  STATE_SNAPSHOT: 'free',
  STATE_DELTA: 'free',
  MESSAGES_SNAPSHOT: 'free',
  ACTIVITY_SNAPSHOT: 'free',
  ACTIVITY_DELTA: 'free',
  CUSTOM: 'free',
  RAW: 'free',
};

/** Checks the order of one run's events. It looks at ids alone, so it is cheap enough for every stream. */
export class Verifier {
  private phase: 'before' | 'running' | 'over' = 'before';
  private readonly open = new Map<string, AgUiEvent>();
  /** The subagent of all that has been seen, whether or not it is still open. */
  private readonly owners = new Map<string, string | undefined>();

  /** Events may go on with the messages and calls in `history`. */
  constructor(history: readonly Message[] = []) {
    this.learn(history);
  }

  /** The events that opened what is not closed yet, oldest first. */
  get openers(): AgUiEvent[] {
    return [...this.open.values()];
  }

  /** Takes back the end of the run. */
  reopen(): void {
    this.phase = 'running';
  }

  /** Whether what the event opens, continues or closes is open. */
  isOpen(event: AgUiEvent): boolean {
    const rule = RULES[event.type];
    return typeof rule !== 'string' && this.open.has(keyOf(rule[1], event));
  }

  /** Takes the next event, or says why it cannot be the next. One that is refused changes nothing. */
  refuse(event: AgUiEvent): string | undefined {
    const problem = this.take(event);
    return problem && `${event.type} is out of order: ${problem}.`;
  }

  private take(event: AgUiEvent): string | undefined {
    const rule = RULES[event.type];
    if (this.phase === 'over') return 'the run has ended';
    if (rule === 'run') return this.takeRunEvent(event);
    if (this.phase === 'before') return 'the run has not started';
    if (rule === 'shorthand') return 'chunks must be expanded first';
    if (rule === 'free') return this.takeFree(event);

    const [action, kind] = rule;
    const key = keyOf(kind, event);
    if (this.open.has(key) === (action === 'opens'))
      return `the ${key} is ${action === 'opens' ? 'already' : 'not'} open`;
    // A span of reasoning and its message may share an id, and then have one owner.
    const owned = kind === 'reasoning' ? keyOf('reasoning message', event) : key;
    const problem = this.misattribution(owned, event) ?? (action === 'opens' ? this.claim(owned, event) : undefined);
    if (problem) return problem;
    if (action === 'opens') this.open.set(key, event);
    if (action === 'closes') this.open.delete(key);
    return undefined;
  }

  private takeRunEvent({ type }: AgUiEvent): string | undefined {
    if (type === 'RUN_STARTED' && this.phase === 'running') return 'the run has already started';
    if (type === 'RUN_FINISHED' && this.phase === 'before') return 'the run has not started';
    if (type === 'RUN_FINISHED' && this.open.size > 0) return `the ${this.open.keys().next().value} is still open`;
    this.phase = type === 'RUN_STARTED' ? 'running' : 'over';
    return undefined;
  }

  private takeFree(event: AgUiEvent): string | undefined {
    if (event.type === 'MESSAGES_SNAPSHOT') this.learn(event.messages);
    if (
      event.type === 'ACTIVITY_SNAPSHOT' &&
      (event.replace !== false || !this.owners.has(`activity ${event.messageId}`))
    )
      this.owners.set(`activity ${event.messageId}`, event.subagentRunId);
    if (event.type === 'ACTIVITY_DELTA') return this.misattribution(`activity ${event.messageId}`, event);
    if (event.type === 'REASONING_ENCRYPTED_VALUE')
      return (
        this.misattribution(`${event.subtype === 'message' ? 'message' : 'tool call'} ${event.entityId}`, event) ??
        this.misattribution(`reasoning message ${event.entityId}`, event)
      );
    if (event.type !== 'TOOL_CALL_RESULT') return undefined;
    const key = keyOf('tool call', event);
    const unfinished = [key, `message ${event.messageId}`].find((each) => this.open.has(each));
    if (unfinished) return `the ${unfinished} is still open`;
    if (!this.owners.has(key)) return `the ${key} was never made`;
    this.owners.set(`message ${event.messageId}`, event.subagentRunId);
    return undefined;
  }

  private claim(key: string, event: AgUiEvent): string | undefined {
    let owner = subagentOf(event);
    if (event.type === 'SUBAGENT_STARTED') {
      if (this.owners.has(key)) return `the ${key} has already run`;
      const parent = event.parentSubagentRunId;
      if (parent !== undefined && !this.owners.has(`subagent ${parent}`))
        return `the subagent ${parent} has not started`;
    } else if (event.type === 'TOOL_CALL_START' && this.owners.has(`message ${event.parentMessageId}`)) {
      const parentsOwner = this.owners.get(`message ${event.parentMessageId}`);
      owner ??= this.owners.has(key) ? this.owners.get(key) : parentsOwner;
      if (owner !== parentsOwner) return `the ${key} and its message belong to different agents`;
    }
    if (!this.owners.has(key)) this.owners.set(key, owner);
    return undefined;
  }

  /** An event without a tag stands for its opener's. */
  private misattribution(key: string, event: AgUiEvent): string | undefined {
    const tag = subagentOf(event);
    const isAnothers = tag !== undefined && this.owners.has(key) && this.owners.get(key) !== tag;
    return isAnothers ? `the ${key} does not belong to the subagent ${tag}` : undefined;
  }

  private learn(messages: readonly Message[]): void {
    for (const message of messages) {
      const { id, role, subagentRunId } = message;
      const kind = role === 'reasoning' ? 'reasoning message' : role === 'activity' ? role : 'message';
      this.owners.set(`${kind} ${id}`, subagentRunId);
      if (role === 'assistant')
        for (const call of message.toolCalls ?? []) this.owners.set(`tool call ${call.id}`, subagentRunId);
    }
  }
}

function keyOf(kind: Kind, event: AgUiEvent): string {
  if (kind === 'subagent') return `subagent ${subagentOf(event)}`;
  if (kind === 'tool call') return `tool call ${(event as AgUiEventOf<'TOOL_CALL_END'>).toolCallId}`;
  if (kind !== 'step') return `${kind} ${(event as AgUiEventOf<'REASONING_END'>).messageId}`;
  const { stepName, subagentRunId } = event as AgUiEventOf<'STEP_STARTED'>;
  return `step ${JSON.stringify(stepName)}${subagentRunId === undefined ? '' : ` of ${subagentRunId}`}`;
}

/** The event that closes what `opener` opened. */
export function closerOf(opener: AgUiEvent): AgUiEvent {
  const subagentRunId = subagentOf(opener);
  switch (opener.type) {
    case 'TEXT_MESSAGE_START':
      return { type: 'TEXT_MESSAGE_END', messageId: opener.messageId, subagentRunId };
    case 'TOOL_CALL_START':
      return { type: 'TOOL_CALL_END', toolCallId: opener.toolCallId, subagentRunId };
    case 'REASONING_START':
      return { type: 'REASONING_END', messageId: opener.messageId, subagentRunId };
    case 'REASONING_MESSAGE_START':
      return { type: 'REASONING_MESSAGE_END', messageId: opener.messageId, subagentRunId };
    case 'STEP_STARTED':
      return { type: 'STEP_FINISHED', stepName: opener.stepName, subagentRunId };
    case 'SUBAGENT_STARTED':
      return { type: 'SUBAGENT_FINISHED', subagentRunId: opener.subagentRunId };
    default:
      throw new TypeError(`${opener.type} opens nothing.`);
  }
}

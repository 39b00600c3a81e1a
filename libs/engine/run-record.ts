import {
  applyDelta,
  callsOf,
  canonicalJson,
  type EventOf,
  type FunctionCall,
  type Json,
  type JsonObject,
  type Source,
  type Pause,
  type Place,
  type StoredEvent,
} from '#core';
import { charsOf } from './json-size.ts';
import { conversationOf, parentScope, placeOf, scopesOf } from './place.ts';

export interface PauseRecord {
  pause: Pause;
  resume?: EventOf<'resume'>;
}

export interface CallRecord {
  key: string;
  place: Place;
  /** With the arguments that an approver gave, if they changed them. */
  functionCall: FunctionCall;
  /** Pauses before its start. */
  approvals: PauseRecord[];
  /** Pauses that the tool itself raised. */
  questions: PauseRecord[];
  started?: EventOf<'tool.started'>;
  /** Dispatched, and neither finished nor paused since. */
  isInFlight: boolean;
  result?: EventOf<'tool.result'>;
}

export interface ExecutionRecord {
  place: Place;
  children: ExecutionRecord[];
  /** The versions that it, and those below it, have saved. */
  artifacts?: Map<string, number>;
  finished?: EventOf<'agent.finished'>;
  lastMessage?: EventOf<'message'>;
  /** Those of `lastMessage`. */
  calls: CallRecord[];
  steps: number;
  rejections: number;
  /** By id: the calls that no model asked for, and the ids of the messages that no model wrote. */
  ownCalls: Map<string, CallRecord>;
  saidIds: Set<string | undefined>;
  decisions: Map<string, Json>;
  /** What its tools drew on. */
  sources: Map<string, Source>;
  /** The run's working time when it began. */
  beganAt: number;
}

/** What the log says of one run, indexed so that each execution can see what it has already done. */
export class RunRecord {
  readonly executions = new Map<string, ExecutionRecord>();
  readonly calls = new Map<string, CallRecord>();
  /** The state changes that each parallel branch has made so far; `null` stays, since it must remove a key at the join. */
  readonly lanes = new Map<string, JsonObject>();
  /** The events under each call of an agent tool. */
  readonly conversations = new Map<string, StoredEvent[]>();
  private readonly unknownOutcomes = new Set<string>();
  /** What its workflows have added to the log. */
  readonly size = { events: 0, items: 0, chars: 0 };
  modelCalls = 0;
  /** With those that are under way or have failed, which the log does not show. */
  begunModelCalls = 0;
  lastUserMessage: EventOf<'message'> | undefined;
  /** The branches that have been given a `context`. */
  readonly hasContext = new Set<string | undefined>();
  private waitingSince: number | undefined;
  private waitedSeconds = 0;

  constructor(readonly started: EventOf<'run.started'>) {
    this.open(started);
  }

  get id(): string {
    return this.started.runId;
  }

  /** For a person. */
  get isWaiting(): boolean {
    return this.waitingSince !== undefined;
  }

  /** A clock, in seconds, that stands still while the run waits for a person. */
  workingTime(now: number): number {
    return (this.waitingSince ?? now) - this.waitedSeconds;
  }

  apply(event: StoredEvent): void {
    this.waitedSeconds += event.time - (this.waitingSince ?? event.time);
    this.waitingSince = event.type === 'run.waiting' ? event.time : undefined;
    if (event.lane && event.stateDelta)
      this.lanes.set(event.lane, { ...this.lanes.get(event.lane), ...event.stateDelta });
    if ('artifactDelta' in event && event.artifactDelta) this.noteArtifacts(event, event.artifactDelta);
    if (event.scope || event.type === 'decision') this.measure(event);
    const conversation = conversationOf(event);
    if (conversation && !this.conversations.has(conversation)) this.conversations.set(conversation, []);
    this.conversations.get(conversation)?.push(event);

    if (event.type === 'agent.started') this.open(event);
    else if (event.type === 'agent.finished') this.executionAt(event).finished = event;
    else if (event.type === 'decision' || event.type === 'custom')
      this.executionAt(event).decisions.set(event.key, event.value);
    else if (event.type === 'context') this.hasContext.add(event.branch);
    else if (event.type === 'compaction' && event.usage?.outputTokens) this.modelCalls++;
    else if (event.type === 'message') this.applyMessage(event);
    else if (event.type === 'notification' && event.outcomeUnknown)
      this.unknownOutcomes.add(signatureOf(event.functionCall));
    else if ('call' in event) this.applyToCall(event);
  }

  executionAt(place: Place): ExecutionRecord {
    return this.executions.get(place.scope ?? '')!;
  }

  /** The state that an execution inside `lanes` sees. */
  stateIn(base: JsonObject, lanes: readonly string[]): JsonObject {
    return lanes.reduce((state, lane) => applyDelta(state, this.lanes.get(lane)), base);
  }

  /** The same, for one that is known only by its place. */
  stateAt(base: JsonObject, place: Place): JsonObject {
    return this.stateIn(base, scopesOf(place));
  }

  /** What the branches around a place have changed in the state, outermost first. */
  changesAt(place: Place): JsonObject[] {
    return scopesOf(place)
      .map((scope) => this.lanes.get(scope))
      .filter((changes) => changes !== undefined);
  }

  /** The execution in `scope` and the unfinished ones below it, each before its children. */
  unfinishedIn(scope: string): ExecutionRecord[] {
    const found = [this.executions.get(scope)!];
    for (const { children } of found) for (const child of children) if (!child.finished) found.push(child);
    return found;
  }

  openCallsIn(scope: string): CallRecord[] {
    const calls = this.unfinishedIn(scope).flatMap(({ calls, ownCalls }) => [...ownCalls.values(), ...calls]);
    return [...new Set(calls)].filter((call) => !call.result);
  }

  repeatsUnknownOutcome(call: FunctionCall): boolean {
    return this.unknownOutcomes.size > 0 && this.unknownOutcomes.has(signatureOf(call));
  }

  openPauses(): Pause[] {
    return [...this.calls.values()].flatMap((call) => openPauseOf(call) ?? []);
  }

  private measure(event: StoredEvent): void {
    this.size.events++;
    this.size.chars += charsOf(event);
    if (event.type === 'decision' && Array.isArray(event.value)) this.size.items += event.value.length;
  }

  private noteArtifacts(place: Place, versions: Record<string, number>): void {
    for (const scope of ['', ...scopesOf(place)]) {
      const saved = (this.executions.get(scope)!.artifacts ??= new Map());
      for (const [name, version] of Object.entries(versions)) saved.set(name, version);
    }
  }

  private open(event: StoredEvent): void {
    const record: ExecutionRecord = {
      place: placeOf(event),
      children: [],
      calls: [],
      steps: 0,
      rejections: 0,
      ownCalls: new Map(),
      saidIds: new Set(),
      decisions: new Map(),
      sources: new Map(),
      beganAt: this.workingTime(event.time),
    };
    this.executions.set(event.scope ?? '', record);
    if (event.scope) this.executions.get(parentScope(event.scope))!.children.push(record);
  }

  private applyMessage(event: EventOf<'message'>): void {
    if (event.content.role === 'user') {
      this.lastUserMessage = event;
      return;
    }
    const execution = this.executionAt(event);
    if (event.model) this.modelCalls++;
    else execution.saidIds.add(event.id);
    execution.steps++;
    if (event.rejected) execution.rejections++;
    execution.lastMessage = event;
    execution.calls = callsOf(event.content.parts).map((functionCall, index) => {
      const key = `${event.seq}.${index}`;
      const call = { key, place: execution.place, functionCall, approvals: [], questions: [], isInFlight: false };
      this.calls.set(key, call);
      if (!event.model) execution.ownCalls.set(functionCall.id, call);
      return call;
    });
  }

  private applyToCall(event: EventOf<'tool.started' | 'tool.result' | 'pause' | 'resume'>): void {
    const call = this.calls.get(event.call)!;
    call.isInFlight = event.type === 'tool.started';
    if (event.type === 'tool.started') {
      call.started = event;
    } else if (event.type === 'tool.result') {
      call.result = event;
      for (const source of event.sources ?? []) this.executionAt(event).sources.set(canonicalJson(source), source);
      if (event.outcomeUnknown) this.unknownOutcomes.add(signatureOf(call.functionCall));
    } else if (event.type === 'pause') {
      (call.started ? call.questions : call.approvals).push({ pause: event.pause });
    } else {
      lastPauseOf(call)!.resume = event;
      if (event.answer.args) call.functionCall = { ...call.functionCall, args: event.answer.args };
    }
  }
}

export function openPauseOf(call: CallRecord): Pause | undefined {
  const last = lastPauseOf(call);
  return call.result || last?.resume ? undefined : last?.pause;
}

export function lastPauseOf(call: CallRecord): PauseRecord | undefined {
  return call.questions.at(-1) ?? call.approvals.at(-1);
}

function signatureOf({ name, args }: FunctionCall): string {
  return canonicalJson([name, args]);
}

import type { Content, FunctionCall } from './content.ts';
import type { Pins } from './definition.ts';
import type { Failure } from './errors.ts';
import type { Json, JsonObject } from './json.ts';
import type { ModelReply, PromptMessage, Source } from './model.ts';
import type { Answer, Answerer, Pause } from './pause.ts';
import type { Auth, ToolSpec } from './tool.ts';
import type { Usage } from './usage.ts';

/** Where in the agent tree an event happened. The optional fields are absent at the root. */
export interface Place {
  author: string;
  /** Names an agent in the tree: `review.critic`. */
  branch?: string;
  /** Names one execution of it, with loop rounds and calls: `/review/critic#2/helper@14.0`. */
  scope?: string;
  /** The scope of the nearest parallel branch, which keeps its state changes to itself until the join. */
  lane?: string;
}

/** An answer is stored once, so later events point at it: an event's `seq`, or the answers of a map or a parallel agent. */
export type AnswerRef = number | (AnswerRef | null)[] | { [child: string]: AnswerRef };

export type EndStatus = 'completed' | 'failed' | 'cancelled' | 'rejected';

export interface Ending {
  status: EndStatus;
  answer?: AnswerRef;
  error?: Failure;
  stateDelta?: JsonObject;
  artifactDelta?: Record<string, number>;
  /** No message holds the answer, so later agents are shown it from this event. */
  isUnsaid?: true;
}

export interface CallResult {
  response: Json;
  error?: Failure;
  /** The call may or may not have had its effect. */
  outcomeUnknown?: true;
  exitLoop?: true;
  stateDelta?: JsonObject;
  /** The versions that the call saved, by name. */
  artifactDelta?: Record<string, number>;
  sources?: Source[];
  usage?: Usage;
}

/** Hands a call to a worker. The task's row is written in the commit of the event that carries this. */
export interface TaskOrder {
  id: string;
  mode: 'foreground' | 'background' | 'awaiting_approval';
  detachAfterMs?: number;
}

interface OfCall {
  /** The `seq` of the model's message and the call's index in it: `14.0`. Providers' own ids repeat. */
  call: string;
  callId: string;
  name: string;
}

export interface MessageBody extends Partial<Omit<ModelReply, 'parts'>> {
  type: 'message';
  content: Content;
  /** Of a user's message that joined this run: the id of the run that it would have been. */
  requestId?: string;
  turnComplete?: true;
  interrupted?: true;
  /** It is no part of the answer, so it has no deltas. */
  isQuiet?: true;
  /** The parsed answer of an agent with an `outputSchema`. */
  output?: Json;
  /** Why an answer did not meet the `outputSchema`; the model is told, and tries again. */
  rejected?: string;
}

/** From here on, its branch's prompts begin with `head`, and go on with the events after `reaches`. */
interface CompactionBody {
  type: 'compaction';
  reaches: number;
  head: PromptMessage[];
  /** No branch reads the events up to here any longer. */
  floor: number;
  /** The size of the prompt afterwards. */
  items: number;
  tokens: number;
  usage?: Usage;
}

/** What a protocol's request adds to one run. */
export interface RunOptions {
  /** Offered to the run's LLM agents, besides their own. */
  clientTools?: ToolSpec[];
  /** Follows their instructions. */
  briefing?: string;
  /** The same from an end user's client. It opens their prompts in the user's role, so it has only the user's authority. */
  userBriefing?: string;
  /** Its models' calls are streamed as `tool.args` while they are written. */
  streamsArguments?: true;
  /** For the protocol itself, when it translates the run again. */
  protocol?: JsonObject;
  /** The span that the run descends from, as a W3C `traceparent`. Whoever continues the run continues its trace. */
  trace?: string;
}

/** All that a run begins with. It has `content`, `prelude` or both. */
export interface Opener {
  pins: Pins;
  auth: Auth;
  content?: Content;
  messageId?: string;
  /** Takes back the events after this `seq`. No compaction may reach past it, unless it is 0. */
  rewindTo?: number;
  prelude?: PromptMessage[];
  stateDelta?: JsonObject;
  options?: RunOptions;
}

type EventBody =
  | ({ type: 'run.started'; pins: Pins; auth: Auth } & RunOptions)
  /** Messages from elsewhere, which models see as the conversation so far. No call in them is ever run. */
  | { type: 'transcript'; messages: PromptMessage[] }
  /** Models no longer see the events between `to` and this one. State and the effects of calls stay. */
  | { type: 'rewind'; to: number }
  | { type: 'run.waiting'; pauses: Pause[] }
  | ({ type: 'run.finished' } & Ending)
  /** `holds` is the branch whose conversation was handed to this agent. */
  | { type: 'agent.started'; holds?: string }
  | ({ type: 'agent.finished'; exitLoop?: true; transferTo?: string } & Ending)
  | MessageBody
  | ({ type: 'tool.started'; task?: TaskOrder; unsafe?: true } & OfCall)
  | ({ type: 'tool.result'; task?: TaskOrder } & OfCall & CallResult)
  | { type: 'pause'; call: string; pause: Pause }
  | { type: 'resume'; call: string; answer: Answer; answeredBy: Answerer }
  | ({ type: 'notification'; taskId: string; functionCall: FunctionCall } & CallResult)
  | CompactionBody
  /** What was worked out from the state or by code, so that a continued run does not work it out anew. */
  | { type: 'decision'; key: string; value: Json }
  /** For its agent's model alone, such as recalled memories. */
  | { type: 'context'; text: string }
  | { type: 'custom'; key: string; name: string; value: Json }
  | { type: 'retry'; reason: string }
  | { type: 'state' };

/** An event that the log has not numbered yet. */
export type Draft = Place & EventBody & { id?: string; stateDelta?: JsonObject };

/** `runId` is empty for what happens between runs. `time` is in unix seconds. */
export type StoredEvent = Draft & { seq: number; time: number; runId: string };

export type EventOf<Type extends StoredEvent['type']> = Extract<StoredEvent, { type: Type }>;

export interface Delta extends Place {
  type: 'delta';
  /** The id of the message that it becomes. */
  id: string;
  kind: 'text' | 'reasoning';
  text: string;
  offset: number;
}

/** A piece of a call's arguments, as JSON text. Only a run with `streamsArguments` has these. */
export interface ArgumentsDelta extends Omit<Delta, 'type' | 'kind'> {
  type: 'tool.args';
  /** Among the message's calls. The stored call has the last word: the model layer may drop or mend one. */
  index: number;
  name: string;
}

export interface Progress extends Place, Partial<OfCall> {
  type: 'tool.progress';
  progress: Json;
}

/** Streamed, never stored. */
export type Transient = Delta | ArgumentsDelta | Progress;

export type LiveEvent = Transient & { time: number; runId: string };

export type SessionEvent = StoredEvent | LiveEvent;

export function isTransient<Event extends Draft | Transient>(event: Event): event is Extract<Event, Transient> {
  return event.type === 'delta' || event.type === 'tool.args' || event.type === 'tool.progress';
}

export function unixTime(): number {
  return Date.now() / 1000;
}

import type { Answer, Failure, Json, JsonObject, Pause, RunStatus, Source, Usage, UserPart } from '#core';
import { NO_USAGE } from '#core/usage';

export interface ToolCall {
  readonly id: string;
  readonly name: string;
  /** As the model gave them, or as an approver changed them. Empty in a draft. */
  readonly args: JsonObject;
  /** In a draft, the JSON that has been written so far. */
  readonly argsText?: string;
  /** `background`: the model has a placeholder, and the result is still to come. */
  readonly status: 'pending' | 'running' | 'waiting' | 'background' | 'completed' | 'failed';
  /** The latest report. */
  readonly progress?: Json;
  readonly result?: Json;
  readonly error?: Failure;
  /** Its latest pause, which is open while the status is `waiting`. */
  readonly pause?: Pause;
  readonly answer?: Answer;
  readonly taskId?: string;
  /** The versions that it saved, by name. */
  readonly artifacts?: Record<string, number>;
  readonly startedAt?: number;
  readonly finishedAt?: number;
}

export interface Message {
  /** A draft has the id of the message that it becomes. */
  readonly id: string;
  /** Absent in a draft. */
  readonly seq?: number;
  readonly role: 'user' | 'model';
  readonly invocationId: string;
  readonly author: string;
  readonly branch: string;
  readonly scope?: string;
  readonly time: number;
  readonly status: 'streaming' | 'complete' | 'interrupted';
  readonly text: string;
  readonly reasoning: string;
  readonly toolCalls: readonly ToolCall[];
  /** Its `inlineData`, `fileData` and `data` parts. */
  readonly attachments: readonly Exclude<UserPart, { text: string }>[];
  /** It is its agent's final answer. */
  readonly turnComplete: boolean;
  /** The parsed answer of an agent with an `outputSchema`. */
  readonly output?: Json;
  /** Why it did not meet the `outputSchema`. */
  readonly rejected?: string;
  readonly sources?: Source[];
  readonly model?: string;
  readonly usage?: Usage;
}

/** What a session's or a run's events add up to. Nothing in it is ever changed in place. */
export interface Conversation {
  /** The stored messages, oldest first. A delta never changes this list. */
  readonly messages: readonly Message[];
  /** The messages that are being written, one for each branch that is at work. Show them after `messages`. */
  readonly drafts: readonly Message[];
  /** Those that are open. */
  readonly pauses: readonly Pause[];
  /** What the events wrote. State that a session was created with is in `sessions.get`, and can be put in the first value. */
  readonly state: JsonObject;
  /** The latest version of each artifact that was saved by a call. */
  readonly artifacts: Readonly<Record<string, number>>;
  readonly usage: Usage;
  /** Of the latest run, as are `invocationId` and `error`. */
  readonly status: RunStatus | 'idle';
  readonly invocationId?: string;
  readonly error?: Failure;
  /** Of the last stored event: follow from here. */
  readonly seq: number;
}

export const EMPTY_CONVERSATION: Conversation = {
  messages: [],
  drafts: [],
  pauses: [],
  state: {},
  artifacts: {},
  usage: NO_USAGE,
  status: 'idle',
  seq: 0,
};

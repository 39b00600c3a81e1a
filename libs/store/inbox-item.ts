import type {
  Answer,
  Answerer,
  Auth,
  CallOptions,
  CallResult,
  Content,
  FunctionCall,
  JsonObject,
  Opener,
  Pins,
  Place,
} from '#core';

/** All that a worker in any process needs in order to make a call. */
export interface TaskSpec {
  runId: string;
  pins: Pins;
  auth: Auth;
  place: Place;
  call: string;
  functionCall: FunctionCall;
  /** The session's state as the call saw it, or the id of an earlier task that saw the same. */
  state: JsonObject | string;
  /** What the branches around the call had changed in it. */
  changes: JsonObject[];
  /** Of the event that ordered the task. */
  seq: number;
  /** The call's span, if its run is traced. */
  trace?: string;
}

export interface MessageItem extends Opener {
  kind: 'message';
  runId: string;
  /** Only with `content`. */
  steer?: true;
}

export interface AnswerItem {
  kind: 'answer';
  runId: string;
  call: string;
  place: Place;
  answer: Answer;
  answeredBy: Answerer;
  /** When a message is the answer: its request, its state changes, and its parts other than text. */
  message?: { id?: string; requestId: string; stateDelta?: JsonObject; attachments?: Content };
}

export interface CancelItem {
  kind: 'cancel';
  runId: string;
  /** A new message stops the run at once (`interrupt`) or when it waits for a person (`overtake`), and spares calls that await staff. */
  cause: 'cancel' | 'interrupt' | 'overtake';
}

export interface TaskItem
  extends Pick<TaskSpec, 'runId' | 'auth' | 'call' | 'functionCall' | 'trace'>, Pick<CallOptions, 'notify'> {
  kind: 'task';
  taskId: string;
  background: boolean;
  result: CallResult;
}

/** What arrives for a session waits in its inbox, until the commit that turns it into events. */
export type InboxItem =
  | MessageItem
  | AnswerItem
  | CancelItem
  | TaskItem
  | { kind: 'detach'; runId: string; call: string }
  | { kind: 'state'; id: string; stateDelta: JsonObject };

export type Posted<Item = InboxItem> = Item & { position: number };

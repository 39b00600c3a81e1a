import type { Content, Part } from './content.ts';
import type { Json, JsonObject } from './json.ts';
import type { SessionInfo, ToolSpec } from './tool.ts';
import type { Usage } from './usage.ts';

export interface PromptMessage extends Content {
  /** The model that wrote a `model` message, as "provider/model-id". */
  model?: string;
  /** It stands for older messages. */
  isSummary?: true;
}

/** Each `model` message with calls is followed by one `function` message that holds all their results, in call order. */
export interface ModelRequest {
  instruction: string | undefined;
  messages: readonly PromptMessage[];
  tools: readonly ToolSpec[];
  /** The provider's last count of this prompt, and the number of messages that it covers. */
  counted?: { tokens: number; messages: number };
  outputSchema?: JsonObject;
  maxTokens?: number;
  /** Asks for `arguments` chunks. */
  streamsArguments?: boolean;
  session: SessionInfo;
  /** The run that the call is made for. */
  runId?: string;
  /** The same for each step of one agent's turn, so that a model can keep there what it has worked out. */
  memo?: Map<object, unknown>;
  signal: AbortSignal;
}

export type FinishReason = 'stop' | 'tool_calls' | 'length' | 'refusal' | 'filter';

/** A page or document that the provider's own tools drew on. */
export interface Source {
  url?: string;
  title?: string;
}

export interface ModelReply {
  /** The whole message. Its text and its reasoning are what was streamed since the last `retry`. Call ids are unique in it. */
  parts: Part[];
  model: string;
  finishReason: FinishReason;
  usage: Usage;
  sources?: Source[];
}

/** A piece of the JSON text of the reply's call number `index`. The reply has the last word on its calls. */
export interface ArgumentsChunk {
  type: 'arguments';
  index: number;
  name: string;
  text: string;
}

/** Tokens that arrived together. */
export interface TokenChunk {
  type: 'text' | 'reasoning';
  text: string;
}

/** `retry` voids the chunks before it. */
export type ModelChunk =
  | TokenChunk
  | ArgumentsChunk
  | { type: 'retry'; reason: string }
  | { type: 'reply'; reply: ModelReply };

/** A model with its settings bound. The stream ends with one `reply`, or throws a `KeelsonError` or the signal's reason. */
export interface Model {
  /** After its first chunk, and while its reader waits for the next, it may call `shortcut` in place of yielding tokens. */
  stream(request: ModelRequest, shortcut?: (tokens: TokenChunk) => void): AsyncIterable<ModelChunk>;
  /** In tokens, if it is known. */
  contextWindow?(): Promise<number | undefined>;
}

/** Reads a final answer against an agent's `outputSchema`. `problem` is written for the model. */
export interface OutputFormat {
  schema: JsonObject;
  read(text: string): { value: Json } | { problem: string };
}

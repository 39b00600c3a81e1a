export type {
  Answer,
  Content,
  Json,
  JsonObject,
  Page,
  Part,
  Pause,
  Run,
  RunStatus,
  Usage,
  WireEvent,
  WireEventOf,
} from '#core';
export type { OpenPause, RunSummary } from '#core/api/runs';
export type { SessionDetail, SessionSummary, Task } from '#core/api/sessions';
export { KeelsonError } from '#core/errors';
export { KeelsonClient } from './client.ts';
export type { ClientOptions, Listing, RequestOptions, Transport } from './connection.ts';
export { type Conversation, EMPTY_CONVERSATION, type Message, type ToolCall } from './conversation/conversation.ts';
export { fold } from './conversation/fold.ts';
export { deltaOf } from './conversation/speech.ts';
export { ApiError, type ErrorCode, isApiError, NetworkError } from './errors.ts';
export type { FollowOptions, NewRun, StreamOptions } from './resources/runs.ts';
export type { RunStream } from './streams/run-stream.ts';

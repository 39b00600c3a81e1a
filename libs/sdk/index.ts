export { KeelsonError } from '#core';
export type {
  AgentContext,
  AgentDefinition,
  Answer,
  Artifact,
  CodeAgent,
  Content,
  Json,
  JsonObject,
  Knowledge,
  Model,
  ModelRequest,
  Mutator,
  Part,
  Pause,
  PromptMessage,
  Run,
  Tool,
  Usage,
} from '#core';
export type { WireEvent as Event } from '#core';
export type { CallContext as ToolContext } from '#tools/artifacts/session-artifacts';
export { defineTool, type ToolDefinition } from '#tools/define-tool';
export type { Extension } from './extensions.ts';
export {
  llmAgent,
  loopAgent,
  mapAgent,
  parallelAgent,
  remoteAgent,
  routerAgent,
  sequentialAgent,
  toolAgent,
} from './library/builders.ts';
export { defineAgent, defineSkill, type Input } from './library/define-agent.ts';
export type { HandlerContext } from './library/handler-context.ts';
export { type LlmFunction, llmFunction, type LlmResult, llmWorker, type Thread } from './library/llm-function.ts';
export type { Observer } from './library/observers.ts';
export { completed, failed, inputRequired, type Outcome, rejected } from './library/outcomes.ts';
export type { Agent } from './library/parts.ts';
export { jsonlReporter, stdoutReporter, usageReporter } from './library/reporters.ts';
export type { RunOptions } from './library/run-request.ts';
export type { RunStream } from './library/run-stream.ts';
export { Runner, type RunnerOptions, type SessionView } from './library/runner.ts';

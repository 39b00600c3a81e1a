import { type Answer, type Content, faultAt, hasCode, KeelsonError } from '#core';
import { outputFormat } from '#models/output-format';
import { idInRun, idOfPause, runOfCall } from '#protocols/openai/call-ids';
import { promptOf, userContentOf } from '#protocols/openai/prompt';
import { Completion } from '#protocols/openai/replies';
import {
  answerSchemaOf,
  type CompletionRequest,
  isInstruction,
  type Message,
  offeredTools,
  optionsOf,
  plainText,
} from '#protocols/openai/request';
import { Transcriber } from '#protocols/openai/transcriber';
import { agentFor, owns, type Principal } from '#runtime/access';
import type { RunHandle } from '#runtime/run-handle';
import type { Runtime } from '#runtime/runtime';
import type { Store } from '#store/store';
import { TEMPORARY_PREFIX } from '#store/sessions/temporary-sessions';
import type { Catalog } from '../agents/catalog.ts';
import { namedSession } from '../named-session.ts';
import { modelNotFound } from './models.ts';

export interface StartedCompletion {
  handle: RunHandle;
  completion: Completion;
  /** Whether the run has to be cancelled, now that its reply is over. */
  isAbandoned: () => boolean;
}

/** OpenAI's chat completions, where the model is an agent. */
export class Completions {
  constructor(
    private readonly runtime: Pick<Runtime, 'sessions' | 'runner' | 'runs' | 'pauses'>,
    private readonly store: Store,
    private readonly catalog: Catalog,
  ) {}

  async start(
    caller: Principal,
    request: CompletionRequest,
    sessionId: string | undefined,
  ): Promise<StartedCompletion> {
    const { definition } = await agentFor(this.catalog, caller, request.model).catch((error: unknown) => {
      throw hasCode(error, 'not_found') ? modelNotFound(request.model) : error;
    });
    const schema = answerSchemaOf(request);
    const format = schema && outputFormat(schema);
    const hasSession = sessionId !== undefined;
    const handle = await (hasSession ? this.inSession(caller, request, sessionId) : this.alone(caller, request));
    const transcriber = new Transcriber(handle.stream.keepEvents(), {
      tools: offeredTools(request),
      hasSession,
      isLive: request.stream === true,
      format,
      isStructured: format !== undefined || ('outputSchema' in definition && definition.outputSchema !== undefined),
    });
    return {
      handle,
      completion: new Completion(transcriber, handle.stream.runId, request),
      isAbandoned: () => transcriber.isAbandoned,
    };
  }

  private async alone(caller: Principal, request: CompletionRequest): Promise<RunHandle> {
    const { sessions, runner } = this.runtime;
    const prelude = promptOf(request.messages);
    const last = request.messages.findLast((message) => !isInstruction(message));
    const waiting = last?.role === 'tool' && runOfCall(last.tool_call_id);
    if (waiting) return this.goOn(caller, request, waiting);
    if (prelude.length === 0) throw nothingNew();
    const newMessage = prelude.at(-1)!.role === 'user' ? prelude.pop() : undefined;
    const { id } = await sessions.createTemporary(caller, request.model, request.user ?? undefined);
    return runner.start(caller, id, { newMessage, prelude, options: optionsOf(request, caller.kind === 'key') });
  }

  /** A run that is gone is not begun again, since that would repeat what it did. */
  private async goOn(caller: Principal, { messages, model }: CompletionRequest, runId: string): Promise<RunHandle> {
    const session = (await this.store.of(caller.tenant).sessions.findRun(runId))?.session;
    const isOwn =
      session && owns(caller, session) && session.appName === model && session.id.startsWith(TEMPORARY_PREFIX);
    return this.answer(caller, isOwn ? runId : undefined, messages, (pauseId) => idInRun(runId, pauseId));
  }

  /** The log is the conversation. Of the request's, only what follows the last answer is taken, unless the session is new. */
  private async inSession(caller: Principal, request: CompletionRequest, id: string): Promise<RunHandle> {
    const { sessions, runner } = this.runtime;
    const { messages, model: appName } = request;
    const { session, isNew } = await namedSession(sessions, caller, id, { appName, userId: request.user ?? undefined });
    if (messages.findLast((message) => !isInstruction(message))?.role === 'tool')
      return this.answer(caller, (await sessions.find(caller, id)).head.runId, messages, idOfPause);
    const from = messages.findLastIndex((message) => message.role !== 'user' && !isInstruction(message)) + 1;
    const parts = messages.flatMap((message, i) =>
      i >= from && message.role === 'user' ? userContentOf(message.content, ['messages', i, 'content']).parts : [],
    );
    if (parts.length === 0) throw nothingNew();
    const newMessage: Content = { role: 'user', parts };
    const prelude = isNew ? promptOf(messages.slice(0, from)) : undefined;
    return runner.start(caller, id, {
      newMessage,
      prelude,
      appName,
      userId: session.userId,
      options: optionsOf(request, caller.kind === 'key'),
    });
  }

  private async answer(
    caller: Principal,
    runId: string | null | undefined,
    messages: readonly Message[],
    idOf: (pauseId: string) => string,
  ): Promise<RunHandle> {
    const { runs, pauses } = this.runtime;
    const results = new Map(
      messages.flatMap((message) =>
        message.role === 'tool' ? [[message.tool_call_id, plainText(message.content)]] : [],
      ),
    );
    const open = runId ? (await runs.get(caller, runId)).pauses : [];
    const answers = open.flatMap(({ id: pauseId, kind }): Answer[] => {
      const value = kind === 'client_tool' ? results.get(idOf(pauseId)) : undefined;
      return value === undefined ? [] : [{ pauseId, value }];
    });
    if (runId && answers.length > 0) return pauses.resume(caller, runId, answers);
    throw new KeelsonError(
      'pause_closed',
      'No run waits for these results: they were sent before, or came too late. Send a message of the user.',
    );
  }
}

function nothingNew(): KeelsonError {
  return faultAt('invalid_request', ['messages'], 'End with a message of the user, or with the results of tools.');
}

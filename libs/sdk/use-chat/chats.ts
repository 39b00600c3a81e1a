import { faultAt, hasCode, KeelsonError, type StoredEvent, withoutRewound } from '#core';
import { answersIn, isPlainTurn, lastTurnOf, turnOf } from '#protocols/use-chat/history';
import { messagesOf, type StoredMessage } from '#protocols/use-chat/messages';
import type { ChatRequest, UiMessage } from '#protocols/use-chat/request';
import { type Audience, ChatTranslator } from '#protocols/use-chat/translator';
import { mayAnswer, type Principal } from '#runtime/access';
import type { RunHandle } from '#runtime/run-handle';
import type { Runtime } from '#runtime/runtime';
import type { Session } from '#store/session';
import type { FoundSession } from '#store/sessions/sessions';
import type { Store } from '#store/store';
import { namedSession } from '../named-session.ts';

export interface ChatReply {
  handle: RunHandle;
  translator: ChatTranslator;
}

/** The AI SDK's chats, each a session. */
export class Chats {
  constructor(
    private readonly runtime: Pick<Runtime, 'sessions' | 'runner' | 'runs' | 'pauses'>,
    private readonly store: Store,
  ) {}

  async send(caller: Principal, appName: string, request: ChatRequest): Promise<ChatReply> {
    const { sessions, runner, runs } = this.runtime;
    const { id, messages, userId, ifBusy, stateDelta } = request;
    const last = messages.at(-1)!;
    if (last.role === 'assistant') return this.answer(caller, appName, id, last);
    if (last.role === 'system')
      throw faultAt('invalid_request', ['messages', messages.length - 1, 'role'], "End with the user's message.");

    const { session, isNew } = await namedSession(sessions, caller, id, { appName, userId });
    const isPlain = isPlainTurn(request) && (!isNew || messages.length === 1);
    const log = isPlain || isNew ? [] : withoutRewound(await this.read(await this.find(caller, appName, id)));
    const { content, isRepeatOf, ...turn } = isPlain ? lastTurnOf(request) : turnOf(request, log);
    if (isRepeatOf) return replyTo(caller, await runs.follow(caller, isRepeatOf));
    const submission = {
      ...turn,
      newMessage: content,
      appName,
      userId: session.userId,
      stateDelta,
      options: { streamsArguments: true as const },
      ifBusy: turn.rewindTo === undefined ? ifBusy : 'interrupt',
    };
    return replyTo(caller, await runner.start(caller, id, submission, isPlain ? `message:${last.id}` : undefined));
  }

  /** The active run from its start, if there is one. */
  async reconnect(caller: Principal, appName: string, id: string): Promise<ChatReply | undefined> {
    const runId = (await this.find(caller, appName, id))?.head.runId;
    return runId ? replyTo(caller, await this.runtime.runs.follow(caller, runId)) : undefined;
  }

  async messages(caller: Principal, appName: string, id: string): Promise<StoredMessage[]> {
    const found = await this.find(caller, appName, id);
    return found ? messagesOf(await this.read(found), audienceOf(caller, found.session)) : [];
  }

  private async answer(caller: Principal, appName: string, id: string, message: UiMessage): Promise<ChatReply> {
    const { runs, pauses } = this.runtime;
    const runId = (await this.find(caller, appName, id))?.head.runId;
    const found = runId ? await runs.find(caller.tenant, runId) : undefined;
    const answers = answersIn(message, await this.read(found, (found?.firstSeq ?? 1) - 1));
    if (!runId || answers.length === 0) {
      const cure = 'It may have been answered or cancelled. Send a message of the user.';
      throw new KeelsonError('pause_closed', `The last message answers nothing that this chat waits for. ${cure}`);
    }
    return replyTo(caller, await pauses.resume(caller, runId, answers), message);
  }

  /** A client makes up its chat's id, and asks about it before the first message. */
  private async find(caller: Principal, appName: string, id: string): Promise<FoundSession | undefined> {
    const found = await this.runtime.sessions.find(caller, id).catch((error: unknown) => {
      if (!hasCode(error, 'not_found')) throw error;
    });
    return found?.session.appName === appName ? found : undefined;
  }

  private async read(found: FoundSession | undefined, from = 0): Promise<StoredEvent[]> {
    const history = { from, events: [], chars: 0 };
    if (found) await this.store.journal.complete(found.session, history, found.head.seq);
    return history.events;
  }
}

function audienceOf(caller: Principal, session: Session, continued?: UiMessage): Audience {
  return { continued, mayAnswer: (pause) => mayAnswer(caller, pause, session) };
}

function replyTo(caller: Principal, handle: RunHandle, continued?: UiMessage): ChatReply {
  const translator = new ChatTranslator(handle.stream.keepEvents(), audienceOf(caller, handle.session, continued));
  return { handle, translator };
}

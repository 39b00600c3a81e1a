import { KeelsonError, notFound } from '#core';
import { isPlainTurn, planOf } from '#protocols/ag-ui/server/plan';
import { parseInput } from '#protocols/ag-ui/server/request';
import { ThreadStream } from '#protocols/ag-ui/server/thread-stream';
import { Translator } from '#protocols/ag-ui/server/translator';
import { actingUser, agentFor, assertMayUse, mayAnswer, owns, type Principal } from '#runtime/access';
import type { Session } from '#store/session';
import { hash } from 'node:crypto';
import { setImmediate as breathe } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { begun, type ThreadLog, ThreadLogs } from './logs.ts';
import { type Subject, type ThreadServices, Turn } from './turn.ts';

const EVENTS_AT_A_STRETCH = 2000;

export interface ThreadRequest {
  agent: string;
  /** A `RunAgentInput`, not yet checked. */
  body: unknown;
  userId?: string;
}

interface Opened {
  session: Session;
  log: ThreadLog;
  /** As the last turn left it. */
  kept?: Translator;
}

export interface TakenTurn {
  turn: Turn;
  reply: ThreadStream;
  /** Gives the reply's last events. */
  close: () => string;
}

/** AG-UI threads, each of which is a session. */
export class AgUiThreads {
  private readonly logs: ThreadLogs;

  constructor(private readonly services: ThreadServices) {
    this.logs = new ThreadLogs(services.store);
  }

  /** When it resolves, the request's first message or its answers are stored. */
  async take(caller: Principal, request: ThreadRequest): Promise<TakenTurn> {
    const { services, logs } = this;
    const input = parseInput(request.body);
    const agent = await agentFor(services.catalog, caller, request.agent);
    assertMayUse(caller, agent, undefined);
    const settings = agent.definition.ui ?? {};
    // A key that names a user is a proxy's, which passes on what that user's browser sent.
    const isOperator = caller.kind === 'key' && request.userId === undefined;
    const planned = async ({ session, log, kept }: Opened): Promise<Subject> => {
      const fits = kept && isDeepStrictEqual(kept.settings, settings);
      const thread = await replay(log, fits ? kept : new Translator(settings, log.initialState));
      return {
        caller,
        session,
        log,
        thread,
        plan: planOf(input, thread, { isOperator, mayAnswer: (pause) => mayAnswer(caller, pause, session) }),
      };
    };
    // The usual turn needs no look at the session before it starts: the start tells whether anything was missed.
    const remembered = this.remembered(caller, input.threadId, request);
    const guess = remembered && !input.resume?.length ? await planned(remembered) : undefined;
    const isUsual = guess && isPlainTurn(input, guess.thread, guess.plan);
    const subject = isUsual ? guess : await planned(await this.open(caller, input.threadId, request));

    const turn = new Turn(subject, services, logs);
    const handle = await turn.begin();
    if (handle && handle.session.key !== subject.session.key) {
      // It was deleted through another process, and the start has made it anew.
      subject.session = handle.session;
      subject.log = await logs.read(handle.session, 0);
      subject.thread = new Translator(settings, subject.log.initialState);
    }
    if (handle && isUsual) {
      await logs.extend(subject.session, subject.log, handle.stream.cursor.head);
      await replay(subject.log, subject.thread);
    }
    const { session, thread, plan } = subject;
    const reply = new ThreadStream(thread, input, plan, turn.runId);
    const close = (): string => {
      const frames = reply.close(turn.end);
      if (thread.disconnect(reply.lent)) logs.keepThread(session, thread);
      return frames;
    };
    return { turn, reply, close };
  }

  private remembered(caller: Principal, id: string, { agent: appName, userId }: ThreadRequest): Opened | undefined {
    const session = this.services.sessions.remembered(caller, id, { appName, userId });
    const log = session && this.logs.known(session);
    return log && { session, log, kept: this.logs.takeThread(session) };
  }

  private async open(caller: Principal, id: string, request: ThreadRequest): Promise<Opened> {
    const { store, sessions } = this.services;
    const userId = actingUser(caller, request.userId);
    const found = await store.of(caller.tenant).sessions.find(id);
    if (!found) {
      // One key may speak for many people, so its threads share no memory or state unless it names their user.
      const owner = userId ?? `thread-${hash('sha256', id).slice(0, 32)}`;
      return {
        session: await sessions.create(caller, { appName: request.agent, userId: owner, sessionId: id }),
        log: begun({}),
      };
    }
    const { session, head } = found;
    if (!owns(caller, session)) throw notFound('thread', id);
    if (session.appName !== request.agent || session.userId !== (userId ?? session.userId))
      throw new KeelsonError(
        'session_conflict',
        `The thread "${id}" belongs to another user or agent. Choose another id.`,
      );
    return { session, log: await this.logs.read(session, head.seq) };
  }
}

/** Takes the thread to the end of the log. */
async function replay({ events }: ThreadLog, thread: Translator): Promise<Translator> {
  for (const event of events.slice(thread.log.length)) {
    thread.take(event);
    if (event.seq % EVENTS_AT_A_STRETCH === 0) await breathe();
  }
  return thread;
}

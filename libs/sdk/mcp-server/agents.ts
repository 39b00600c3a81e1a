import { type AgentDefinition, type Artifact, hasCode, Name, notFound, type Page, type Pause, type Run } from '#core';
import { answerOf, misfit } from '#protocols/mcp/forms';
import { actingUser, agentFor, mayAnswer, type Principal } from '#runtime/access';
import type { RunHandle } from '#runtime/run-handle';
import type { Runtime } from '#runtime/runtime';
import type { Session } from '#store/session';
import type { FoundRun } from '#store/sessions/sessions';
import type { Store } from '#store/store';
import { type Catalog, mayRun } from '../agents/catalog.ts';
import { namedSession } from '../named-session.ts';

export interface AgentServices extends Pick<Runtime, 'sessions' | 'runner' | 'runs' | 'pauses'> {
  store: Store;
  catalog: Catalog;
}

const PAGE_SIZE = 500;

/** A tenant's agents and their runs, as one MCP client may reach them. */
export class McpAgents {
  /** The one user whose sessions it reaches. Only a key may name none, and then reaches all. */
  readonly userId: string | undefined;

  constructor(
    private readonly services: AgentServices,
    private readonly caller: Principal,
    named: string | undefined,
  ) {
    this.userId = actingUser(caller, named);
  }

  list(cursor: string | undefined): Promise<Page<{ name: string; definition: AgentDefinition }>> {
    return this.services.catalog.runnable(this.caller, { limit: PAGE_SIZE, cursor });
  }

  async has(name: string): Promise<boolean> {
    try {
      return (
        Name.safeParse(name).success && mayRun(this.caller, await agentFor(this.services.catalog, this.caller, name))
      );
    } catch (error) {
      if (hasCode(error, 'not_found')) return false;
      throw error;
    }
  }

  /** The id comes from a model, so an unknown one is a mistake, and makes no session. */
  async send(appName: string, text: string, sessionId: string | undefined): Promise<RunHandle> {
    const { sessions, runner } = this.services;
    const { session } = await (sessionId === undefined
      ? namedSession(sessions, this.caller, crypto.randomUUID(), { appName, userId: this.userId })
      : sessions.find(this.caller, sessionId));
    if (!this.#reaches(session, appName)) throw notFound('session', session.id);
    return runner.start(this.caller, session.id, { newMessage: { role: 'user', parts: [{ text }] } });
  }

  /** With `answered`, it goes on past the wait for that pause. */
  async follow(appName: string, runId: string, answered?: string): Promise<RunHandle> {
    const found = await this.#find(runId, appName);
    return this.services.runs.join(found, { after: found.head.seq, requestId: runId, answered });
  }

  /** Takes the replies to open pauses, and gives the id of the last of these. A repeat changes nothing. */
  async answer(runId: string, replies: Record<string, unknown>): Promise<string | undefined> {
    const { runs, pauses } = this.services;
    const { session } = await this.#find(runId);
    const asked = this.questionsOf(await runs.get(this.caller, runId), session).filter(({ id }) =>
      Object.hasOwn(replies, id),
    );
    for (const pause of asked) {
      const answer = answerOf(pause, replies[pause.id]);
      await pauses
        .resume(this.caller, runId, [answer])
        .catch((error: unknown) => {
          if (!hasCode(error, 'invalid_answer')) throw error;
          return pauses.resume(this.caller, runId, [misfit(answer, error.message)]);
        })
        .then(({ stream }) => stream.close())
        .catch((error: unknown) => {
          if (!hasCode(error, 'pause_closed')) throw error;
        });
    }
    return asked.at(-1)?.id;
  }

  /** The pauses to put to the client's user. Behind a key that acts for a user sits that user, who is not staff. */
  questionsOf({ pauses }: Run, session: Session): Pause[] {
    const isForUser = this.caller.kind === 'key' && this.userId !== undefined;
    return pauses.filter(
      (pause) =>
        pause.kind !== 'client_tool' && mayAnswer(this.caller, pause, session) && !(isForUser && pause.by === 'staff'),
    );
  }

  async artifact(sessionId: string, name: string, version: number): Promise<Artifact | undefined> {
    const { sessions, artifacts } = this.services.store.of(this.caller.tenant);
    const session = (await sessions.find(sessionId))?.session;
    return session && this.#reaches(session) ? artifacts.load(session, name, version) : undefined;
  }

  async artifactNames(sessionId: string): Promise<string[]> {
    const { sessions, artifacts } = this.services.store.of(this.caller.tenant);
    const session = (await sessions.find(sessionId))?.session;
    const found = session && this.#reaches(session) ? await artifacts.list(session, { limit: 1000 }) : [];
    return found.map(({ name }) => name);
  }

  view(runId: string): Promise<Run> {
    return this.services.runs.get(this.caller, runId);
  }

  cancel(runId: string): Promise<Run> {
    return this.services.runs.cancel(this.caller, runId);
  }

  async #find(runId: string, appName?: string): Promise<FoundRun> {
    const found = await this.services.runs.find(this.caller.tenant, runId);
    if (!this.#reaches(found.session, appName)) throw notFound('run', runId);
    return found;
  }

  #reaches(session: Session, appName = session.appName): boolean {
    return session.appName === appName && session.userId === (this.userId ?? session.userId);
  }
}

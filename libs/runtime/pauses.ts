import { type Answer, faultAt, KeelsonError, notFound, type Page, type Pause, type Tool } from '#core';
import { isOwnCall } from '#engine/own-call';
import { type Act, AuditLog } from '#store/identity/audit';
import type { PageRequest } from '#store/paging';
import type { StoredPause } from '#store/pauses';
import type { Store } from '#store/store';
import { answererOf, mayAnswer, owns, type Principal } from './access.ts';
import { faultIn } from './answers.ts';
import { type AgentCatalog, findTool, TOOL_LOOKUP_MS } from './catalog.ts';
import type { PostOffice } from './post-office.ts';
import type { RunHandle } from './run-handle.ts';
import type { Runs } from './runs.ts';

export interface OpenPause extends Pause {
  invocationId: string;
  sessionId: string;
  appName: string;
  userId: string;
}

/** Approvals, questions, client tools and sign-ins are all answered here, from any process. */
export class Pauses {
  constructor(
    private readonly store: Store,
    private readonly catalog: AgentCatalog,
    private readonly runs: Runs,
    private readonly office: PostOffice,
  ) {}

  /** Those that the caller may answer. */
  async list(caller: Principal, request: PageRequest): Promise<Page<OpenPause>> {
    const staff = caller.kind === 'approver' ? [{ answerer: 'staff' as const }] : [];
    const anyOf = caller.kind === 'key' ? undefined : [{ userId: caller.userId, answerer: 'user' as const }, ...staff];
    const page = await this.store.of(caller.tenant).pauses.listOpen(anyOf, request);
    const items = page.items.map(({ pause, runId, session: { id, appName, userId } }) => ({
      ...pause,
      invocationId: runId,
      sessionId: id,
      appName,
      userId,
    }));
    return { ...page, items };
  }

  /** All the answers are taken, or none. */
  async resume(caller: Principal, id: string, answers: readonly Answer[]): Promise<RunHandle> {
    const found = await this.runs.find(caller.tenant, id);
    const { session, runId } = found;
    const stored = await this.store.of(caller.tenant).pauses.find(
      runId,
      answers.map((answer) => answer.pauseId),
    );
    const visible = stored.filter(({ pause }) => owns(caller, session) || mayAnswer(caller, pause, session));
    if (visible.length === 0 && !owns(caller, session)) throw notFound('run', id);

    const pairs: { asked: StoredPause; answer: Answer }[] = [];
    for (const [index, answer] of answers.entries()) {
      const asked = visible.find(({ pause }) => pause.id === answer.pauseId);
      if (!asked) throw notFound('pause', answer.pauseId);
      if (!mayAnswer(caller, asked.pause, session)) {
        throw new KeelsonError(
          'forbidden',
          "This approval is for staff. It takes the tenant's key or an approver's token.",
        );
      }
      // The arguments of a call that no model made are the definition's, and may say whose data it is about.
      if (answer.args && caller.kind !== 'key' && asked.pause.by === 'user' && isOwnCall(asked.pause.call, runId)) {
        throw new KeelsonError('forbidden', 'An end user may approve or deny this call, but not change its arguments.');
      }
      const fault = await faultIn(answer, asked.pause, () => this.toolOf(asked));
      if (fault) throw faultAt('invalid_answer', ['answers', index, fault.field], fault.problem);
      pairs.push({ asked, answer });
    }

    const after = await this.office.post(session, async (locked) => {
      for (const { asked, answer } of pairs) {
        if (!(await locked.closePause(answer.pauseId))) {
          throw new KeelsonError(
            'pause_closed',
            `The pause "${answer.pauseId}" has been answered, has expired, or was cancelled.`,
          );
        }
        await locked.post({
          kind: 'answer',
          runId,
          call: asked.call,
          place: asked.place,
          answer,
          answeredBy: answererOf(caller),
        });
        if (asked.pause.kind === 'approval')
          await new AuditLog(locked.tx, caller.tenant).add(actOf(caller, asked, answer));
      }
      return locked.head.seq;
    });
    return this.runs.join(
      { ...found, head: { ...found.head, seq: after } },
      { after, answered: answers.at(-1)?.pauseId },
    );
  }

  /** An expiry is one more answer, so it races a person's by the same compare-and-set. */
  expire({ session, runId, call, place, pause }: StoredPause): Promise<void> {
    return this.office.post(session, async (locked) => {
      if (!(await locked.closePause(pause.id, true))) return;
      await locked.post({
        kind: 'answer',
        runId,
        call,
        place,
        answer: { pauseId: pause.id },
        answeredBy: { kind: 'expiry' },
      });
    });
  }

  private toolOf({ pause, pins, place, session, auth }: StoredPause): Promise<Tool | undefined> {
    const context = { session, auth, signal: AbortSignal.timeout(TOOL_LOOKUP_MS) };
    return findTool(this.catalog, { pins, branch: place.branch, name: pause.call.name }, context);
  }
}

/** The arguments and the reason stay in the session's log, and go when it does. */
function actOf(caller: Principal, { runId, session, pause }: StoredPause, { decision, args }: Answer): Act {
  return {
    actor: answererOf(caller),
    action: decision ?? 'deny',
    target: `runs/${runId}`,
    details: { pauseId: pause.id, agent: session.appName, tool: pause.call.name, argsChanged: args !== undefined },
  };
}

import { canonicalJson, hasCode, KeelsonError, type Opener, type RunRequest, unixTime } from '#core';
import { openingOf } from '#engine/opening';
import { originOfRun } from '#platform/telemetry/tracing';
import { moveInlineData } from '#store/artifacts/inline-data';
import type { MessageItem } from '#store/inbox-item';
import type { Idempotency } from '#store/journal/entry';
import type { Session } from '#store/session';
import type { Store } from '#store/store';
import { hash } from 'node:crypto';
import { v7 as newRunId } from 'uuid';
import { agentFor, answererOf, assertMayUse, authOf, type Principal } from './access.ts';
import { type AdmissionRules, admit, awaitsReply, knownRun } from './admission.ts';
import { type AgentCatalog, TOOL_LOOKUP_MS } from './catalog.ts';
import type { Drivers } from './driving/drivers.ts';
import type { Leases } from './leases.ts';
import type { Throttle } from './limits/throttle.ts';
import type { PostOffice } from './post-office.ts';
import { assertNoForgedResults } from './prelude.ts';
import type { RunHandle } from './run-handle.ts';
import type { Runs } from './runs.ts';
import type { Sessions } from './sessions.ts';

/** A run request, with what only protocols and agent tools send. It has `newMessage`, `prelude` or both. */
export type Submission = Partial<RunRequest> &
  Partial<Pick<Opener, 'messageId' | 'rewindTo' | 'prelude' | 'options' | 'pins'>>;

interface RunnerServices {
  store: Store;
  catalog: AgentCatalog;
  sessions: Sessions;
  runs: Runs;
  drivers: Drivers;
  leases: Leases;
  office: PostOffice;
  throttle: Throttle;
  maxQueued: number;
}

export function shuttingDown(): KeelsonError {
  return new KeelsonError('shutting_down', 'This server is stopping, and its runs go on elsewhere. Try again.');
}

/** Takes in messages. When `start` resolves, the message is stored, and will be answered whatever becomes of this process. */
export class Runner {
  constructor(private readonly services: RunnerServices) {}

  async start(caller: Principal, sessionId: string, request: Submission, idempotencyKey?: string): Promise<RunHandle> {
    const { sessions, drivers } = this.services;
    if (drivers.isDraining) throw shuttingDown();
    const idempotency = idempotencyKey === undefined ? undefined : { idempotencyKey, requestHash: hashOf(request) };
    const remembered = sessions.remembered(caller, sessionId, request);
    if (remembered) {
      try {
        return await this.submit(caller, remembered, request, idempotency);
      } catch (error) {
        // It may have been deleted, and made anew, through another process.
        if (!hasCode(error, 'not_found') && !hasCode(error, 'forbidden')) throw error;
      }
    }
    return this.submit(caller, await sessions.open(caller, sessionId, request), request, idempotency);
  }

  private async submit(
    caller: Principal,
    session: Session,
    request: Submission,
    idempotency?: Idempotency,
  ): Promise<RunHandle> {
    const { throttle, runs, maxQueued } = this.services;
    const rules: AdmissionRules = {
      ifBusy: request.ifBusy ?? 'queue',
      idempotency,
      maxQueued,
      sender: answererOf(caller),
    };
    let leave: (() => void) | undefined;
    try {
      leave = await throttle.run(caller, session);
    } catch (error) {
      if (!(error instanceof KeelsonError)) throw error;
      rules.refusal = error;
      const earlier = await this.excuse(session, rules, error);
      if (earlier) return runs.join(await runs.find(session.tenant, earlier), { after: 0, requestId: earlier });
    }
    try {
      return await this.deliver(session, await this.messageOf(caller, session, request), rules);
    } finally {
      leave?.();
    }
  }

  /**
   * Throws the refusal, before any of the message is stored, unless the request begins no run. A repeat gets the id of
   * its first, whatever the limit. An answer to a question goes on, however many runs are live.
   */
  private async excuse(session: Session, rules: AdmissionRules, refusal: KeelsonError): Promise<string | undefined> {
    const { store, office } = this.services;
    const { idempotency, sender } = rules;
    const mayAnswer =
      refusal.code === 'too_many_runs' && (await store.of(session.tenant).sessions.find(session.id))?.head.runId;
    if (!idempotency && !mayAnswer) throw refusal;
    return office.post(session, async (locked) => {
      const earlier = idempotency && (await knownRun(locked, idempotency));
      if (earlier || (mayAnswer && (await awaitsReply(locked, sender)))) return earlier;
      throw refusal;
    });
  }

  private async messageOf(caller: Principal, session: Session, request: Submission): Promise<MessageItem> {
    const { catalog, store } = this.services;
    const { newMessage, stateDelta, messageId, rewindTo, prelude, options } = request;
    const agent = await (request.pins
      ? catalog.pinned(session.tenant, session.appName, request.pins)
      : agentFor(catalog, caller, session.appName));
    assertMayUse(caller, agent, stateDelta);
    const auth = authOf(caller, session);
    if (prelude && caller.kind !== 'key') {
      await assertNoForgedResults(prelude, agent, () => ({
        session,
        auth,
        signal: AbortSignal.timeout(TOOL_LOOKUP_MS),
      }));
    }
    const hasFiles = newMessage?.parts.some((part) => 'inlineData' in part);
    const content =
      newMessage && hasFiles
        ? await moveInlineData(store.of(session.tenant).artifacts, session, newMessage)
        : newMessage;
    return {
      kind: 'message',
      runId: newRunId(),
      pins: agent.pins,
      auth,
      content,
      stateDelta,
      messageId,
      rewindTo,
      prelude,
      options: { ...options, clientTools: request.clientTools ?? options?.clientTools, trace: originOfRun() },
    };
  }

  /** Begins the run here if the session is idle, and otherwise leaves the message in its inbox. */
  private async deliver(session: Session, message: MessageItem, rules: AdmissionRules): Promise<RunHandle> {
    const { store, leases, runs, drivers, office } = this.services;
    const { runId } = message;
    const token = leases.newToken();
    const opening = openingOf(session.appName, message).map((draft) => ({ ...draft, runId, time: unixTime() }));
    const claim = rules.refusal
      ? undefined
      : await store.journal.start(session, token, opening, rules.idempotency).catch((error: unknown) => {
          // If the reply was lost, the way below finds the run by its id.
          if (!hasCode(error, 'unavailable')) throw error;
        });
    if (claim) {
      drivers.drive(session, claim, opening);
      return runs.handle(session, claim.seq, { runId, after: claim.seq, head: claim.seq });
    }

    const admitted = await office.post(session, (locked) => admit(locked, message, rules));
    if (admitted.kind === 'queued')
      return runs.handle(session, admitted.head, { runId, after: admitted.head, head: admitted.head });
    if (admitted.kind === 'known' && admitted.runId === runId) await drivers.wake(session, token);
    const found = await runs.find(session.tenant, admitted.kind === 'known' ? admitted.runId : runId);
    if (admitted.kind === 'known') return runs.join(found, { after: 0, requestId: admitted.runId });
    return runs.join(found, { after: admitted.head, requestId: runId, answered: admitted.pauseId });
  }
}

/** How the reply is delivered is no part of what was asked. */
function hashOf({ newMessage, stateDelta, ifBusy, prelude, clientTools }: Submission): string {
  return hash('sha256', canonicalJson({ newMessage, stateDelta, ifBusy, prelude, clientTools }), 'base64url');
}

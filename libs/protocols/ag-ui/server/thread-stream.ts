import { type Message, PROTOCOL_VERSION, type RunAgentInput, type RunFinishedOutcome } from '@ag-ui/core';
import type { EventOf, Failure, SessionEvent } from '#core';
import { resolveAnswer } from '#engine/answer';
import type { AgUiEvent } from '../events.ts';
import { closerOf } from '../verifier.ts';
import { ClientCopy } from './client-copy.ts';
import { outcomeOfWaiting } from './interrupts.ts';
import type { Plan } from './plan.ts';
import type { Translator } from './translator.ts';
import { UsageTally } from './usage.ts';

export type RunEnd = EventOf<'run.waiting' | 'run.finished'>;

/** The reply to one request, as server-sent events. `thread` has had the log so far. */
export class ThreadStream {
  readonly opening: string;
  /** The request's messages that the thread holds before the log does. */
  readonly lent: Message[];
  private readonly usage = new UsageTally();

  constructor(
    private readonly thread: Translator,
    private readonly input: RunAgentInput,
    plan: Plan,
    invocationId: string | undefined,
  ) {
    const { outlet, state } = thread;
    const { threadId, runId, parentRunId, messages } = input;
    const copy = new ClientCopy(messages);
    this.lent = plan.taken.filter(({ id }) => !outlet.conversation.message(id));
    for (const message of this.lent) outlet.conversation.add(message);
    const metadata = invocationId === undefined ? undefined : { keelson: { invocationId } };
    const stillOpen = outlet.connect(
      { type: 'RUN_STARTED', threadId, runId, parentRunId, protocolVersion: PROTOCOL_VERSION, metadata },
      copy.prefer,
    );
    const ours = outlet.messages;
    if (plan.onlyReads || !copy.agreesWith(ours)) {
      const prefix = copy.prefixOf(ours);
      if (prefix) outlet.send({ type: 'MESSAGES_SNAPSHOT', messages: prefix });
      outlet.restate();
    }
    state.connect(plan.onlyReads ? state.unknownIn(input.state) : plan.stateDelta);
    for (const opener of stillOpen) outlet.offer(opener);
    this.opening = outlet.take();
  }

  translate(events: readonly SessionEvent[]): string {
    for (const event of events) {
      this.thread.take(event);
      if ('seq' in event) this.usage.take(event);
    }
    return this.thread.outlet.take();
  }

  /** `end` is the last event of the run that was followed, if there was one. */
  close(end: RunEnd | undefined): string {
    if (end?.type === 'run.waiting') return this.finish(outcomeOfWaiting([...this.thread.calls.pauses.values()]));
    if (end?.error) return this.fail(end.error);
    if (end?.status === 'cancelled') return this.finish({ type: 'cancelled' });
    return this.finish({ type: 'success' }, resolveAnswer(end?.answer, this.thread.log) ?? undefined);
  }

  fail({ code, message }: Failure): string {
    const { outlet } = this.thread;
    outlet.closeAll((opener) =>
      opener.type === 'SUBAGENT_STARTED'
        ? { type: 'SUBAGENT_ERROR', subagentRunId: opener.subagentRunId, code, message }
        : closerOf(opener),
    );
    outlet.send({ type: 'RUN_ERROR', code, message, usage: this.usage.entries });
    return outlet.take();
  }

  private finish(outcome: RunFinishedOutcome, result?: unknown): string {
    const { outlet } = this.thread;
    const { threadId, runId } = this.input;
    const interrupts = Map.groupBy(
      outcome.type === 'interrupt' ? outcome.interrupts : [],
      (each) => each.subagentRunId,
    );
    outlet.closeAll((opener): AgUiEvent => {
      if (opener.type !== 'SUBAGENT_STARTED') return closerOf(opener);
      const { subagentRunId } = opener;
      const interruptIds = interrupts.get(subagentRunId)?.map(({ id }) => id);
      return { type: 'SUBAGENT_FINISHED', subagentRunId, outcome: { type: 'suspended', interruptIds } };
    });
    outlet.send({ type: 'RUN_FINISHED', threadId, runId, outcome, result, usage: this.usage.entries });
    return outlet.take();
  }
}

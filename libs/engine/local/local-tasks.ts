import {
  type CallResult,
  type Draft,
  type EventOf,
  isJsonObject,
  isRepeatable,
  KeelsonError,
  messageOf,
  type SourceContext,
  type StoredEvent,
  type Tool,
  withoutRewound,
} from '#core';
import { failedResult, identityOf, placeholderFor, resultDraft, unknownOutcome } from '../call-result.ts';
import type { Host } from '../execution.ts';
import { invoke } from '../invocation.ts';
import { type CallRecord, RunRecord } from '../run-record.ts';
import { idempotencyKeyOf } from '../tool-call.ts';
import type { LocalWriter } from './local-writer.ts';

export type ToolFinder = (call: CallRecord, context: SourceContext) => Promise<Tool | undefined>;

export interface Notification {
  draft: Draft;
  /** The run that ordered the task. */
  run: RunRecord;
  startsTurn: boolean;
}

interface Task {
  run: RunRecord;
  call: CallRecord;
  stop: AbortController;
  done: Promise<void>;
}

/** Runs the calls that a server would hand to a worker. The log alone says which of them are still owed a result. */
export class LocalTasks {
  /** Results of background calls, until the log has a place for them. */
  readonly notifications: Notification[] = [];
  private readonly running = new Set<Task>();

  constructor(
    private readonly host: Host,
    private readonly writer: LocalWriter,
    private readonly findTool: ToolFinder,
    private readonly onEnded: () => void,
  ) {}

  get isIdle(): boolean {
    return this.running.size === 0 && this.notifications.length === 0;
  }

  /** The log after this `seq` is needed to find the unfinished tasks again. */
  get floor(): number {
    return Math.min(...[...this.running, ...this.notifications].map(({ run }) => run.started.seq - 1));
  }

  /** Takes up the tasks that an earlier holder left unfinished. */
  recover(): void {
    const { events, run: active } = this.host.log;
    const owed = new Map<string, EventOf<'tool.started'>>();
    for (const event of events) {
      if (event.type === 'tool.started' && event.task) owed.set(event.call, event);
      if (event.type === 'tool.result' && !isPlaceholder(event, owed.get(event.call))) owed.delete(event.call);
      if (event.type === 'notification')
        for (const [call, { task }] of owed) if (task?.id === event.taskId) owed.delete(call);
    }
    for (const { runId, call } of owed.values())
      this.start(runId === active?.id ? active : recordOf(runId, events), call, true);
  }

  /** Follows each event of the active run. */
  notice(event: StoredEvent, run: RunRecord): void {
    if (event.type === 'tool.started' && event.task) this.start(run, event.call, false);
    if (event.type !== 'tool.result' || event.error?.code !== 'cancelled') return;
    for (const { call, stop } of this.running) if (call.key === event.call) stop.abort();
  }

  /** Resolves when one has ended. */
  next(): Promise<void> | undefined {
    return this.running.size > 0 ? Promise.race([...this.running].map(({ done }) => done)) : undefined;
  }

  stop(): void {
    for (const { stop } of this.running) stop.abort();
    this.notifications.length = 0;
  }

  private start(run: RunRecord, key: string, wasCut: boolean): void {
    const call = run.calls.get(key)!;
    const stop = new AbortController();
    const signal = AbortSignal.any([stop.signal, this.writer.broken]);
    const order = call.started!.task!;
    const settle = (result: CallResult): void => {
      this.writer.append(resultDraft(call, result));
      this.host.wakeups.arrived(key);
    };
    const detach = (): void => {
      if (!call.result && !signal.aborted) settle(placeholderFor(order));
    };
    const timer = order.detachAfterMs === undefined ? undefined : setTimeout(detach, order.detachAfterMs);
    const done = this.attempt(run, call, wasCut, signal).then(({ result, tool }) => {
      clearTimeout(timer);
      this.running.delete(task);
      this.onEnded();
      if (signal.aborted) return;
      if (!call.result && order.mode === 'foreground') return settle(result);
      const { functionCall } = call;
      const draft: Draft = {
        type: 'notification',
        author: run.started.author,
        taskId: order.id,
        functionCall,
        ...result,
      };
      this.notifications.push({ draft, run, startsTurn: tool?.notify === 'new_turn' });
    });
    const task = { run, call, stop, done };
    this.running.add(task);
  }

  private async attempt(
    run: RunRecord,
    call: CallRecord,
    wasCut: boolean,
    signal: AbortSignal,
  ): Promise<{ result: CallResult; tool?: Tool }> {
    const { host } = this;
    const context = { session: host.session, auth: run.started.auth, signal };
    const state = run.stateAt(host.log.state, call.place);
    try {
      await host.committed();
      const tool = await this.findTool(call, context);
      if (wasCut && !(tool && isRepeatable(tool)))
        return { tool, result: unknownOutcome('The process stopped while this call was under way.') };
      if (!tool) throw new Error(`The tool "${call.functionCall.name}" is no longer available.`);
      const result = await invoke(tool, call.functionCall.args, {
        ...context,
        runId: run.id,
        idempotencyKey: idempotencyKeyOf(run.id, call.key),
        state,
        progress: (progress) => this.writer.stream({ type: 'tool.progress', ...identityOf(call), progress }, run.id),
        history: () => Promise.resolve(withoutRewound(host.log.events)),
        ask: () => {
          throw new KeelsonError('tool_error', 'Only an inline call can ask a person.');
        },
      });
      return { tool, result };
    } catch (error) {
      return { result: failedResult('tool_error', messageOf(error)) };
    }
  }
}

function isPlaceholder({ response }: EventOf<'tool.result'>, started: EventOf<'tool.started'> | undefined): boolean {
  return isJsonObject(response) && response.taskId === started?.task?.id;
}

function recordOf(runId: string, events: readonly StoredEvent[]): RunRecord {
  const own = events.filter((event) => event.runId === runId);
  const run = new RunRecord(own[0] as EventOf<'run.started'>);
  for (const event of own) run.apply(event);
  return run;
}

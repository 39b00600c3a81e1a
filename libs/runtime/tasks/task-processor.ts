import { type CallResult, isRepeatable, type Json, KeelsonError, type Tool, unixTime, withoutRewound } from '#core';
import { failedResult, unknownOutcome } from '#engine/call-result';
import { isFailure } from '#engine/child';
import { invoke } from '#engine/invocation';
import { idempotencyKeyOf } from '#engine/tool-call';
import type { Logger } from '#platform/logger';
import type { Store } from '#store/store';
import type { ClaimedTask } from '#store/tasks';
import type { Bus } from '../bus/bus.ts';
import { type AgentCatalog, findTool } from '../catalog.ts';
import { type Leases, LET_GO } from '../leases.ts';
import type { Feeds } from '../live/feeds.ts';
import { persist } from '../persistence.ts';
import { logTrouble } from '../ticker.ts';
import { Workload } from '../workload.ts';
import { observedAttempt } from './observed-attempt.ts';
import type { TaskJob } from './task-queue.ts';
import { TaskStates } from './task-states.ts';
import type { Tasks } from './tasks.ts';

interface ProcessorServices {
  store: Store;
  tasks: Tasks;
  catalog: AgentCatalog;
  leases: Leases;
  feeds: Feeds;
  bus: Bus;
  logger: Logger;
}

const MAX_ATTEMPTS = 4;
const FIRST_BACKOFF_SECONDS = 0.5;
const WORTH_RETRYING = new Set(['tool_error', 'timeout', 'unreachable', 'outcome_unknown', 'unavailable']);
const PROGRESS_SAVED_MS = 1000;
const STOPPED = new KeelsonError('cancelled', 'The task was stopped.');

/** Runs tasks. A job may be delivered twice, so nothing is done before the task's row is claimed. */
export class TaskProcessor {
  private readonly running = new Map<string, AbortController>();
  private readonly workload = new Workload();
  private readonly states: TaskStates;

  constructor(private readonly services: ProcessorServices) {
    this.states = new TaskStates(services.store);
    services.bus.on('stop-tasks', ({ tenant, ids }) => {
      for (const id of ids) this.running.get(`${tenant}/${id}`)?.abort(STOPPED);
    });
  }

  process(job: TaskJob): Promise<void> {
    return this.workload.add(
      this.claimAndRun(job).catch((err: unknown) => logTrouble(this.services.logger, err, 'a task failed to run')),
    );
  }

  /** What is still running after the grace period is left to its lease, as after a crash. */
  async drain(graceMs: number): Promise<void> {
    await this.workload.idle(graceMs);
    for (const stop of this.running.values()) stop.abort(LET_GO);
  }

  private async claimAndRun({ tenant, id }: TaskJob): Promise<void> {
    const { store, leases, tasks } = this.services;
    const token = leases.newToken();
    const task = await store.of(tenant).tasks.claim(id, token, leases.seconds);
    if (!task) return;
    const key = `${tenant}/${id}`;
    const stop = new AbortController();
    this.running.set(key, stop);
    leases.hold({ kind: 'task', tenant, id, token }, { lost: () => stop.abort(LET_GO) });
    try {
      await this.run(task, stop.signal);
    } catch (error) {
      if (!stop.signal.aborted) throw error;
    } finally {
      leases.drop(token);
      if (this.running.get(key) === stop) this.running.delete(key);
      tasks.offer(tenant);
    }
  }

  private async run(task: ClaimedTask, signal: AbortSignal): Promise<void> {
    const { catalog, store, tasks, bus } = this.services;
    const { session, token, attempts, spec } = task;
    const isHeld = (): boolean => !signal.aborted;
    const call = { pins: spec.pins, branch: spec.place.branch, name: spec.functionCall.name };
    // The tool that pages through artifacts is never a task.
    const source = { session, auth: spec.auth, signal, artifactsAt: 0 };
    const tool = await persist(() => findTool(catalog, call, source), isHeld).catch((error: unknown) => {
      if (!isFailure(error)) throw error;
    });
    const result = await observedAttempt(task, () => this.attempt(task, tool ?? undefined, signal));
    if (tool && isRepeatable(tool) && attempts < MAX_ATTEMPTS && WORTH_RETRYING.has(result.error?.code ?? '')) {
      const backoff = FIRST_BACKOFF_SECONDS * 2 ** (attempts - 1);
      return persist(() => store.of(session.tenant).tasks.retryLater(task, backoff), isHeld);
    }
    // Progress must reach followers before the result does.
    await bus.flushed();
    await persist(() => tasks.end(session, task, result, { token, notify: tool?.notify }), isHeld);
  }

  private async attempt(task: ClaimedTask, tool: Tool | undefined, signal: AbortSignal): Promise<CallResult> {
    const { session, spec, wasCut, attempts } = task;
    if (wasCut && !(tool && isRepeatable(tool)))
      return unknownOutcome('The worker stopped while this call was under way.');
    if (!tool) return failedResult('unknown_tool', `The tool "${spec.functionCall.name}" is no longer available.`);
    if (attempts > MAX_ATTEMPTS)
      return failedResult('tool_error', `The call was given up after ${MAX_ATTEMPTS} attempts.`);
    const verdict = await tool.authorize?.(spec.functionCall.args, { session, auth: spec.auth, signal });
    if (verdict?.decision === 'deny') return failedResult('denied', verdict.reason);
    const state = await persist(
      () => this.states.of(task),
      () => !signal.aborted,
    );
    return invoke(tool, spec.functionCall.args, {
      session,
      signal,
      auth: spec.auth,
      runId: spec.runId,
      pins: spec.pins,
      idempotencyKey: idempotencyKeyOf(spec.runId, spec.call),
      state,
      progress: this.reporter(task),
      history: () => this.services.store.journal.read(session, spec.seq).then(withoutRewound),
      ask: () => {
        throw new KeelsonError(
          'tool_error',
          'The tool needs an answer from a person, which only an inline call can get.',
        );
      },
    });
  }

  private reporter(task: ClaimedTask): (progress: Json) => void {
    const { feeds, store, logger } = this.services;
    const { runId, place, call, functionCall, seq } = task.spec;
    let latest: Json = null;
    let savedAt = -Infinity;
    let timer: NodeJS.Timeout | undefined;
    const save = (): void => {
      [timer, savedAt] = [undefined, performance.now()];
      store
        .of(task.session.tenant)
        .tasks.saveProgress(task, latest)
        .catch((err: unknown) => logTrouble(logger, err, 'saving progress failed'));
    };
    return (progress) => {
      const { id: callId, name } = functionCall;
      feeds.announceProgress(task.session, seq, {
        type: 'tool.progress',
        ...place,
        call,
        callId,
        name,
        progress,
        runId,
        time: unixTime(),
      });
      latest = progress;
      timer ??= setTimeout(save, Math.max(0, savedAt + PROGRESS_SAVED_MS - performance.now())).unref();
    };
  }
}

import {
  type CallOptions,
  type CallResult,
  type Failure,
  type FunctionCall,
  type Json,
  notFound,
  type Page,
} from '#core';
import { failedResult, refusalOf } from '#engine/call-result';
import type { Logger } from '#platform/logger';
import type { LockedSession } from '#store/inbox';
import type { AnswerItem } from '#store/inbox-item';
import type { Effects } from '#store/journal/entry';
import type { PageRequest } from '#store/paging';
import type { Session } from '#store/session';
import type { Store } from '#store/store';
import type { Task, TaskStatus } from '#store/tasks';
import type { Bus } from '../bus/bus.ts';
import type { PostOffice } from '../post-office.ts';
import { logTrouble } from '../ticker.ts';
import type { TaskQueue } from './task-queue.ts';

export interface TaskView {
  id: string;
  invocationId: string;
  call: FunctionCall;
  status: TaskStatus;
  background: boolean;
  attempts: number;
  progress?: Json;
  result?: Json;
  error?: Failure;
  createdAt: number;
}

interface TaskServices {
  store: Store;
  queue: TaskQueue;
  office: PostOffice;
  bus: Bus;
  logger: Logger;
  share: number;
  leaseSeconds: number;
}

/** The life of a task outside the worker that runs it. */
export class Tasks {
  /** Called whenever there are tasks to do, here or elsewhere. A worker sets it. */
  onWork: (() => void) | undefined;
  /** Tenants whose tasks are being offered, and whether to look again afterwards. */
  private readonly offering = new Map<string, boolean>();

  constructor(private readonly services: TaskServices) {}

  async list(session: Session, request: PageRequest): Promise<Page<TaskView>> {
    const page = await this.services.store.of(session.tenant).tasks.list(session, request);
    return { ...page, items: page.items.map(viewOf) };
  }

  async get(session: Session, id: string): Promise<TaskView> {
    return viewOf(await this.find(session, id));
  }

  /** Cancelling a task that has ended changes nothing. */
  async cancel(session: Session, id: string): Promise<TaskView> {
    await this.find(session, id);
    await this.services.office.post(session, async (locked) => {
      // A task that awaits approval has its pause's id.
      await locked.closePause(id);
      const message = 'The task was cancelled. If it had begun, it may have taken effect.';
      await this.endIn(locked, session, id, failedResult('cancelled', message));
    });
    this.stop(session.tenant, [id]);
    return this.get(session, id);
  }

  /** The task's result and its inbox entry commit together. */
  end(
    session: Session,
    id: string,
    result: CallResult,
    by?: { token: string } & Pick<CallOptions, 'notify'>,
  ): Promise<void> {
    return this.services.office.post(session, (locked) => this.endIn(locked, session, id, result, by));
  }

  detach(session: Session, id: string): Promise<void> {
    return this.services.office.post(session, async (locked) => {
      const task = await this.services.store.of(session.tenant).tasks.detach(locked.tx, id);
      if (task) await locked.post({ kind: 'detach', runId: task.spec.runId, call: task.spec.call });
    });
  }

  /** Applies an answer to the task that its call became, if it became one. Doing so twice changes nothing. */
  async decide(session: Session, item: AnswerItem): Promise<void> {
    const refusal = refusalOf(item);
    if (refusal) return this.end(session, item.answer.pauseId, failedResult(refusal.code, refusal.message));
    if (await this.services.store.of(session.tenant).tasks.approve(item.answer.pauseId, item.answer.args))
      this.offer(session.tenant);
  }

  afterCommit(tenant: string, { tasks, stoppedTasks = [] }: Effects): void {
    if (tasks) this.offer(tenant);
    this.stop(tenant, stoppedTasks);
  }

  /** Tells the workers of tasks whose rows already say that they are over. */
  stop(tenant: string, ids: string[]): void {
    if (ids.length > 0) this.services.bus.broadcast({ type: 'stop-tasks', tenant, ids });
  }

  /** Makes jobs for a tenant's due tasks. */
  offer(tenant: string): void {
    this.onWork?.();
    const isUnderWay = this.offering.has(tenant);
    this.offering.set(tenant, isUnderWay);
    if (isUnderWay) return;
    const { store, queue, share, leaseSeconds, logger } = this.services;
    void store
      .of(tenant)
      .tasks.admit(share, leaseSeconds)
      .then((due) => (due.length > 0 ? queue.add(tenant, due) : undefined))
      .catch((err: unknown) => logTrouble(logger, err, 'offering tasks failed'))
      .then(() => {
        const isWantedAgain = this.offering.get(tenant);
        this.offering.delete(tenant);
        if (isWantedAgain) this.offer(tenant);
      });
  }

  private async find(session: Session, id: string): Promise<Task> {
    const task = await this.services.store.of(session.tenant).tasks.find(session, id);
    if (!task) throw notFound('task', id);
    return task;
  }

  private async endIn(
    locked: LockedSession,
    session: Session,
    id: string,
    result: CallResult,
    by?: { token: string } & Pick<CallOptions, 'notify'>,
  ): Promise<void> {
    const task = await this.services.store.of(session.tenant).tasks.end(locked.tx, id, result, by?.token);
    if (!task) return;
    const { runId, auth, call, functionCall, trace } = task.spec;
    await locked.post({
      kind: 'task',
      taskId: id,
      runId,
      auth,
      call,
      functionCall,
      trace,
      background: task.background,
      result,
      notify: by?.notify,
    });
  }
}

function viewOf({ id, spec, status, background, attempts, progress, result, createdAt }: Task): TaskView {
  const outcome = result?.error ? { error: result.error } : { result: result?.response };
  return {
    id,
    invocationId: spec.runId,
    call: spec.functionCall,
    status,
    background,
    attempts,
    progress,
    ...outcome,
    createdAt,
  };
}

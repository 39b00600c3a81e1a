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
    const message = 'The task was cancelled. If it had begun, it may have taken effect.';
    await this.end(session, await this.find(session, id), failedResult('cancelled', message));
    this.stop(session.tenant, [id]);
    return this.get(session, id);
  }

  /** The task's result and its inbox entry commit together. */
  async end(
    session: Session,
    { id: taskId, spec }: Pick<Task, 'id' | 'spec'>,
    result: CallResult,
    { token, notify }: { token?: string } & Pick<CallOptions, 'notify'> = {},
  ): Promise<void> {
    const { store, office } = this.services;
    const { runId, auth, call, functionCall, trace } = spec;
    const item = { kind: 'task', taskId, runId, auth, call, functionCall, trace, result, notify } as const;
    const posted = await store.journal.endTask(session, item, token);
    if (posted) office.tell(session, posted.holder);
  }

  detach(session: Session, id: string): Promise<void> {
    return this.services.office.post(session, async (locked) => {
      const task = await this.services.store.of(session.tenant).tasks.detach(locked.tx, id);
      if (task) await locked.post({ kind: 'detach', runId: task.spec.runId, call: task.spec.call });
    });
  }

  /** Applies an answer to the task that its call became, if it became one. Doing so twice changes nothing. */
  async decide(session: Session, item: AnswerItem): Promise<void> {
    const { tasks } = this.services.store.of(session.tenant);
    const { pauseId, args } = item.answer;
    const refusal = refusalOf(item);
    if (refusal) {
      const task = await tasks.find(session, pauseId);
      if (task) await this.end(session, task, failedResult(refusal.code, refusal.message));
    } else if (await tasks.approve(pauseId, args)) {
      this.offer(session.tenant);
    }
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

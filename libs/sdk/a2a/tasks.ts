import { type ListTasksRequest, type ListTasksResponse, type Task, TaskState } from '@a2a-js/sdk';
import { TaskNotFoundError } from '@a2a-js/sdk/errors';
import { Id, parseWith, type RunStatus } from '#core';
import { type FileParts, part } from '#protocols/a2a/parts';
import { STATES, TaskView } from '#protocols/a2a/task-view';
import { actingUser, owns } from '#runtime/access';
import type { ListedRun } from '#store/sessions/run-list';
import type { Session } from '#store/session';
import type { FoundRun } from '#store/sessions/sessions';
import { z } from 'zod';
import type { A2aServices, Visit } from './services.ts';

export const HistoryLength = z.object({ historyLength: z.int().min(0).optional() });

const ListQuery = HistoryLength.extend({
  contextId: Id.or(z.literal('')),
  status: z.int().min(0, 'Use a state such as TASK_STATE_WORKING'),
  pageSize: z.int().min(1).max(100).default(50),
  statusTimestampAfter: z.iso.datetime({ offset: true }).optional(),
});

export function fileParts(
  { store, links }: A2aServices,
  session: Session,
  origin: string,
  by?: Visit['caller'],
): FileParts {
  return async (filename, version) => {
    const file = await store.of(session.tenant).artifacts.describe(session, filename, version);
    const link = file && links.issue(session.tenant, session, file, origin, by);
    return link && part({ $case: 'url', value: link.url }, { filename, mediaType: file.mimeType });
  };
}

/** The runs of one agent that one caller may see. */
export class Tasks {
  constructor(
    private readonly services: A2aServices,
    private readonly visit: Visit,
  ) {}

  async find(id: string): Promise<FoundRun> {
    const { caller, agent } = this.visit;
    const found = Id.safeParse(id).success
      ? await this.services.store.of(caller.tenant).sessions.findRun(id)
      : undefined;
    if (found && owns(caller, found.session) && found.session.appName === agent.root.name) return found;
    throw new TaskNotFoundError(`There is no task "${id.slice(0, 256)}".`);
  }

  /** The task as of the event `seq`. */
  async view(found: FoundRun, seq = found.head.seq): Promise<TaskView> {
    const { services, visit } = this;
    const { session, runId } = found;
    const files = fileParts(services, session, visit.origin, visit.caller);
    const view = new TaskView(
      { taskId: runId, contextId: session.id },
      files,
      visit.agent.definition.type === 'router',
    );
    for (const event of await services.runs.log({ ...found, head: { ...found.head, seq } })) await view.take(event);
    return view;
  }

  async list(request: ListTasksRequest): Promise<ListTasksResponse> {
    const { caller, agent } = this.visit;
    const { contextId, pageSize, historyLength = 0, statusTimestampAfter: since } = parseWith(ListQuery, request);
    const needsAuth = request.status === TaskState.TASK_STATE_AUTH_REQUIRED;
    const status = needsAuth
      ? 'waiting'
      : (Object.keys(STATES) as RunStatus[]).find((key) => STATES[key] === request.status);
    const filter = {
      appName: agent.root.name,
      userId: actingUser(caller, undefined),
      sessionId: contextId || undefined,
      status,
      needsAuth: status === 'waiting' ? needsAuth : undefined,
      changedSince: since === undefined ? undefined : new Date(since),
    };
    const page = await this.services.store
      .of(caller.tenant)
      .runs.page(filter, { limit: pageSize, cursor: request.pageToken || undefined });
    const tasks: Task[] = [];
    for (const run of page.items) {
      const needsLog = request.includeArtifacts || historyLength > 0 || run.status === 'waiting';
      const task = (needsLog && (await this.whole(run, historyLength))) || outline(run);
      tasks.push(request.includeArtifacts ? task : { ...task, artifacts: [] });
    }
    return { tasks, nextPageToken: page.nextCursor ?? '', pageSize, totalSize: page.total };
  }

  /** Its session may have been deleted since the list was read. */
  private async whole({ id }: ListedRun, historyLength: number): Promise<Task | undefined> {
    const found = await this.services.store.of(this.visit.caller.tenant).sessions.findRun(id);
    return found && (await this.view(found)).task(historyLength);
  }
}

function outline({ id, sessionId, status, changedAt }: ListedRun): Task {
  const shown = { state: STATES[status], message: undefined, timestamp: changedAt.toISOString() };
  return { id, contextId: sessionId, status: shown, artifacts: [], history: [], metadata: undefined };
}

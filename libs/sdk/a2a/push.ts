import { A2A_CONTENT_TYPE, StreamResponse, TaskPushNotificationConfig } from '@a2a-js/sdk';
import { V03PushNotificationSerializer } from '@a2a-js/sdk/compat/v0_3/server';
import { RequestMalformedError, TaskNotFoundError } from '@a2a-js/sdk/errors';
import { Id, parseWith } from '#core';
import { hasNoCredentials, ReceiverUrl } from '#core/api/webhooks';
import { TaskView } from '#protocols/a2a/task-view';
import { type Notice, denialOf } from '#runtime/outbox';
import type { Owed, Receivers } from '#store/outbox';
import { hash } from 'node:crypto';
import { z } from 'zod';
import { type A2aServices, egressFor, PUSH_KIND, type Visit } from './services.ts';
import { fileParts } from './tasks.ts';

const MAX_PER_TASK = 10;

const HeaderText = z
  .string()
  .max(4096)
  .regex(/^[ -~]*$/, 'Use printable ASCII');

const Config = z.object({
  id: Id.or(z.literal('')),
  url: ReceiverUrl.refine(hasNoCredentials, 'Give credentials in "authentication"'),
  token: HeaderText,
  authentication: z.object({ scheme: HeaderText, credentials: HeaderText }).optional(),
});
type Config = z.infer<typeof Config>;

type Receiver = Config & Pick<Visit, 'origin' | 'isLegacy'> & { isKey: boolean };

/** One caller's push notification configurations. Whoever calls this has found the task. */
export class PushConfigs {
  private readonly receivers: Receivers;

  constructor(
    private readonly services: A2aServices,
    private readonly visit: Visit,
  ) {
    this.receivers = services.store.of(visit.caller.tenant).receivers;
  }

  /** An address that is not allowed is refused now, while there is somebody to tell. */
  async check(given: TaskPushNotificationConfig): Promise<Receiver> {
    const { caller, origin, isLegacy } = this.visit;
    const config = parseWith(Config, given);
    const isKey = caller.kind === 'key';
    const denial = await denialOf(config.url, await egressFor(this.services, caller.tenant, isKey));
    if (denial) throw new RequestMalformedError(denial);
    return { ...config, id: config.id || hash('sha256', config.url).slice(0, 32), origin, isLegacy, isKey };
  }

  /** The receiver is told of each change of status after the event `seq`. */
  async add(runId: string, receiver: Receiver, seq: number): Promise<TaskPushNotificationConfig> {
    await this.receivers.put(entryFor(runId, receiver.id, receiver.isKey), receiver, seq, MAX_PER_TASK);
    return shown(runId, receiver);
  }

  async list(runId: string): Promise<TaskPushNotificationConfig[]> {
    const all = (await this.receivers.list(runId, PUSH_KIND)) as Receiver[];
    return all.filter(({ isKey }) => !isKey || this.visit.caller.kind === 'key').map((each) => shown(runId, each));
  }

  /** In 0.3 the id is optional. */
  async get(runId: string, id: string): Promise<TaskPushNotificationConfig> {
    const config = (await this.list(runId)).find((candidate) => !id || candidate.id === id);
    if (!config) throw new TaskNotFoundError('The task has no such push notification configuration.');
    return config;
  }

  async delete(runId: string, id: string): Promise<void> {
    await this.receivers.delete(entryFor(runId, parseWith(Id, id), false));
    if (this.visit.caller.kind === 'key') await this.receivers.delete(entryFor(runId, id, true));
  }
}

/** An end user can neither replace nor delete a receiver that the tenant put on their task. */
function entryFor(runId: string, id: string, isKey: boolean): { runId: string; kind: string; id: string } {
  return { runId, kind: PUSH_KIND, id: `${isKey ? 'key' : 'user'}:${id}` };
}

/** The task, without its history, as it was at each change of status that the receiver has not had. */
export async function* notices(services: A2aServices, entry: Owed): AsyncGenerator<Notice> {
  const { tenant, runId, cursor } = entry;
  const { url, token, authentication, origin, isLegacy, isKey } = services.store
    .of(tenant)
    .receivers.open(entry) as Receiver;
  const found = await services.runs.find(tenant, runId);
  const egress = await egressFor(services, tenant, isKey);
  const view = new TaskView({ taskId: runId, contextId: found.session.id }, fileParts(services, found.session, origin));
  const credentials = {
    ...(token && { 'x-a2a-notification-token': token }),
    ...(authentication?.credentials && {
      authorization: `${authentication.scheme || 'Bearer'} ${authentication.credentials}`,
    }),
  };
  for (const event of await services.runs.log(found)) {
    await view.take(event);
    if (event.seq !== view.statusSeq || event.seq <= cursor) continue;
    const response: StreamResponse = { payload: { $case: 'task', value: view.task(0) } };
    const { body, contentType } = isLegacy
      ? new V03PushNotificationSerializer().serialize(response)
      : { body: JSON.stringify(StreamResponse.toJSON(response)), contentType: A2A_CONTENT_TYPE };
    yield { seq: event.seq, url, headers: { 'content-type': contentType, ...credentials }, body, egress };
  }
}

/** Credentials are never returned. */
function shown(taskId: string, { id, url, authentication }: Config): TaskPushNotificationConfig {
  return TaskPushNotificationConfig.fromJSON({
    taskId,
    id,
    url,
    authentication: authentication && { scheme: authentication.scheme },
  });
}

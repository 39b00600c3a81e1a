import { type Message, type StreamResponse, TaskState, type TaskStatus } from '@a2a-js/sdk';
import type { Client } from '@a2a-js/sdk/client';
import { A2AError, UnsupportedOperationError } from '@a2a-js/sdk/errors';
import { KeelsonError } from '#core';
import { keelsonCause } from '#platform/egress';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Address, isInterrupted, isTerminal, type Update } from './parts.ts';
import type { Connection } from './remote-connection.ts';
import type { RemoteTask } from './remote-task.ts';

const CANCEL_MS = 10_000;
/** How often to look for the effect of a message whose fate is not known. */
const LOOKS = 5;
const PAGES_SEARCHED = 4;

/** The requests about one remote task. */
export class Exchange {
  taskId = '';
  private opening: Promise<unknown> | undefined;
  /** The reply to the last message, for as long as this process has it open. */
  private reply: AsyncIterable<Update> | undefined;

  constructor(readonly connection: Connection) {}

  /** Resolves with the first item of the reply, which names the task. */
  async send(message: Message): Promise<Update> {
    const client = await this.connection.open();
    // An agent that cannot stream would otherwise name its task only at the end.
    const configuration = { acceptedOutputModes: [], taskPushNotificationConfig: undefined, returnImmediately: true };
    const stream = client.sendMessageStream({ tenant: '', message, configuration, metadata: undefined });
    const opening = stream.next().then(({ value }) => {
      if (!value?.payload) throw new Error('Its reply was empty.');
      this.taskId = addressOf(value.payload).taskId;
      this.reply = updatesOf(stream, value.payload);
      return value.payload;
    });
    this.opening = opening;
    return opening.catch((error: unknown) => {
      if (error instanceof A2AError || keelsonCause(error) || this.connection.wasRefused || this.connection.wasPutOff)
        throw this.connection.failure(error);
      throw new KeelsonError('outcome_unknown', this.connection.failure(error).message);
    });
  }

  /** Finds the task that a message began, if the reply to it was lost. */
  async search({ messageId, contextId }: Pick<Message, 'messageId' | 'contextId'>): Promise<Address | undefined> {
    const query = {
      tenant: '',
      contextId,
      status: 0,
      pageSize: 25,
      historyLength: 1000,
      statusTimestampAfter: undefined,
    };
    let looks = 0;
    const found = await this.connection.persist(async (client) => {
      for (let page = 0, pageToken = ''; page === 0 || (pageToken && page < PAGES_SEARCHED); page++) {
        const listed = await client.listTasks({ ...query, pageToken }).catch((error: unknown) => {
          if (!(error instanceof A2AError) || this.connection.wasBusy) throw error;
          return { tasks: [], nextPageToken: '' };
        });
        const task = listed.tasks.find(({ history }) => history.some((said) => said.messageId === messageId));
        if (task) return addressOf({ $case: 'task', value: task });
        pageToken = listed.nextPageToken;
      }
      return ++looks < LOOKS ? undefined : null;
    });
    return found ?? undefined;
  }

  asks(question: string): Promise<boolean> {
    return this.connection.persist(async (client) => {
      const { status } = await client.getTask({ tenant: '', id: this.taskId, historyLength: 0 });
      return status !== undefined && identityOf(status) === question;
    });
  }

  /** Until the task ends or asks. A task that was just answered may still show `answered` for a moment. */
  follow(task: RemoteTask, answered: string | undefined): Promise<TaskStatus> {
    let looks = 0;
    return this.connection.persist(async (client, alive) => {
      const updates = this.reply ?? this.rejoin(client, task);
      this.reply = undefined;
      for await (const update of updates) {
        alive();
        task.apply(update);
        const { status } = task;
        if (isTerminal(status?.state)) return status;
        if (!isInterrupted(status?.state) || update.$case === 'artifactUpdate') continue;
        if (update.$case === 'statusUpdate' || identityOf(status!) !== answered || ++looks > LOOKS) return status;
      }
      return undefined;
    });
  }

  /** Does its best: the task may have ended, or its server may be away. */
  async cancel(id?: string): Promise<void> {
    try {
      await Promise.race([this.opening, sleep(CANCEL_MS, undefined, { ref: false })]);
      id ??= this.taskId;
      const signal = AbortSignal.timeout(CANCEL_MS);
      if (id) await (await this.connection.open()).cancelTask({ tenant: '', id, metadata: undefined }, { signal });
    } catch {
      // Our own run has ended either way.
    }
  }

  private async *rejoin(client: Client, task: RemoteTask): AsyncGenerator<Update> {
    const named = { tenant: '', id: this.taskId };
    yield { $case: 'task', value: await client.getTask({ ...named, historyLength: 0 }) };
    if (isInterrupted(task.status?.state)) return;
    try {
      yield* updatesOf(client.resubscribeTask(named));
    } catch (error) {
      // It does not stream, or the task has just ended: the next look tells.
      if (!(error instanceof UnsupportedOperationError)) throw error;
    }
  }
}

export function addressOf({ $case, value }: Update): Address {
  return { contextId: value.contextId, taskId: $case === 'task' ? value.id : $case === 'message' ? '' : value.taskId };
}

/** Tells one question of a task from the next. */
export function identityOf({ state, message, timestamp }: TaskStatus): string {
  return `${TaskState[state]} ${message?.messageId ?? timestamp}`;
}

async function* updatesOf(stream: AsyncGenerator<StreamResponse>, first?: Update): AsyncGenerator<Update> {
  try {
    if (first) yield first;
    for await (const { payload } of stream) if (payload) yield payload;
  } finally {
    await stream.return(undefined);
  }
}

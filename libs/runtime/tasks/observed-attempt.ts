import type { CallResult } from '#core';
import { idsOf } from '#platform/telemetry/conventions';
import { metrics, outcomeOf } from '#platform/telemetry/metrics';
import { tracing } from '#platform/telemetry/tracing';
import type { ClaimedTask } from '#store/tasks';
import { TASK_QUEUE } from './task-queue.ts';

/** Counts one attempt at a task, and traces it under the call that ordered it. */
export async function observedAttempt(task: ClaimedTask, attempt: () => Promise<CallResult>): Promise<CallResult> {
  const { id, session, spec, attempts } = task;
  const began = performance.now();
  const span = spec.trace
    ? tracing?.start({
        name: `process ${TASK_QUEUE}`,
        kind: 'CONSUMER',
        parent: spec.trace,
        attributes: {
          'messaging.system': 'bullmq',
          'messaging.operation.name': 'process',
          'messaging.operation.type': 'process',
          'messaging.destination.name': TASK_QUEUE,
          'keelson.task.id': id,
          'keelson.task.attempt': attempts,
          ...idsOf(session.tenant, session.id, spec.runId),
        },
      })
    : undefined;
  // An attempt throws only when it is stopped.
  let error: CallResult['error'] = { code: 'cancelled', message: 'The attempt was stopped.' };
  metrics.liveTasks.of().add();
  try {
    const result = await (tracing ? tracing.within(span?.traceparent, attempt) : attempt());
    error = result.error;
    return result;
  } finally {
    metrics.liveTasks.of().add(-1);
    metrics.taskSeconds.of(outcomeOf(error)).observe((performance.now() - began) / 1000);
    span?.end({ error });
  }
}

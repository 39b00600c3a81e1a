// Nest injects by class, so the apps need these as values.
export { Bus } from '#runtime/bus/bus';
export { Pauses } from '#runtime/pauses';
export { Runner } from '#runtime/runner';
export { Runs } from '#runtime/runs';
export { Runtime } from '#runtime/runtime';
export { SessionEvents } from '#runtime/session-events';
export { SessionForks } from '#runtime/session-forks';
export { SessionRemoval } from '#runtime/session-removal';
export { Sessions } from '#runtime/sessions';
export { QueueConsumer } from '#runtime/tasks/queue-consumer';
export { TaskProcessor } from '#runtime/tasks/task-processor';
export { TaskQueue } from '#runtime/tasks/task-queue';
export { Tasks } from '#runtime/tasks/tasks';
export type { Download } from '#store/artifacts/artifact-store';
export { Store } from '#store/store';

import type { WireEvent } from '#client/index';

export interface Activity {
  status: string;
  /** How often it began: a loop's rounds, a map's items, or calls. */
  count: number;
  /** Whether each tool that it has called is still at work. */
  tools: Map<string, boolean>;
}

interface Execution {
  branch: string;
  status: string;
  /** The names of its calls that have no result yet, by id. */
  calls: Map<string, string>;
  called: Set<string>;
  pauses: Set<string>;
}

/** Of several executions of one agent, the diagram shows the first status of these that any has. */
const URGENCY = ['waiting', 'running', 'failed', 'rejected', 'cancelled', 'completed'];

/** What each agent has done in the latest run, by branch. */
export function activityOf(events: readonly WireEvent[]): Map<string, Activity> {
  const activity = new Map<string, Activity>();
  for (const { branch, calls, called, pauses, status: own } of executionsOf(events)) {
    const status = own === 'running' && pauses.size > 0 ? 'waiting' : own;
    const sum = activity.get(branch) ?? { status, count: 0, tools: new Map<string, boolean>() };
    activity.set(branch, sum);
    sum.count++;
    if (URGENCY.indexOf(status) < URGENCY.indexOf(sum.status)) sum.status = status;
    for (const name of called) sum.tools.set(name, sum.tools.get(name) ?? false);
    if (own === 'running') for (const name of calls.values()) sum.tools.set(name, true);
  }
  return activity;
}

function executionsOf(events: readonly WireEvent[]): Iterable<Execution> {
  const start = events.findLastIndex(({ type }) => type === 'run.started');
  const executions = new Map<string, Execution>();
  for (const event of events.slice(start)) {
    if (event.invocationId !== events[start]?.invocationId) continue;
    const { type, branch, scope = '' } = event;
    if (type === 'run.started' || type === 'agent.started')
      executions.set(scope, { branch, status: 'running', calls: new Map(), called: new Set(), pauses: new Set() });
    const execution = executions.get(scope);
    if (execution) follow(execution, event);
    if (type === 'run.finished')
      for (const each of executions.values()) if (each.status === 'running') each.status = 'cancelled';
  }
  return executions.values();
}

function follow(execution: Execution, event: WireEvent): void {
  if (event.type === 'agent.finished' || event.type === 'run.finished') execution.status = event.status;
  if (event.type === 'pause') execution.pauses.add(event.pause.id);
  if (event.type === 'resume') execution.pauses.delete(event.answer.pauseId);
  if (event.type === 'tool.started') execution.calls.set(event.call.id, event.call.name);
  if (event.type === 'tool.result') {
    execution.calls.delete(event.call.id);
    execution.called.add(event.call.name);
  }
}

import type { RunStream } from '#client/streams/run-stream';
import type { Answer, RunStatus } from '#core';
import { KeelsonError } from '#core/errors';
import { reportOutcome } from '../chat/outcome.ts';
import { type ClientFlags, connect } from '../connect.ts';
import { timeOf } from '../output.ts';
import { type ListFlags, showDone, showEvents, showList, showRecord } from './records.ts';

export async function list(
  flags: ListFlags & { session?: string; agent?: string; user?: string; status?: RunStatus },
): Promise<void> {
  const { runs } = await connect(flags);
  const filter = { sessionId: flags.session, appName: flags.agent, userId: flags.user, status: flags.status };
  await showList(flags, (page) => runs.list({ ...filter, ...page }), {
    ID: ({ invocationId }) => invocationId,
    STATUS: ({ status }) => status,
    AGENT: ({ appName }) => appName,
    USER: ({ userId }) => userId,
    STARTED: ({ createdAt }) => timeOf(createdAt),
    SESSION: ({ sessionId }) => sessionId,
  });
}

export async function get(id: string, flags: ClientFlags): Promise<void> {
  showRecord(flags, await (await connect(flags)).runs.get(id));
}

export async function follow(id: string, flags: ClientFlags): Promise<void> {
  await watch(await (await connect(flags)).runs.follow(id), flags);
}

export async function cancel(id: string, flags: ClientFlags): Promise<void> {
  const run = await (await connect(flags)).runs.cancel(id);
  showDone(flags, run, `The run ${id} is ${run.status}.`);
}

export interface DecisionFlags extends ClientFlags {
  pause?: string;
  reason?: string;
}

export function approve(id: string, flags: DecisionFlags): Promise<void> {
  return decide(id, 'approve', flags);
}

export function deny(id: string, flags: DecisionFlags): Promise<void> {
  return decide(id, 'deny', flags);
}

async function decide(id: string, decision: Answer['decision'], flags: DecisionFlags): Promise<void> {
  const { runs } = await connect(flags);
  const { pauses, status } = await runs.get(id);
  const open = pauses.filter(({ kind }) => kind === 'approval');
  if (open.length === 0) throw new KeelsonError('pause_closed', `The run is ${status}, and waits for no approval.`);
  if (open.length > 1 && flags.pause === undefined) {
    const choices = open.map(({ id: pause, call }) => `  --pause ${pause}  ${call.name} ${JSON.stringify(call.args)}`);
    throw new KeelsonError('usage', `The run waits for several approvals. Choose one:\n${choices.join('\n')}`);
  }
  await watch(await runs.resume(id, [{ pauseId: flags.pause ?? open[0]!.id, decision, reason: flags.reason }]), flags);
}

async function watch(stream: RunStream, flags: ClientFlags): Promise<void> {
  await showEvents(flags, stream);
  if (process.stdout.writable) process.exitCode = reportOutcome(await stream.result());
}

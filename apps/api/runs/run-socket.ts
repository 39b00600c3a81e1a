import { hasCode, Id, KeelsonError, ResumeRequest, type Run, RunRequest, type SessionEvent } from '#core';
import type { Principal } from '#runtime/access';
import type { RunStream } from '#runtime/live/run-stream';
import type { TenantIdentity } from '#sdk/identity/identity';
import type { Pauses, Runner, Runs } from '#sdk/service-parts';
import type { WebSocket } from 'ws';
import { z } from 'zod';
import { assertScope } from '../auth/permissions.ts';
import type { ErrorReplies } from '../http/error-reply.ts';
import { STALLED_READER_MS } from '../http/event-sender.ts';
import { readJson } from '../http/json-text.ts';
import type { FrameScope } from '../http/socket-log.ts';
import type { FrameIntake } from './frame-intake.ts';

const Frame = z.discriminatedUnion('type', [
  RunRequest.omit({ background: true }).extend({
    type: z.literal('run'),
    sessionId: Id.optional(),
    idempotencyKey: Id.optional(),
  }),
  z.strictObject({ type: z.literal(['cancel', 'status']), invocationId: Id }),
  ResumeRequest.extend({ type: z.literal('resume'), invocationId: Id }),
  z.strictObject({ type: z.literal('attach'), invocationId: Id, after: z.int().min(0).optional() }),
]);

export interface SocketServices {
  runner: Runner;
  runs: Runs;
  pauses: Pauses;
  errors: ErrorReplies;
  maxDepth: number;
}

const POLICY_VIOLATION = 1008;
const MAX_STREAMS = 256;
const MAX_BUFFERED_BYTES = 64 * 1024;

/** One client's socket. Frames are taken in order, and the runs that they start stream side by side. */
export class RunSocket {
  private readonly streams = new Set<RunStream>();

  /** `identify` is asked for each frame, so a revoked key or an expired token stops working here too. */
  constructor(
    private readonly socket: WebSocket,
    private readonly sessionId: string,
    private readonly identify: () => Promise<TenantIdentity>,
    private readonly services: SocketServices,
  ) {}

  listen(intake: FrameIntake, inScope: FrameScope): void {
    const { socket } = this;
    // A protocol error closes the socket by itself.
    socket.on('error', () => {});
    socket.on('close', () => this.streams.forEach((stream) => stream.close()));
    intake.listen((data) => inScope(() => this.handle(data)).catch((error: unknown) => this.sendError(error)));
  }

  /** The streams end now, since a client can put off its part of closing. */
  cutOff(reason: unknown): void {
    void this.sendError(reason);
    this.socket.close(POLICY_VIOLATION, 'The credential has ended.');
    this.streams.forEach((stream) => stream.close());
  }

  private async handle(data: Buffer): Promise<void> {
    const { runner, runs, pauses, maxDepth } = this.services;
    const frame = await readJson(Frame, data, maxDepth);
    const caller = await this.identify();
    if (frame.type !== 'status' && frame.type !== 'attach') assertScope(caller, ['run']);
    if (frame.type === 'status') return this.sendStatus(frame.invocationId, runs.get(caller, frame.invocationId));
    if (frame.type === 'cancel') return this.cancel(caller, frame.invocationId);
    if (this.streams.size >= MAX_STREAMS)
      throw new KeelsonError('too_many_streams', `A socket may follow ${MAX_STREAMS} runs at once.`);
    if (frame.type === 'run') {
      const { stream } = await runner.start(caller, frame.sessionId ?? this.sessionId, frame, frame.idempotencyKey);
      void this.relay(stream, frame.streaming);
    } else if (frame.type === 'resume') {
      void this.relay((await pauses.resume(caller, frame.invocationId, frame.answers)).stream);
    } else if (frame.type === 'attach') {
      void this.relay((await runs.follow(caller, frame.invocationId, frame.after)).stream);
    }
  }

  private async cancel(caller: Principal, invocationId: string): Promise<void> {
    const isFollowed = this.streams.values().some((stream) => stream.runId === invocationId);
    const cancelling = this.services.runs.cancel(caller, invocationId);
    const run = await cancelling.catch(() => undefined);
    if (run?.status !== 'cancelled') await this.sendStatus(invocationId, cancelling);
    else if (!isFollowed) await this.send({ type: 'cancelled', invocationId });
  }

  private async sendStatus(invocationId: string, lookup: Promise<Run>): Promise<void> {
    const run = await lookup.catch((error: unknown) =>
      hasCode(error, 'not_found') ? undefined : Promise.reject(error),
    );
    const ended = run?.error ? 'completed' : run?.status;
    const status = ended === 'completed' || ended === 'cancelled' ? ended : run ? 'active' : 'not_found';
    await this.send({ type: 'status', invocationId, status, run });
  }

  private async relay(stream: RunStream, withDeltas = true): Promise<void> {
    if (this.socket.readyState !== this.socket.OPEN) return stream.close();
    this.streams.add(stream);
    try {
      await this.send({ type: 'started', invocationId: stream.runId });
      for await (const batch of stream) {
        for (const { event, json } of batch) {
          if (withDeltas || event.type !== 'delta')
            await this.send(`{"type":"event","invocationId":"${event.runId}","data":${json}}`);
        }
        const last = batch.at(-1)?.event;
        if (stream.isOver && last) await this.send({ ...endingOf(last), invocationId: last.runId });
      }
    } catch (error) {
      await this.sendError(error, stream.runId);
    } finally {
      this.streams.delete(stream);
    }
  }

  private sendError(error: unknown, invocationId?: string): Promise<void> | undefined {
    const { error: message, code, details } = this.services.errors.of(error).body;
    return this.send({ type: 'error', message, code, details, invocationId });
  }

  /** Makes the sender wait while the reader lags. */
  private send(frame: string | object): Promise<void> | undefined {
    const text = typeof frame === 'string' ? frame : JSON.stringify(frame);
    if (this.socket.bufferedAmount < MAX_BUFFERED_BYTES) {
      this.socket.send(text);
      return undefined;
    }
    const cutOff = setTimeout(() => this.socket.terminate(), STALLED_READER_MS);
    return new Promise((resolve) => this.socket.send(text, () => resolve(clearTimeout(cutOff))));
  }
}

function endingOf(event: SessionEvent): object {
  if (event.type !== 'run.finished') return { type: 'waiting' };
  return event.error ? { type: 'error', ...event.error } : { type: event.status };
}

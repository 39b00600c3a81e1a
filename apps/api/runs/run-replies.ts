import { Inject, Injectable } from '@nestjs/common';
import { KeelsonError } from '#core';
import type { Logger } from '#platform/logger';
import type { Principal } from '#runtime/access';
import type { RunHandle } from '#runtime/run-handle';
import { Runs } from '#sdk/service-parts';
import type { FastifyReply } from 'fastify';
import { z } from 'zod';
import { LOGGER } from '../../process/service.module.ts';
import { EventSender, onClose } from '../http/event-sender.ts';
import { RUN_ID_HEADER } from '../http/request-log.ts';

export const RunQuery = z.strictObject({
  onDisconnect: z
    .enum(['continue', 'cancel'])
    .optional()
    .describe('What closing the connection does to the run. Default: continue.'),
});
export type RunQuery = z.infer<typeof RunQuery>;

export interface Delivery extends RunQuery {
  as: 'events' | 'whole' | 'snapshot';
  streaming?: boolean;
}

/** The ways in which a run becomes an HTTP reply. */
@Injectable()
export class RunReplies {
  constructor(
    private readonly runs: Runs,
    private readonly sender: EventSender,
    @Inject(LOGGER) private readonly logger: Logger,
  ) {}

  /** Names the run in the reply. When the reply closes, the run is cancelled if the client left and asked for that, or if it `isAbandoned`. */
  attach(
    caller: Principal,
    { stream }: RunHandle,
    reply: FastifyReply,
    { onDisconnect }: RunQuery,
    isAbandoned?: () => boolean,
  ): void {
    reply.request.largeBody?.release();
    reply.header(RUN_ID_HEADER, stream.runId);
    if (onDisconnect !== 'cancel' && !isAbandoned) return;
    onClose(reply.raw, () => {
      if ((onDisconnect === 'cancel' && !stream.isOver) || isAbandoned?.())
        this.runs.cancel(caller, stream.runId).catch((err: unknown) => this.logger.warn({ err }, 'cancelling failed'));
    });
  }

  async send(caller: Principal, handle: RunHandle, reply: FastifyReply, delivery: Delivery): Promise<void> {
    const { stream } = handle;
    this.attach(caller, handle, reply, delivery.as === 'snapshot' ? {} : delivery);
    if (delivery.as === 'snapshot') return void reply.send({ ...(await handle.snapshot()), events: [] });
    if (delivery.as === 'events') return this.sender.send(reply, stream, delivery.streaming);

    onClose(reply.raw, () => stream.close());
    const { run, events } = await handle.collect().catch((error: unknown) => {
      // The run goes on, so the client needs its id to come back to it.
      throw error instanceof KeelsonError
        ? new KeelsonError(error.code, error.message, { details: { invocationId: stream.runId } })
        : error;
    });
    void reply
      .type('application/json')
      .send(`${JSON.stringify(run).slice(0, -1)},"events":[${events.map((event) => event.json).join(',')}]}`);
  }
}

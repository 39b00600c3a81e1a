import { type Message, Role, type SendMessageRequest } from '@a2a-js/sdk';
import { RequestMalformedError, UnsupportedOperationError } from '@a2a-js/sdk/errors';
import { hasCode, Id, type Json, parseWith, renderJson } from '#core';
import { withActionsSaid } from '#protocols/a2a/a2ui-extension';
import { isTerminal, textPart } from '#protocols/a2a/parts';
import { answersIn } from '#protocols/a2a/questions';
import { negotiate } from '#protocols/a2ui/inbound';
import { briefingOf } from '#protocols/briefing';
import { assertMayUse } from '#runtime/access';
import type { RunHandle } from '#runtime/run-handle';
import type { Session } from '#store/session';
import { hash } from 'node:crypto';
import { z } from 'zod';
import { assertAccepted, keep, receive, type Received } from './inbound-parts.ts';
import { type A2aServices, egressFor, type Visit } from './services.ts';
import type { Tasks } from './tasks.ts';

const Request = z.object({
  message: z.object({
    messageId: Id,
    contextId: Id.or(z.literal('')),
    role: z.literal(Role.ROLE_USER, 'Use ROLE_USER'),
  }),
  metadata: z.object({ userId: Id.optional() }).optional(),
});

/** Turns a client's message into a new run, or into the answer that a run waits for. */
export class Messages {
  constructor(
    private readonly services: A2aServices,
    private readonly visit: Visit,
    private readonly tasks: Tasks,
    private readonly inputModes: readonly string[],
  ) {}

  async submit(request: SendMessageRequest): Promise<RunHandle> {
    const { metadata } = parseWith(Request, request);
    const message = request.message!;
    if (message.taskId) return this.answer(message);
    const received = await this.receive(message);
    return this.start(await this.open(message.contextId, metadata?.userId), message, received, 'queue');
  }

  private async answer(message: Message): Promise<RunHandle> {
    const found = await this.tasks.find(message.taskId);
    if (message.contextId && message.contextId !== found.session.id)
      throw new RequestMalformedError('message.contextId: The task belongs to another context.');
    const { status, pauses } = await this.tasks.view(found);
    if (pauses.length === 0) {
      const cause = isTerminal(status.state) ? 'The task has ended' : 'The task is not waiting for input';
      throw new UnsupportedOperationError(`${cause}. Send the message with its contextId, and no taskId.`);
    }
    const answers = answersIn(message.parts, pauses);
    if (answers) return this.services.pauses.resume(this.visit.caller, found.runId, answers);
    // A question takes its value from the message's text.
    const [{ content } = {}, ...others] = message.parts;
    const parts =
      content?.$case === 'data' && others.length === 0 ? [textPart(renderJson(content.value as Json))] : message.parts;
    return this.start(found.session, message, await this.receive({ ...message, parts }), 'reject');
  }

  private async receive({ parts }: Message): Promise<Received[]> {
    const { caller, agent } = this.visit;
    assertMayUse(caller, agent, undefined);
    const egress = await egressFor(this.services, caller.tenant, caller.kind === 'key');
    const received = await receive(withActionsSaid(parts), egress, this.services.maxBytes);
    assertAccepted(received, this.inputModes);
    return received;
  }

  private async open(contextId: string, named: string | undefined): Promise<Session> {
    const { caller, agent } = this.visit;
    const { sessions, store } = this.services;
    const id = contextId || crypto.randomUUID();
    let userId = named;
    if (caller.kind === 'key' && userId === undefined) {
      const known = contextId ? await store.of(caller.tenant).sessions.find(id) : undefined;
      // One key may speak for many people, so its contexts share no memory or state unless it names their user.
      userId = known?.session.userId ?? `a2a-${hash('sha256', id).slice(0, 32)}`;
    }
    return sessions.open(caller, id, { appName: agent.root.name, userId }).catch((error: unknown) => {
      if (!hasCode(error, 'not_found') && !hasCode(error, 'session_conflict')) throw error;
      throw new RequestMalformedError(
        'message.contextId: This id cannot be used. Leave it out to begin a new context.',
      );
    });
  }

  private async start(
    session: Session,
    message: Message,
    received: Received[],
    ifBusy: 'queue' | 'reject',
  ): Promise<RunHandle> {
    const { caller, drawsSurfaces } = this.visit;
    const { messageId, taskId } = message;
    const parts = await keep(received, this.services.store.of(caller.tenant).artifacts, session);
    const surfaces = drawsSurfaces ? negotiate(message.metadata?.['a2uiClientCapabilities']) : undefined;
    const options = surfaces && {
      ...briefingOf([], [surfaces.listing]),
      protocol: { ...surfaces.protocol, a2ui: true },
    };
    // Some clients use one id for several messages, so only a repeat of the whole is a repeat.
    const key = `a2a:${hash('sha256', JSON.stringify([messageId, taskId, parts]), 'base64url')}`;
    return this.services.runner.start(
      caller,
      session.id,
      { newMessage: { role: 'user', parts }, messageId, ifBusy, options },
      key,
    );
  }
}

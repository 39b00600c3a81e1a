import type { LiveEvent } from '#core';
import type { Logger } from '#platform/logger';
import { randomBytes } from 'node:crypto';

/** A `topic` is a tenant and a session's key. */
export type BusMessage =
  /** The sender has followers of these sessions. With `resend`, it also wants the text so far. */
  | { type: 'watch'; from: string; topics: string[]; resend: boolean }
  /** The log has reached `seq`, and `events` come after that. */
  | { type: 'live'; topic: string; seq: number; events: LiveEvent[] }
  /** The holder of `token` has something in its inbox, or has lost its session. */
  | { type: 'poke'; token: string }
  /** An MCP client has cancelled a call, through whichever process. */
  | { type: 'mcp-cancel'; call: string }
  /** A user or, without one, a tenant. What is held open for them must not serve the next of that id. */
  | { type: 'erased'; tenant: string; userId?: string }
  | { type: 'mcp-log-level'; connection: string; level: string }
  /** What a process has taken from the rate limits lately, and the runs that it has of each tenant. */
  | { type: 'load'; from: string; requests: [string, number][]; runs: [string, number][] }
  | { type: 'stop-tasks'; tenant: string; ids: string[] };

export interface Transport {
  listen(channels: readonly string[], receive: (text: string) => void): Promise<void>;
  send(texts: ReadonlyMap<string, string>): Promise<void>;
  close(): Promise<void>;
}

type Handler<Type extends BusMessage['type']> = (message: Extract<BusMessage, { type: Type }>) => void;

const EVERYONE = 'all';
const MAX_UNSENT = 20_000;

/** Lossy messages between processes. They make things prompt and share rate limits; no stored fact rests on them. */
export class Bus {
  readonly processId = randomBytes(8).toString('hex');
  private readonly handlers = new Map<string, (message: never) => void>();
  private unsent: { to: string; message: BusMessage }[] = [];
  private sending: Promise<void> | undefined;

  /** `deployment` keeps two installations that share a Redis apart. */
  constructor(
    private readonly transport: Transport,
    private readonly deployment: string,
    private readonly logger: Logger,
  ) {}

  async start(): Promise<void> {
    await this.transport.listen([this.channelOf(EVERYONE), this.channelOf(this.processId)], (text) => {
      const { from, messages } = JSON.parse(text) as { from: string; messages: BusMessage[] };
      if (from !== this.processId) for (const message of messages) this.dispatch(message);
    });
  }

  on<Type extends BusMessage['type']>(type: Type, handler: Handler<Type>): void {
    this.handlers.set(type, handler);
  }

  send(to: string, message: BusMessage): void {
    if (to === this.processId) return this.dispatch(message);
    if (this.unsent.length < MAX_UNSENT) this.unsent.push({ to, message });
    this.sending ??= this.drain();
  }

  /** This process included. */
  broadcast(message: BusMessage): void {
    this.dispatch(message);
    this.send(EVERYONE, message);
  }

  /** Resolves when all that was sent has left, or been lost. */
  async flushed(): Promise<void> {
    await this.sending;
  }

  async close(): Promise<void> {
    await this.sending;
    await this.transport.close();
  }

  private dispatch(message: BusMessage): void {
    this.handlers.get(message.type)?.(message as never);
  }

  private channelOf(recipient: string): string {
    return `keelson_${this.deployment}_${recipient}`;
  }

  private async drain(): Promise<void> {
    await new Promise(setImmediate);
    while (this.unsent.length > 0) {
      const texts = new Map<string, string>();
      for (const [to, items] of Map.groupBy(this.unsent.splice(0), (item) => item.to)) {
        texts.set(
          this.channelOf(to),
          JSON.stringify({ from: this.processId, messages: items.map((item) => item.message) }),
        );
      }
      await this.transport.send(texts).catch((err: unknown) => this.logger.debug({ err }, 'bus messages were lost'));
    }
    this.sending = undefined;
  }
}

import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Stream } from '../support/client.ts';
import type { Dice } from './dice.ts';
import type { Ticket } from './evidence.ts';
import { type Network, REQUEST_MS } from './network.ts';

const RETRY_MS = 100;
const EXCUSED = ['unavailable', 'shutting_down'];
const PATIENCE_MS = 90_000;

/** A careful client with one message: it retries, rejoins and answers pauses on any replica until the run has ended. */
export class Sender {
  private readonly ticket: Ticket;
  private readonly network: Network;
  private readonly dice: Dice;
  private readonly deadline = Date.now() + PATIENCE_MS;
  private lastId: string | undefined;

  constructor(ticket: Ticket, network: Network, dice: Dice) {
    this.ticket = ticket;
    this.network = network;
    this.dice = dice;
  }

  async send(request: { appName: string; userId: string }): Promise<void> {
    const { ticket } = this;
    const path = `/sessions/${ticket.session}/run`;
    const body = { ...request, newMessage: ticket.id };
    const key = { 'idempotency-key': ticket.id };
    while (this.isWaiting()) {
      const run = ticket.isBySocket
        ? await this.socket(body)
        : ticket.isStreamed
          ? await this.stream(`${path}/sse`, body, key)
          : await this.run('POST', path, body, key);
      if (run?.status === 'waiting') await this.answer(run.pauses);
      else if (run && run.status !== 'running')
        ticket.ending = { status: run.status, output: run.output, error: run.error };
      if (!ticket.ending) await sleep(RETRY_MS);
    }
  }

  async cancelSoon(): Promise<void> {
    while (this.isWaiting() && this.ticket.runIds.length === 0) await sleep(RETRY_MS);
    await sleep(this.dice.fork('cancel').below(500));
    while (this.isWaiting() && !(await this.run('POST', `${this.runPath}/cancel`, {}))) await sleep(RETRY_MS);
  }

  private get runPath(): string {
    return `/runs/${this.ticket.runIds[0]}`;
  }

  private isWaiting(): boolean {
    return !this.ticket.ending && Date.now() < this.deadline;
  }

  /** Returns the run, if the stream came to its end. */
  private async stream(path: string, body: object, key: object): Promise<any> {
    const abort = new AbortController();
    const isRejoining = this.ticket.runIds.length > 0;
    const response = await (isRejoining
      ? this.request('GET', `${this.runPath}/events`, undefined, { 'last-event-id': this.lastId ?? '0' }, abort.signal)
      : this.request('POST', path, body, key, abort.signal));
    if (!response) return undefined;
    if (isRejoining) this.network.tally.rejoins++;
    const stream = new Stream(response, () => abort.abort());
    this.ticket.runIds.push(stream.runId);
    if (this.dice.oneIn(5)) setTimeout(stream.close, this.dice.below(400));
    const events = await stream.done;
    return this.take(events);
  }

  /** The same, by a WebSocket, which needs the session to exist. */
  private async socket(body: { appName: string; userId: string }): Promise<any> {
    const { id, session, runIds } = this.ticket;
    const { appName, userId } = body;
    const isRejoining = runIds.length > 0;
    if (!isRejoining) {
      const made = await this.request('POST', '/sessions', { appName, userId, sessionId: session }, {});
      if (!(await made?.text().catch(() => undefined))) return undefined;
    }
    const opened = await this.dice
      .pick(this.network.replicas())
      ?.socket(session)
      .catch(({ message }: Error) => {
        if (/response: (?!503)/.test(message)) this.network.errors.push(`socket: ${message}`);
      });
    if (!opened) return undefined;
    const { socket, frames, send } = opened;
    if (isRejoining) this.network.tally.rejoins++;
    send(
      isRejoining
        ? { type: 'attach', invocationId: runIds[0], after: Number(this.lastId ?? 0) }
        : { type: 'run', ...body, idempotencyKey: id },
    );
    const cut = setTimeout(() => socket.terminate(), this.dice.oneIn(5) ? this.dice.below(400) : REQUEST_MS);
    socket.on('message', () => ['started', 'event'].includes(frames.at(-1).type) || socket.terminate());
    await once(socket, 'close').catch(() => {});
    clearTimeout(cut);
    for (const frame of frames) {
      if (frame.type === 'started') runIds.push(frame.invocationId);
      if (frame.type === 'error' && !EXCUSED.includes(frame.code))
        this.network.errors.push(`socket: ${JSON.stringify(frame)}`);
    }
    return this.take(frames.flatMap(({ data }) => data ?? []));
  }

  private async take(events: any[]): Promise<any> {
    this.lastId = events.findLast((event) => event.seq)?.seq.toString() ?? this.lastId;
    this.ticket.streamed.push(...events.filter((event) => event.seq));
    this.ticket.garbled.push(...garbledIn(events));
    const last = events.at(-1);
    if (last?.type === 'run.finished') return this.run('GET', this.runPath);
    return last?.type === 'run.waiting' ? last : undefined;
  }

  /** A purpose always gets the same decision, which is sometimes sent twice at once. */
  private async answer(pauses: any[]): Promise<void> {
    const { id: pauseId, kind, call } = this.dice.pick(pauses);
    const decision = this.dice.fork(call.args.purpose).oneIn(4) ? 'deny' : 'approve';
    const answer = kind === 'client_tool' ? { value: { did: call.args.purpose } } : { decision };
    if (answer.decision !== 'deny') this.ticket.approved.push(call.args.purpose);
    const resume = () => this.run('POST', `${this.runPath}/resume`, { answers: [{ pauseId, ...answer }] });
    const taken = (await Promise.all(this.dice.oneIn(3) ? [resume(), resume()] : [resume()])).filter(Boolean);
    if (taken.length > 1) this.network.errors.push(`the pause ${pauseId} took two answers`);
    this.network.tally.answers += taken.length;
  }

  private async run(method: string, path: string, body?: object, headers = {}): Promise<any> {
    const run: any = await (await this.request(method, path, body, headers))?.json().catch(() => undefined);
    if (run) this.ticket.runIds.push(run.invocationId);
    if (run?.events) this.ticket.replied.push(...run.events);
    return run;
  }

  private request(method: string, path: string, body: unknown, headers: object, signal?: AbortSignal) {
    return this.network.request(this.dice, method, path, body, headers, signal);
  }
}

/** The messages whose deltas, in one stream, have a gap or a repeat, or add up to another text. */
function garbledIn(events: any[]): string[] {
  const shown = new Map<string, string>();
  return events.flatMap(({ type, id, offset, content }) => {
    const [before, text] = [shown.get(id), content?.parts[0].text];
    if (type === 'delta') shown.set(id, (before ?? '') + text);
    const isWhole = type === 'delta' ? offset === (before ?? '').length : before === undefined || before === text;
    return isWhole ? [] : id;
  });
}

import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { createParser } from 'eventsource-parser';
import { WebSocket } from 'ws';

/** Polls until `check` returns something truthy. */
export async function until<T>(check: () => T | Promise<T>, timeoutMs = 20_000): Promise<NonNullable<T>> {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    const began = Date.now();
    const value = await check();
    if (value) return value;
    if (Date.now() > deadline) throw new Error(`Still false after ${timeoutMs} ms: ${check.toString()}`);
    // A check that asks a server must leave it the time to do what is awaited.
    await sleep(Math.min(200, 10 + 6 * (Date.now() - began)));
  }
}

/** An open SSE response, read in the background. */
export class Stream {
  readonly events: any[] = [];
  raw = '';
  lastId: string | undefined;
  /** Resolves to all the events, also when the connection is cut. */
  readonly done: Promise<any[]>;
  readonly runId: string;
  readonly close: () => void;

  constructor(response: Response, close: () => void) {
    this.close = close;
    this.runId = response.headers.get('x-invocation-id')!;
    this.done = this.read(response).then(
      () => this.events,
      () => this.events,
    );
  }

  /** The answer as a client would show it: deltas added up, and dropped on `retry`. */
  get text(): string {
    const since = this.events.slice(this.events.findLastIndex((event) => event.type === 'retry') + 1);
    return since.map((event) => (event.type === 'delta' ? (event.content.parts[0].text ?? '') : '')).join('');
  }

  waitFor(type: string, matches = (_event: any) => true): Promise<any> {
    return until(() => this.events.find((event) => event.type === type && matches(event)));
  }

  private async read(response: Response) {
    const parser = createParser({
      onEvent: ({ id, data }) => {
        this.lastId = id ?? this.lastId;
        this.events.push(JSON.parse(data));
      },
    });
    for await (const text of response.body!.pipeThrough(new TextDecoderStream())) {
      this.raw += text;
      parser.feed(text);
    }
  }
}

/** One credential on one server. Paths are under /api/v1. */
export class Client {
  readonly url: string;
  readonly key: string;

  constructor(url: string, key: string) {
    this.url = url;
    this.key = key;
  }

  /** The same credential on another replica. */
  on(server: { url: string }): Client {
    return new Client(server.url, this.key);
  }

  fetch(method: string, path: string, body?: unknown, headers = {}, signal?: AbortSignal): Promise<Response> {
    return fetch(`${this.url}/api/v1${path}`, {
      method,
      signal,
      headers: { authorization: `Bearer ${this.key}`, 'content-type': 'application/json', ...headers },
      body: body === undefined || typeof body === 'string' ? body : JSON.stringify(body),
    });
  }

  async send(method: string, path: string, body?: unknown, headers = {}): Promise<{ status: number; body: any }> {
    const response = await this.fetch(method, path, body, headers);
    return { status: response.status, body: await response.json() };
  }

  /** The body of a reply that must be 200. */
  async ok(method: string, path: string, body?: unknown, headers = {}): Promise<any> {
    const reply = await this.send(method, path, body, headers);
    if (reply.status !== 200) throw new Error(`${method} ${path}: ${reply.status} ${JSON.stringify(reply.body)}`);
    return reply.body;
  }

  async stream(method: string, path: string, body?: unknown, headers = {}): Promise<Stream> {
    const abort = new AbortController();
    const response = await this.fetch(method, path, body, { accept: 'text/event-stream', ...headers }, abort.signal);
    if (response.status !== 200) throw new Error(`${method} ${path}: ${response.status} ${await response.text()}`);
    return new Stream(response, () => abort.abort());
  }

  /** Saves the agent under a new name, and returns the id of a new session with it. */
  async session(definition: object, fields: object = {}): Promise<string> {
    const appName = await this.agent(definition);
    return (await this.ok('POST', '/sessions', { appName, userId: 'ann', ...fields })).sessionId;
  }

  async agent(definition: object, name = `agent-${crypto.randomUUID().slice(0, 8)}`): Promise<string> {
    return (await this.ok('PUT', `/agents/${name}`, definition)).name;
  }

  async token(userId: string, fields: object = {}): Promise<Client> {
    return new Client(this.url, (await this.ok('POST', '/tokens', { userId, ...fields })).token);
  }

  run(session: string, newMessage: unknown = 'go', fields: object = {}): Promise<any> {
    return this.ok('POST', `/sessions/${encodeURIComponent(session)}/run`, { newMessage, ...fields });
  }

  sse(session: string, newMessage: unknown = 'go', fields: object = {}): Promise<Stream> {
    return this.stream('POST', `/sessions/${session}/run/sse`, { newMessage, ...fields });
  }

  /** Answers the run's first pause, unless the answer names another. */
  answer(run: any, answer: object): Promise<{ status: number; body: any }> {
    return this.send('POST', `/runs/${run.invocationId}/resume`, {
      answers: [{ pauseId: run.pauses[0].id, ...answer }],
    });
  }

  async events(session: string): Promise<any[]> {
    const events = [];
    for (let after = '0'; after !== null;) {
      const page = await this.ok('GET', `/sessions/${encodeURIComponent(session)}/events?after=${after}`);
      events.push(...page.items);
      after = page.nextCursor;
    }
    return events;
  }

  /** The run, once it has the status. */
  reaches(runId: string, status: string): Promise<any> {
    return until(async () => {
      const { body } = await this.send('GET', `/runs/${runId}`);
      return body.status === status && body;
    });
  }

  async socket(session: string, bySubprotocol = false) {
    const url = `${this.url.replace('http', 'ws')}/api/v1/sessions/${session}/run/ws`;
    const socket = bySubprotocol
      ? new WebSocket(url, ['keelson', `bearer.${this.key}`])
      : new WebSocket(url, { headers: { authorization: `Bearer ${this.key}` } });
    const frames: any[] = [];
    let taken = 0;
    socket.on('message', (data: Buffer) => frames.push(JSON.parse(data.toString())));
    await once(socket, 'open');
    return {
      socket,
      frames,
      send: (frame: unknown) => socket.send(typeof frame === 'string' ? frame : JSON.stringify(frame)),
      /** The next frame of this type, after the one that was last waited for. */
      async next(type: string, matches = (_frame: any) => true): Promise<any> {
        taken = await until(
          () => frames.findIndex((frame, i) => i >= taken && frame.type === type && matches(frame)) + 1,
        );
        return frames[taken - 1];
      },
    };
  }
}

export function typesOf(events: any[]): string[] {
  return events.filter((event) => event.seq).map((event) => event.type);
}

export function resultsOf(events: any[]): any[] {
  return events
    .filter((event) => event.type === 'tool.result')
    .map((event) => ({ ...event.content.parts[0].functionResponse, errorCode: event.errorCode }));
}

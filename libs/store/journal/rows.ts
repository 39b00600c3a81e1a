import type { Content, SessionInfo, StoredEvent } from '#core';

/** Between rows on their way to and from Postgres. JSON text holds neither this nor a line break. */
export const ROW_SEPARATOR = '\u001E';

/** A reader takes whole rows, so this bounds what it reads in vain. */
const ROW_CHARS = 32 * 1024;

type Owner = Pick<SessionInfo, 'appName' | 'userId'>;
type Unnumbered = StoredEvent extends infer Event ? (Event extends unknown ? Omit<Event, 'seq'> : never) : never;
type Line = Partial<StoredEvent> & { text?: string; final?: 1 };

export interface Row {
  /** How many events there are up to its end. */
  end: number;
  time: number;
  body: string;
}

/**
 * The events of one commit as rows of `events`: a line of JSON each, without what a reader can fill in. That is the
 * row's time, the run of the line before, the session's agent and user, the type `message`, and the wrapping of plain text.
 * `final` stands for an answer that ended its turn in the ordinary way.
 */
export class Rows {
  readonly list: Row[] = [];
  count = 0;
  chars = 0;
  private runId: string | undefined;

  constructor(
    private readonly session: Owner,
    events: readonly Omit<StoredEvent, 'seq'>[] = [],
  ) {
    for (const event of events) this.add(event);
  }

  add(event: Omit<StoredEvent, 'seq'>): void {
    const last = this.list.at(-1);
    const row = last && last.body.length < ROW_CHARS ? last : undefined;
    const line = this.lineOf(event as Unnumbered, row);
    if (row) Object.assign(row, { end: ++this.count, body: `${row.body}\n${line}` });
    else this.list.push({ end: ++this.count, time: event.time, body: line });
    this.runId = event.runId;
    this.chars += line.length;
  }

  private lineOf(event: Unnumbered, row: Row | undefined): string {
    const { appName, userId } = this.session;
    const line: Line = { ...event, seq: undefined };
    if (!row || event.time === row.time) line.time = undefined;
    if (row && event.runId === this.runId) line.runId = undefined;
    if (event.author === appName) line.author = undefined;
    if (event.type === 'run.started' && event.auth.userId === userId && Object.keys(event.auth.claims).length === 0)
      Object.assign(line, { auth: undefined });
    if (event.type === 'message') {
      const text = plainTextOf(event.content, event.author);
      if (text !== undefined) Object.assign(line, { content: undefined, text });
      if (event.turnComplete && event.finishReason === 'stop')
        Object.assign(line, { turnComplete: undefined, finishReason: undefined, final: 1 });
      line.type = undefined;
    }
    return JSON.stringify(line);
  }
}

/** The events in (after, upTo] of what `journal_page` returns: for each row its last `seq`, its time and its lines. */
export function decodeRows(page: string | null, session: Owner, after: number, upTo = Infinity): StoredEvent[] {
  const events: StoredEvent[] = [];
  for (const row of page?.split(ROW_SEPARATOR) ?? []) {
    const [last, time, ...lines] = row.split('\n');
    let seq = Number(last) - lines.length;
    let runId: string | undefined;
    for (const json of lines) {
      const line = JSON.parse(json) as Line;
      runId = line.runId ??= runId;
      if (++seq > after && seq <= upTo) events.push(eventOf(line, session, seq, Number(time)));
    }
  }
  return events;
}

function eventOf(line: Line, { appName, userId }: Owner, seq: number, time: number): StoredEvent {
  line.seq = seq;
  line.type ??= 'message';
  line.time ??= time;
  line.author ??= appName;
  if (line.type === 'run.started') line.auth ??= { userId, claims: {} };
  if (line.type !== 'message') return line as StoredEvent;
  const { text, final, ...message } = line;
  if (text !== undefined) message.content = { role: roleOf(line.author), parts: [{ text }] };
  if (final) Object.assign(message, { turnComplete: true, finishReason: 'stop' });
  return message as StoredEvent;
}

function plainTextOf({ role, parts }: Content, author: string): string | undefined {
  const [part] = parts;
  return parts.length === 1 && role === roleOf(author) && 'text' in part! && Object.keys(part).length === 1
    ? part.text
    : undefined;
}

function roleOf(author: string): Content['role'] {
  return author === 'user' ? 'user' : 'model';
}

import { hasCode, type JsonObject, unixTime } from '#core';
import type { ExportRecord } from '#core/api/upkeep';
import { actingUser, type Principal } from '#runtime/access';
import { Envelope } from '#runtime/live/envelope';
import { sessionOwner } from '#store/artifacts/artifact-store';
import { type Session, sharedOwners, TASK_PREFIX } from '#store/session';
import { ExportRows, type Filter, ownedByUser, SOURCES } from '#store/upkeep/export-rows';
import type { UpkeepParts } from './parts.ts';

/** A record, or its JSON. */
type Lines = AsyncGenerator<ExportRecord | string, void, void>;

type Belonging = 'State' | 'Tasks' | 'Memories' | 'Artifacts';
type SessionRow = Omit<Session, 'tenant'> & { seq: number } & Record<`has${Belonging}`, boolean>;

const VERSION = 1;
const CHUNK_BYTES = 48 * 1024;
const TASKS_AT_ONCE = 20;
/** Tokens and unfinished calls are kept among the secrets, under names that no definition can have. */
const IS_NAMED_SECRET = "name NOT LIKE '%.%'";

/** Each export is a sequence of JSON texts, which are made as they are taken. */
export class Exports {
  constructor(private readonly parts: UpkeepParts) {}

  async ofSession(caller: Principal, id: string): Promise<AsyncGenerator<string>> {
    const { session } = await this.parts.runtime.sessions.find(caller, id);
    return framed({ of: 'session', id }, new Exporter(this.parts, caller.tenant).session(session));
  }

  ofUser(caller: Principal, id: string): AsyncGenerator<string> {
    actingUser(caller, id);
    return framed({ of: 'user', id }, new Exporter(this.parts, caller.tenant).user(id, caller.kind === 'key'));
  }

  ofTenant({ tenant }: Extract<Principal, { kind: 'key' }>): AsyncGenerator<string> {
    return framed({ of: 'tenant', id: tenant }, new Exporter(this.parts, tenant).tenant());
  }
}

async function* framed(subject: JsonObject, lines: Lines): AsyncGenerator<string> {
  yield JSON.stringify({ type: 'export', version: VERSION, ...subject, time: unixTime() });
  let records = 0;
  for await (const line of lines) {
    records++;
    yield typeof line === 'string' ? line : JSON.stringify(line);
  }
  yield JSON.stringify({ type: 'end', records });
}

class Exporter {
  private readonly rows: ExportRows;

  constructor(
    private readonly parts: UpkeepParts,
    private readonly tenantId: string,
  ) {
    this.rows = new ExportRows(parts.db, tenantId);
  }

  async *session(session: Session): Lines {
    yield* this.sessions(['key = $2', session.key]);
    yield* this.sessions(["id > $2 || ':' AND id < $2 || ';'", TASK_PREFIX + session.key]);
    const ofUser: Filter = ['owner = $2', sharedOwners(session).userOwner];
    yield* this.records('state', ofUser);
    yield* this.artifacts(ofUser);
  }

  /** What the tenant has set up for the user, and what they cost it, is for the tenant's key alone. */
  async *user(userId: string, isForTenant: boolean): Lines {
    const own: Filter = ['user_id = $2', userId];
    yield* this.sessions(own);
    yield* this.records('state', ownedByUser('state', userId));
    yield* this.artifacts(ownedByUser('artifacts', userId));
    if (!isForTenant) return;
    yield* this.records('secret', [`user_id = $2 AND ${IS_NAMED_SECRET}`, userId]);
    yield* this.records('schedule', own);
    yield* this.records('usage', own);
    yield* this.records('audit', own);
  }

  async *tenant(): Lines {
    const { settings } = await this.parts.tenants.get(this.tenantId);
    yield JSON.stringify({ type: 'settings', settings });
    for (const type of ['agent', 'provider', 'document', 'schedule', 'webhook', 'usage', 'audit'] as const)
      yield* this.records(type);
    yield* this.records('secret', [IS_NAMED_SECRET]);
    for await (const { data, ...file } of this.rows.of<{ data: Buffer }>(SOURCES.skillFile)) {
      yield { type: 'skillFile', ...file, size: data.length };
      yield* chunksOf(data);
    }
    yield* this.sessions(['true']);
    // A session's own state has a number for its owner, which sorts before these.
    yield* this.records('state', ["owner > 'app:'"]);
    yield* this.artifacts(["owner > 'user:'"]);
  }

  private async *sessions(filter: Filter): Lines {
    for await (const found of this.rows.of<SessionRow>(SOURCES.session, filter)) {
      const { key, id, hasState, hasTasks, hasMemories, hasArtifacts, ...row } = found;
      const session = { tenant: this.tenantId, key, id, appName: row.appName, userId: row.userId };
      const within = { sessionId: id };
      yield { type: 'session', ...within, ...row };
      yield* this.events(session, row.seq);
      if (hasState) yield* this.records('state', ['owner = $2', key], within);
      if (hasTasks) yield* this.tasks(session);
      if (hasMemories) yield* this.records('memory', ['session_id = $2 AND user_id = $3', id, row.userId], within);
      if (hasArtifacts) yield* this.artifacts(['owner = $2', sessionOwner(session)], within);
      yield* this.files(session);
    }
  }

  private async *events(session: Session, last: number): Lines {
    const opening = `{"type":"event","sessionId":${JSON.stringify(session.id)},"event":`;
    for (let seq = 0; seq < last;) {
      const page = await this.parts.store.journal.page(session, seq, last).catch(unlessDeleted);
      if (!page) return yield { type: 'deleted', sessionId: session.id };
      for (const event of page.events) yield `${opening}${new Envelope(event).json}}`;
      seq += page.events.length;
    }
  }

  private async *tasks(session: Session): Lines {
    for (let cursor: string | undefined; ;) {
      const { items, nextCursor } = await this.parts.runtime.tasks.list(session, { limit: TASKS_AT_ONCE, cursor });
      for (const task of items) yield JSON.stringify({ type: 'task', sessionId: session.id, task });
      if (nextCursor === null) return;
      cursor = nextCursor;
    }
  }

  private async *artifacts(filter: Filter, within?: JsonObject): Lines {
    const { blobs } = this.parts.store.of(this.tenantId).artifacts;
    for await (const { blob, ...info } of this.rows.of<{ blob: string }>(SOURCES.artifact, filter)) {
      const data = await blobs.get(blob);
      yield { type: 'artifact', ...within, ...info, missing: data ? undefined : true };
      if (data) yield* chunksOf(data);
    }
  }

  private async *files(session: Session): Lines {
    const { readWorkspace } = await import('#tools/workspace/reader');
    const owner = { workspaceRoot: this.parts.workspaceRoot, tenant: await this.parts.tenants.get(this.tenantId) };
    for await (const entry of readWorkspace(owner, session)) {
      yield { type: 'file', sessionId: session.id, ...entry, bytes: undefined };
      if (entry.kind === 'file') for await (const piece of entry.bytes) yield* chunksOf(piece);
    }
  }

  private async *records(type: keyof typeof SOURCES, filter?: Filter, within?: JsonObject): Lines {
    for await (const row of this.rows.of(SOURCES[type], filter)) yield { type, ...within, ...row };
  }
}

function* chunksOf({ buffer, byteOffset, length }: Uint8Array): Generator<ExportRecord> {
  const bytes = Buffer.from(buffer, byteOffset, length);
  for (let start = 0; start < length; start += CHUNK_BYTES)
    yield { type: 'chunk', data: bytes.toString('base64', start, start + CHUNK_BYTES) };
}

function unlessDeleted(error: unknown): undefined {
  if (!hasCode(error, 'not_found')) throw error;
}

import { z } from 'zod';
import {
  type Artifact,
  type ArtifactContent,
  type ArtifactInfo,
  ArtifactName,
  type Artifacts,
  KeelsonError,
  MediaType,
  notFound,
  type Page,
  parseWith,
  type SessionInfo,
} from '#core';
import type { Database } from '../database.ts';
import { numericCursor, type PageRequest, toPage } from '../paging.ts';
import { sharedOwners } from '../session.ts';
import type { ArtifactConfig } from './backends.ts';
import { Blobs } from './blobs.ts';

const INFO = `name, version, mime_type AS "mimeType", size, extract(epoch FROM created_at)::float8 AS "createdAt"`;

const Label = z.object({ name: ArtifactName, mimeType: MediaType });

const PIECE_BYTES = 2 ** 20;

/** An artifact whose bytes are read as they are taken. */
export interface Download extends ArtifactInfo {
  pieces: AsyncIterable<Uint8Array>;
}

export function sessionOwner({ key }: SessionInfo): string {
  return `session:${key}`;
}

function ownerOf(session: SessionInfo, name: string): string {
  return name.startsWith('user:') ? sharedOwners(session).userOwner : sessionOwner(session);
}

/** Names and versions are always in Postgres, whatever keeps the bytes. */
export class ArtifactStore implements Artifacts {
  readonly blobs: Blobs;

  constructor(
    private readonly db: Database,
    private readonly tenant: string,
    private readonly config: ArtifactConfig,
  ) {
    this.blobs = new Blobs(db, tenant, config);
  }

  async save(session: SessionInfo, name: string, { mimeType, data }: ArtifactContent): Promise<ArtifactInfo> {
    parseWith(Label, { name, mimeType });
    const { max_bytes: maxBytes, quota_bytes: quota } = this.config;
    if (data.length > maxBytes) {
      throw new KeelsonError(
        'artifact_too_large',
        `An artifact has at most ${maxBytes} bytes, and this has ${data.length}.`,
      );
    }
    const owner = [this.tenant, ownerOf(session, name)];
    return this.blobs.put(data, async (tx, blob) => {
      // Holds off the session's deletion, after which nothing would remove this row.
      const sql = 'SELECT FROM sessions WHERE tenant = $1 AND key = $2 FOR KEY SHARE';
      if ((await tx.query(sql, [this.tenant, session.key])).length === 0) throw notFound('session', session.id);
      await tx.query('SELECT pg_advisory_xact_lock(hashtext($1), hashtext($2))', owner);
      const [saved] = await tx.query<ArtifactInfo>(
        `INSERT INTO artifacts (tenant, owner, name, version, mime_type, size, blob)
         SELECT $1, $2, $3, coalesce(max(version) FILTER (WHERE name = $3), 0) + 1, $4, $5::integer, $6
         FROM artifacts WHERE tenant = $1 AND owner = $2 HAVING coalesce(sum(size), 0) + $5::integer <= $7
         RETURNING ${INFO}`,
        [...owner, name, mimeType, data.length, blob, quota],
      );
      if (saved) return saved;
      throw new KeelsonError(
        'quota_exceeded',
        `A session's or user's artifacts have at most ${quota} bytes. Delete some.`,
      );
    });
  }

  async load(session: SessionInfo, name: string, version?: number): Promise<Artifact | undefined> {
    const found = await this.find(session, name, version);
    const data = found && (await this.blobs.get(found.blob));
    return data && { ...found.info, data };
  }

  /** The first piece is read now, so that a store that is down is an error and not a reply that breaks off. */
  async download(session: SessionInfo, name: string, version?: number): Promise<Download | undefined> {
    const found = await this.find(session, name, version);
    if (!found) return undefined;
    const { size } = found.info;
    const pieceAt = (start: number): Promise<Uint8Array | undefined> =>
      this.blobs.get(
        found.blob,
        size > PIECE_BYTES ? { start, end: Math.min(start + PIECE_BYTES, size) - 1 } : undefined,
      );
    async function* piecesFrom(piece: Uint8Array | undefined): AsyncGenerator<Uint8Array> {
      for (let next = PIECE_BYTES; piece; next += PIECE_BYTES) {
        yield piece;
        if (next >= size) return;
        piece = await pieceAt(next);
      }
      throw notFound('artifact', name);
    }
    const first = await pieceAt(0);
    return first && { ...found.info, pieces: piecesFrom(first) };
  }

  async describe(session: SessionInfo, name: string, version?: number): Promise<ArtifactInfo | undefined> {
    return (await this.find(session, name, version))?.info;
  }

  list(session: SessionInfo, { after = '', limit }: { after?: string; limit: number }): Promise<ArtifactInfo[]> {
    return this.db.query(
      {
        name: 'list-artifacts',
        text: `SELECT DISTINCT ON (name) ${INFO} FROM artifacts WHERE tenant = $1 AND owner IN ($2, $3) AND name > $4
               ORDER BY name, version DESC LIMIT $5`,
      },
      [this.tenant, sessionOwner(session), sharedOwners(session).userOwner, after, limit],
    );
  }

  async page(session: SessionInfo, { limit, cursor }: PageRequest): Promise<Page<ArtifactInfo>> {
    const rows = await this.list(session, { after: cursor, limit: limit + 1 });
    return toPage(
      rows,
      limit,
      ({ name }) => name,
      (row) => row,
    );
  }

  /** Oldest first. */
  async versions(session: SessionInfo, name: string, request: PageRequest): Promise<Page<ArtifactInfo>> {
    const rows = await this.db.query<ArtifactInfo>(
      `SELECT ${INFO} FROM artifacts WHERE tenant = $1 AND owner = $2 AND name = $3 AND version > $4 ORDER BY version LIMIT $5`,
      [this.tenant, ownerOf(session, name), name, numericCursor(request, 9) ?? 0, request.limit + 1],
    );
    return toPage(
      rows,
      request.limit,
      ({ version }) => String(version),
      (row) => row,
    );
  }

  delete(session: SessionInfo, name: string): Promise<boolean> {
    return this.remove([ownerOf(session, name)], name);
  }

  forget(session: SessionInfo): Promise<void> {
    return this.forgetOwners([sessionOwner(session)]);
  }

  async forgetOwners(owners: readonly string[]): Promise<void> {
    await this.remove(owners, null);
  }

  async copy(origin: SessionInfo, fork: SessionInfo, asOf = Infinity): Promise<void> {
    // The lock makes a deletion wait, so that it sees that the fork still needs the bytes.
    await this.db.query(
      `INSERT INTO artifacts (tenant, owner, name, version, mime_type, size, blob, created_at)
       SELECT tenant, $3, name, version, mime_type, size, blob, created_at FROM artifacts
       WHERE tenant = $1 AND owner = $2 AND created_at <= to_timestamp($4) FOR SHARE
       ON CONFLICT DO NOTHING`,
      [this.tenant, sessionOwner(origin), sessionOwner(fork), asOf],
    );
  }

  private async find(
    session: SessionInfo,
    name: string,
    version?: number,
  ): Promise<{ info: ArtifactInfo; blob: string } | undefined> {
    const [row] = await this.db.query<ArtifactInfo & { blob: string }>(
      `SELECT ${INFO}, blob FROM artifacts WHERE tenant = $1 AND owner = $2 AND name = $3 AND version = coalesce($4::bigint, version)
       ORDER BY version DESC LIMIT 1`,
      [this.tenant, ownerOf(session, name), name, version],
    );
    if (!row) return undefined;
    const { blob, ...info } = row;
    return { info, blob };
  }

  private async remove(owners: readonly string[], name: string | null): Promise<boolean> {
    const removed = await this.db.query(
      `WITH gone AS (DELETE FROM artifacts WHERE tenant = $1 AND owner = ANY ($2) AND name = coalesce($3, name) RETURNING blob)
       INSERT INTO loose_blobs (tenant, blob, due_at) SELECT $1, blob, now() FROM gone RETURNING id`,
      [this.tenant, owners, name],
    );
    await this.blobs.collect();
    return removed.length > 0;
  }
}

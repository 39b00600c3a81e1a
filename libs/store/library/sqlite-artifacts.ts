import {
  type Artifact,
  type ArtifactContent,
  type ArtifactInfo,
  ArtifactName,
  type Artifacts,
  MediaType,
  parseWith,
  type SessionInfo,
  unixTime,
} from '#core';
import { sharedOwners } from '../session.ts';
import type { Sqlite } from './sqlite.ts';

const FACTS = 'mime_type AS mimeType, length(data) AS size, created_at AS createdAt';

/** Beside the journal, since its events refer to them. */
export class SqliteArtifacts implements Artifacts {
  constructor(private readonly db: Sqlite) {}

  async save(session: SessionInfo, name: string, { mimeType, data }: ArtifactContent): Promise<ArtifactInfo> {
    const [saved] = this.db.query<ArtifactInfo>(
      `INSERT INTO artifacts SELECT ?1, ?2, coalesce(max(version), 0) + 1, ?3, ?4, coalesce(?5, x'')
       FROM artifacts WHERE owner = ?1 AND name = ?2 RETURNING name, version, ${FACTS}`,
      ownerOf(session, name),
      parseWith(ArtifactName, name),
      parseWith(MediaType, mimeType),
      unixTime(),
      data,
    );
    return saved!;
  }

  async load(session: SessionInfo, name: string, version?: number): Promise<Artifact | undefined> {
    return this.db.query<Artifact>(
      `SELECT name, version, ${FACTS}, data FROM artifacts
       WHERE owner = ? AND name = ? AND version = coalesce(?, version) ORDER BY version DESC LIMIT 1`,
      ownerOf(session, name),
      name,
      version ?? null,
    )[0];
  }

  async list(session: SessionInfo, { after = '', limit }: { after?: string; limit: number }): Promise<ArtifactInfo[]> {
    // Beside max(), SQLite takes the other columns from the row that has the maximum.
    return this.db.query(
      `SELECT name, max(version) AS version, ${FACTS} FROM artifacts
       WHERE owner IN (?, ?) AND name > ? GROUP BY name ORDER BY name LIMIT ?`,
      session.key,
      sharedOwners(session).userOwner,
      after,
      limit,
    );
  }

  async delete(session: SessionInfo, name: string): Promise<boolean> {
    const sql = 'DELETE FROM artifacts WHERE owner = ? AND name = ? RETURNING version';
    return this.db.query(sql, ownerOf(session, name), name).length > 0;
  }

  async forget({ key }: SessionInfo): Promise<void> {
    this.db.query('DELETE FROM artifacts WHERE owner = ?', key);
  }

  async copy(origin: SessionInfo, fork: SessionInfo, asOf = Infinity): Promise<void> {
    this.db.query(
      `INSERT OR IGNORE INTO artifacts
       SELECT ?, name, version, mime_type, created_at, data FROM artifacts WHERE owner = ? AND created_at <= ?`,
      fork.key,
      origin.key,
      asOf,
    );
  }
}

function ownerOf(session: SessionInfo, name: string): string {
  return name.startsWith('user:') ? sharedOwners(session).userOwner : session.key;
}

import { type Artifacts, type Journal, KeelsonError, type Memory, type SessionInfo, type StoredEvent } from '#core';
import { MemoryJournal } from '#engine/local/memory-journal';
import type { Config } from '#platform/config/config';
import { SqliteJournal } from '#store/library/sqlite-journal';
import { SqliteArtifacts } from '#store/library/sqlite-artifacts';
import { IN_MEMORY, Sqlite } from '#store/library/sqlite';
import { SqliteMemory } from '#store/library/sqlite-memory';

/** Where sessions, artifacts and long-term memory are kept. */
export type StorageChoice = 'memory' | { sqlite: string } | { postgres: string };

export interface Storage {
  journal: Journal;
  artifacts: Artifacts;
  memory: Memory & {
    add(session: SessionInfo, events: readonly StoredEvent[]): Promise<unknown>;
    /** Absent where deleting the session does it. */
    forget?(session: SessionInfo): void;
  };
  close(): Promise<void>;
}

/** Not a name that a server's tenant can have, so the two never share a workspace. */
export const LIBRARY_TENANT = '@library';

export async function openStorage(choice: StorageChoice, config: Config): Promise<Storage> {
  const { sqlite, postgres }: { sqlite?: string; postgres?: string } =
    choice === 'memory' ? { sqlite: IN_MEMORY } : choice;
  if (postgres) return openPostgres(postgres, config);
  if (!sqlite)
    throw new KeelsonError('invalid_storage', 'storage: Use "memory", { sqlite: PATH } or { postgres: URL }.');
  const db = new Sqlite(sqlite);
  return {
    journal: choice === 'memory' ? new MemoryJournal() : new SqliteJournal(db, config.runtime.lease_seconds),
    artifacts: new SqliteArtifacts(db),
    memory: new SqliteMemory(db),
    close: async () => db.close(),
  };
}

async function openPostgres(url: string, config: Config): Promise<Storage> {
  const { openJournalDatabase, PostgresJournal } = await import('#store/library/postgres-journal');
  const { ArtifactStore } = await import('#store/artifacts/artifact-store');
  const { Memories } = await import('#store/memories');
  const db = await openJournalDatabase(url, config.database.pool_size);
  return {
    journal: new PostgresJournal(db, LIBRARY_TENANT, config.runtime.lease_seconds),
    artifacts: new ArtifactStore(db, LIBRARY_TENANT, config.artifacts),
    memory: new Memories(db, LIBRARY_TENANT),
    close: () => db.close(),
  };
}

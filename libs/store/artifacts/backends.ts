import { createReadStream } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { KeelsonError } from '#core';
import type { ToolConfig } from '#platform/config/tool-config';
import type { Database } from '../database.ts';

export type ArtifactConfig = ToolConfig['artifacts'];

/** The offsets of a first and a last byte. */
export interface ByteRange {
  start: number;
  end: number;
}

/** Keeps bytes under ids that are written once. */
export interface Backend {
  put(id: string, data: Uint8Array): Promise<unknown>;
  get(id: string, range?: ByteRange): Promise<Uint8Array | undefined>;
  /** Succeeds also if there is nothing to delete. */
  delete(id: string): Promise<unknown>;
}

const S3_TIMEOUT_MS = 120_000;

function unavailable(cause: unknown): never {
  throw new KeelsonError('unavailable', 'The artifact store is not available. Try again shortly.', { cause });
}

export function postgresBackend(db: Database, tenant: string): Backend {
  return {
    async put(id, data) {
      await db.query('INSERT INTO artifact_blobs (tenant, id, data) VALUES ($1, $2, $3)', [tenant, id, data]);
    },
    async get(id, range) {
      const data = range ? 'substring(data FROM $3::integer FOR $4::integer) AS data' : 'data';
      const sql = `SELECT ${data} FROM artifact_blobs WHERE tenant = $1 AND id = $2`;
      const span = range ? [range.start + 1, range.end - range.start + 1] : [];
      return (await db.query<{ data: Buffer }>(sql, [tenant, id, ...span]))[0]?.data;
    },
    async delete(id) {
      await db.query('DELETE FROM artifact_blobs WHERE tenant = $1 AND id = $2', [tenant, id]);
    },
  };
}

export function directoryBackend(directory: string, tenant: string): Backend {
  const pathOf = (id: string): string => join(directory, tenant, id.slice(0, 2), id);
  return {
    async put(id, data) {
      await mkdir(dirname(pathOf(id)), { recursive: true, mode: 0o700 }).catch(unavailable);
      await writeFile(pathOf(id), data, { flush: true }).catch(unavailable);
    },
    get: (id, range) =>
      buffer(createReadStream(pathOf(id), range)).catch((error: NodeJS.ErrnoException) =>
        error.code === 'ENOENT' ? undefined : unavailable(error),
      ),
    delete: (id) => rm(pathOf(id), { force: true }).catch(unavailable),
  };
}

/** Uses the configured key and nothing else: no profile, environment variable or instance metadata. */
export function s3Backend(s3: NonNullable<ArtifactConfig['s3']>, tenant: string): Backend {
  const { region, access_key_id: accessKeyId, secret_access_key: secretAccessKey } = s3;
  const endpoint = s3.endpoint?.replace(/\/+$/, '') ?? `https://s3.${region}.amazonaws.com`;

  async function send(
    method: string,
    id: string,
    body?: Uint8Array,
    range?: ByteRange,
  ): Promise<Uint8Array | undefined> {
    const { AwsClient } = await import('aws4fetch');
    const client = new AwsClient({ accessKeyId, secretAccessKey, region, service: 's3', retries: 3 });
    const path = `${s3.bucket}/${s3.prefix}${tenant}/${id}`.split('/').map(encodeURIComponent).join('/');
    const response = await client.fetch(`${endpoint}/${path}`, {
      method,
      body,
      headers: range && { range: `bytes=${range.start}-${range.end}` },
      signal: AbortSignal.timeout(S3_TIMEOUT_MS),
    });
    if (response.ok) return response.bytes();
    const code = /<Code>(\w+)</.exec(await response.text())?.[1];
    if (code === 'NoSuchKey') return undefined;
    throw new Error(`S3 answered ${method} with ${response.status} ${code ?? ''}`);
  }

  return {
    put: (id, data) => send('PUT', id, data).catch(unavailable),
    get: (id, range) => send('GET', id, undefined, range).catch(unavailable),
    delete: (id) => send('DELETE', id).catch(unavailable),
  };
}

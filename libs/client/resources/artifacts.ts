import type { z } from 'zod';
import type { ArtifactInfo } from '#core';
import type { ArtifactLink, ArtifactVersion } from '#core/api/artifacts';
import type { PageQuery } from '#core/api/paging';
import { type Connection, type Listing, path, type RequestOptions } from '../connection.ts';

/** The files of a session, and with `user:` before the name those of its user. */
export class Artifacts {
  constructor(private readonly connection: Connection) {}

  /** The latest version of each. */
  list(sessionId: string, query?: z.input<typeof PageQuery>, options?: RequestOptions): Listing<ArtifactInfo> {
    return this.connection.list(path`/sessions/${sessionId}/artifacts`, query, options);
  }

  /** Oldest first. */
  versions(
    sessionId: string,
    name: string,
    query?: z.input<typeof PageQuery>,
    options?: RequestOptions,
  ): Listing<ArtifactInfo> {
    return this.connection.list(`${routeOf(sessionId, name)}/versions`, query, options);
  }

  /** Adds a version, whose media type is the blob's. */
  upload(sessionId: string, name: string, content: Blob, options?: RequestOptions): Promise<ArtifactInfo> {
    return this.connection.put(routeOf(sessionId, name), content, { ...options, isRepeatable: false });
  }

  download(sessionId: string, name: string, query?: ArtifactVersion, options?: RequestOptions): Promise<Blob> {
    return this.connection.blob(routeOf(sessionId, name), { ...options, query });
  }

  /** A short-lived address that needs no key. */
  link(
    sessionId: string,
    name: string,
    version: ArtifactVersion = {},
    options?: RequestOptions,
  ): Promise<ArtifactLink> {
    return this.connection.post(`${routeOf(sessionId, name)}/link`, version, { ...options, isRepeatable: true });
  }

  /** With every version. */
  delete(sessionId: string, name: string, options?: RequestOptions): Promise<void> {
    return this.connection.delete(routeOf(sessionId, name), options);
  }
}

function routeOf(sessionId: string, name: string): string {
  return path`/sessions/${sessionId}/artifacts/${name}`;
}

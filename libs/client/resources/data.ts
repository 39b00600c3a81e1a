import type { ErasureQuery, ErasureStatus } from '#core/api/upkeep';
import { type Connection, path, type RequestOptions } from '../connection.ts';

type Waiting = Partial<ErasureQuery>;

/** An export is a `Response` whose body is JSON lines. Reading it fails if the export is cut short. */
export class Data {
  constructor(private readonly connection: Connection) {}

  exportSession(id: string, options?: RequestOptions): Promise<Response> {
    return this.connection.send('GET', path`/sessions/${id}/export`, options);
  }

  exportUser(id: string, options?: RequestOptions): Promise<Response> {
    return this.connection.send('GET', path`/users/${id}/export`, options);
  }

  exportTenant(options?: RequestOptions): Promise<Response> {
    return this.connection.send('GET', '/export', options);
  }

  eraseUser(id: string, query?: Waiting, options?: RequestOptions): Promise<ErasureStatus> {
    return this.connection.delete(path`/users/${id}`, { ...options, query });
  }

  /** Takes the admin key. */
  eraseTenant(id: string, query?: Waiting, options?: RequestOptions): Promise<ErasureStatus> {
    return this.connection.delete(path`/tenants/${id}`, { ...options, query });
  }
}

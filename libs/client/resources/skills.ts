import type { z } from 'zod';
import type { PageQuery } from '#core/api/paging';
import type { ContextReport, SavedSkill, SkillDetail, SkillSummary, SkillUpload } from '#core/api/skills';
import { type Connection, type Listing, path, type RequestOptions } from '../connection.ts';

export class Skills {
  constructor(private readonly connection: Connection) {}

  put(name: string, upload: SkillUpload, options?: RequestOptions): Promise<SavedSkill> {
    return this.connection.put(path`/skills/${name}`, upload, options);
  }

  /** The tenant's own, and the operator's that it may use. */
  list(query?: z.input<typeof PageQuery>, options?: RequestOptions): Listing<SkillSummary> {
    return this.connection.list('/skills', query, options);
  }

  get(name: string, options?: RequestOptions): Promise<SkillDetail> {
    return this.connection.get(path`/skills/${name}`, options);
  }

  delete(name: string, options?: RequestOptions): Promise<void> {
    return this.connection.delete(path`/skills/${name}`, options);
  }

  /** For the admin: what the operator's skill folders, AGENTS.md files and plugins hold. */
  context(options?: RequestOptions): Promise<ContextReport> {
    return this.connection.get('/context', options);
  }
}

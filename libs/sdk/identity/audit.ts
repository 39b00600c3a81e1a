import type { Page } from '#core';
import type { AuditEntry, AuditQuery } from '#core/api/audit';
import { answererOf } from '#runtime/access';
import { type Act, AuditLog } from '#store/identity/audit';
import type { Database } from '#store/database';
import type { Identity } from './identity.ts';

export type Deed = Omit<Act, 'actor'>;

/** An entry that was written before its change. If neither is called, its outcome stays unknown. */
export interface OpenEntry {
  /** `deed` tells more than was known before. */
  confirm(deed: Deed): Promise<unknown>;
  withdraw(): Promise<unknown>;
}

/** No tenant can have this id. */
const OPERATOR = '';

/** Each tenant's audit log, and the operator's. */
export class Audit {
  constructor(private readonly db: Database) {}

  list(reader: Identity, request: AuditQuery): Promise<Page<AuditEntry>> {
    return new AuditLog(this.db, ownLog(reader)).list(request);
  }

  async record(caller: Identity, deed: Deed): Promise<void> {
    await new AuditLog(this.db, ownLog(caller)).add({ actor: actorOf(caller), ...deed });
  }

  /** Call it before the change: no crash can then leave a change without an entry. */
  async open(caller: Identity, deed: Deed): Promise<OpenEntry> {
    const actor = actorOf(caller);
    const write = async (tenant: string, act: Act): Promise<{ tenant: string; log: AuditLog; id: string }> => {
      const log = new AuditLog(this.db, tenant);
      return { tenant, log, id: await log.add(act, 'unknown') };
    };
    const entries = await Promise.all(logsFor(caller, deed).map((tenant) => write(tenant, { actor, ...deed })));
    return {
      withdraw: () => Promise.all(entries.map(({ log, id }) => log.withdraw(id))),
      confirm: (done) => {
        const act = { actor, ...done };
        // A tenant that has just been made had no log before.
        const added = logsFor(caller, done).filter((tenant) => !entries.some((entry) => entry.tenant === tenant));
        return Promise.all([
          ...entries.map(({ log, id }) => log.confirm(id, act)),
          ...added.map((tenant) => new AuditLog(this.db, tenant).add(act)),
        ]);
      },
    };
  }
}

function ownLog(caller: Identity): string {
  return caller.kind === 'admin' ? OPERATOR : caller.tenant;
}

/** What the admin does to a tenant is in that tenant's log too. */
function logsFor(caller: Identity, { action, target }: Deed): string[] {
  // An entry there could come after the log was erased, and pass to the next tenant of that id.
  if (action === 'DELETE /tenants/{id}') return [ownLog(caller)];
  const [resource, tenant] = target.split('/');
  return caller.kind === 'admin' && resource === 'tenants' && tenant ? [OPERATOR, tenant] : [ownLog(caller)];
}

function actorOf(caller: Identity): Act['actor'] {
  return caller.kind === 'admin' ? { kind: 'admin' } : answererOf(caller);
}

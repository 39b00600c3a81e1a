import { Controller, Get, Query } from '@nestjs/common';
import type { Page } from '#core';
import { AuditEntry, AuditQuery } from '#core/api/audit';
import { pageOf } from '#core/api/paging';
import { Audit } from '#sdk/identity/audit';
import type { Identity } from '#sdk/identity/identity';
import { API, Caller, Route } from '../http/route.ts';

@Controller(`${API}/audit`)
export class AuditController {
  constructor(private readonly audit: Audit) {}

  @Get()
  @Route('admin or key', "List the tenant's audit log, or with the admin key the operator's, newest first", {
    returns: pageOf(AuditEntry),
  })
  list(@Caller() caller: Identity, @Query({ schema: AuditQuery }) query: AuditQuery): Promise<Page<AuditEntry>> {
    return this.audit.list(caller, query);
  }
}

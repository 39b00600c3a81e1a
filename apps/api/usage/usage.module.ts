import { Controller, Get, Module, Query } from '@nestjs/common';
import { UsageQuery, UsageReport } from '#core/api/usage';
import type { Principal } from '#runtime/access';
import { UsageReports } from '#sdk/tenants/usage-reports';
import { NameParam } from '../http/parameters.ts';
import { API, Caller, Route } from '../http/route.ts';

@Controller(API)
class UsageController {
  constructor(private readonly reports: UsageReports) {}

  @Get('usage')
  @Route('key', 'Report tokens and cost by day, agent, model or user', { returns: UsageReport })
  own(@Caller() caller: Principal, @Query({ schema: UsageQuery }) query: UsageQuery): Promise<UsageReport> {
    return this.reports.of(caller.tenant, query);
  }

  @Get('tenants/:id/usage')
  @Route('admin', "Report a tenant's tokens and cost", { returns: UsageReport })
  ofTenant(@NameParam('id') id: string, @Query({ schema: UsageQuery }) query: UsageQuery): Promise<UsageReport> {
    return this.reports.of(id, query);
  }
}

@Module({ controllers: [UsageController] })
export class UsageModule {}

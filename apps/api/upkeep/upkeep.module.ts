import { Controller, Delete, Get, Module, Query, Res } from '@nestjs/common';
import { ErasureQuery, ErasureStatus, EXPORT_MEDIA_TYPE } from '#core/api/upkeep';
import type { Principal } from '#runtime/access';
import type { KeyHolder } from '#sdk/identity/credentials';
import { Exports } from '#sdk/upkeep/exports';
import { Upkeep } from '#sdk/upkeep/upkeep';
import type { FastifyReply } from 'fastify';
import { Readable } from 'node:stream';
import { ErrorReplies } from '../http/error-reply.ts';
import { STALLED_READER_MS } from '../http/event-sender.ts';
import { IdParam, NameParam } from '../http/parameters.ts';
import { API, Caller, Route } from '../http/route.ts';

const WRITE_CHARS = 64 * 1024;
const BULK_READ = { scopes: ['read'], audited: true } as const;
const HEADERS = {
  'content-type': EXPORT_MEDIA_TYPE,
  'content-disposition': 'attachment; filename=export.ndjson',
  'cache-control': 'private, no-store',
  'x-content-type-options': 'nosniff',
  'x-accel-buffering': 'no',
};

@Controller(API)
class ExportsController {
  constructor(
    private readonly exports: Exports,
    private readonly errors: ErrorReplies,
  ) {}

  @Get('sessions/:id/export')
  @Route('tenant', 'Export a session with its files, as JSON lines')
  async session(@Caller() caller: Principal, @IdParam() id: string, @Res() reply: FastifyReply): Promise<void> {
    this.send(await this.exports.ofSession(caller, id), reply);
  }

  @Get('users/:id/export')
  @Route('tenant', "Export all of a user's data, as JSON lines", BULK_READ)
  user(@Caller() caller: Principal, @IdParam() id: string, @Res() reply: FastifyReply): void {
    this.send(this.exports.ofUser(caller, id), reply);
  }

  @Get('export')
  @Route('key', "Export all of the tenant's data but its secrets, as JSON lines", BULK_READ)
  tenant(@Caller() caller: KeyHolder, @Res() reply: FastifyReply): void {
    this.send(this.exports.ofTenant(caller), reply);
  }

  /** A failure cuts the connection, so that no client takes a part for the whole. */
  private send(lines: AsyncIterable<string>, reply: FastifyReply): void {
    const { raw, request } = reply;
    raw.setTimeout(STALLED_READER_MS, () => raw.writableNeedDrain && raw.destroy());
    const body = Readable.from(request.method === 'HEAD' ? [] : writesOf(lines), { objectMode: false });
    void reply.headers(HEADERS).send(body.on('error', (error) => raw.headersSent && this.errors.of(error)));
  }
}

async function* writesOf(lines: AsyncIterable<string>): AsyncGenerator<string> {
  let text = '';
  for await (const line of lines) {
    text += `${line}\n`;
    if (text.length < WRITE_CHARS) continue;
    yield text;
    text = '';
  }
  yield text;
}

@Controller(API)
class ErasuresController {
  constructor(private readonly upkeep: Upkeep) {}

  @Delete('users/:id')
  @Route('key', "Erase all of a user's data, and stop their runs", { returns: ErasureStatus })
  user(
    @Caller() { tenant }: KeyHolder,
    @IdParam() userId: string,
    @Query({ schema: ErasureQuery }) { wait }: ErasureQuery,
  ): Promise<ErasureStatus> {
    return this.upkeep.erase({ tenant, userId }, wait);
  }

  @Delete('tenants/:id')
  @Route('admin', 'Erase a tenant and all that it has', { returns: ErasureStatus })
  tenant(
    @NameParam('id') tenant: string,
    @Query({ schema: ErasureQuery }) { wait }: ErasureQuery,
  ): Promise<ErasureStatus> {
    return this.upkeep.erase({ tenant }, wait);
  }
}

@Module({ controllers: [ExportsController, ErasuresController] })
export class UpkeepModule {}

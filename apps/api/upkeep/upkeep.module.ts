import { Controller, Delete, Get, Module, Query, Req, Res } from '@nestjs/common';
import { ErasureQuery, ErasureStatus, EXPORT_MEDIA_TYPE } from '#core/api/upkeep';
import type { Principal } from '#runtime/access';
import { Credentials, type KeyHolder } from '#sdk/credentials';
import { Exports } from '#sdk/upkeep/exports';
import { Upkeep } from '#sdk/upkeep/upkeep';
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { OutgoingHttpHeaders } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { bearerOf } from '../auth/access.guard.ts';
import { ErrorReplies } from '../http/error-reply.ts';
import { STALLED_READER_MS } from '../http/event-sender.ts';
import { IdParam, NameParam } from '../http/parameters.ts';
import { API, Caller, Route } from '../http/route.ts';

const WRITE_CHARS = 64 * 1024;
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
    private readonly credentials: Credentials,
    private readonly errors: ErrorReplies,
  ) {}

  @Get('sessions/:id/export')
  @Route('tenant', 'Export a session with its files, as JSON lines')
  async session(
    @Caller() caller: Principal,
    @IdParam() id: string,
    @Req() request: FastifyRequest,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    await this.send(await this.exports.ofSession(caller, id), request, reply);
  }

  @Get('users/:id/export')
  @Route('tenant', "Export all of a user's data, as JSON lines")
  user(
    @Caller() caller: Principal,
    @IdParam() id: string,
    @Req() request: FastifyRequest,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    return this.send(this.exports.ofUser(caller, id), request, reply);
  }

  @Get('export')
  @Route('key', "Export all of the tenant's data but its secrets, as JSON lines")
  tenant(@Caller() caller: KeyHolder, @Req() request: FastifyRequest, @Res() reply: FastifyReply): Promise<void> {
    return this.send(this.exports.ofTenant(caller), request, reply);
  }

  /** A failure cuts the connection, so that no client takes a part for the whole. */
  private async send(lines: AsyncIterable<string>, request: FastifyRequest, reply: FastifyReply): Promise<void> {
    const response = reply.hijack().raw;
    response.writeHead(200, { ...(reply.getHeaders() as OutgoingHttpHeaders), ...HEADERS });
    if (request.method === 'HEAD') return void response.end();
    response.setTimeout(STALLED_READER_MS, () => response.writableNeedDrain && response.destroy());
    await pipeline(this.writesOf(lines, bearerOf(request.headers.authorization)), response).catch(
      (error: NodeJS.ErrnoException) => error.code === 'ERR_STREAM_PREMATURE_CLOSE' || this.errors.of(error),
    );
  }

  /** An export can outlast its credential. */
  private async *writesOf(lines: AsyncIterable<string>, bearer: string | undefined): AsyncGenerator<string> {
    let text = '';
    for await (const line of lines) {
      text += `${line}\n`;
      if (text.length < WRITE_CHARS) continue;
      await this.credentials.identify(bearer);
      yield text;
      text = '';
    }
    yield text;
  }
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

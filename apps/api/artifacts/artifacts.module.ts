import { Body, Controller, Delete, Get, Module, Param, Post, Put, Query, Req, Res } from '@nestjs/common';
import { type ArtifactInfo, ArtifactName, NewArtifactName, notFound, type Page, type SessionInfo } from '#core';
import { ArtifactLink, ArtifactShape, ArtifactVersion } from '#core/api/artifacts';
import { pageOf, PageQuery } from '#core/api/paging';
import type { Principal } from '#runtime/access';
import { DOWNLOADS, type Link, Links } from '#sdk/identity/links';
import { Sessions, Store } from '#sdk/service-parts';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { IdParam } from '../http/parameters.ts';
import { API, Caller, Route } from '../http/route.ts';
import { sendDownload } from './download.ts';

const LinkQuery = z.object({ link: z.string() });

type Artifacts = ReturnType<Store['of']>['artifacts'];

function ArtifactParam(schema = ArtifactName): ParameterDecorator {
  return Param('name', { schema });
}

function found<Value>(value: Value | undefined, name: string, version?: number): Value {
  if (value) return value;
  throw notFound(version === undefined ? 'artifact' : `version ${version} of the artifact`, name);
}

@Controller(`${API}/sessions/:id/artifacts`)
class ArtifactsController {
  constructor(
    private readonly sessions: Sessions,
    private readonly store: Store,
    private readonly links: Links,
  ) {}

  @Get()
  @Route('tenant', "List the latest version of each of a session's and its user's artifacts", {
    returns: pageOf(ArtifactShape),
  })
  async list(
    @Caller() caller: Principal,
    @IdParam() id: string,
    @Query({ schema: PageQuery }) query: PageQuery,
  ): Promise<Page<ArtifactInfo>> {
    const [artifacts, session] = await this.open(caller, id);
    return artifacts.page(session, query);
  }

  @Put(':name')
  @Route('tenant', "Save the request's body, under its Content-Type, as a new version of an artifact", {
    returns: ArtifactShape,
  })
  async save(
    @Caller() caller: Principal,
    @IdParam() id: string,
    @ArtifactParam(NewArtifactName) name: string,
    @Req() { headers, body }: FastifyRequest<{ Body?: Buffer }>,
  ): Promise<ArtifactInfo> {
    const [artifacts, session] = await this.open(caller, id);
    const mimeType = headers['content-type'] ?? 'application/octet-stream';
    return artifacts.save(session, name, { mimeType, data: body ?? Buffer.alloc(0) });
  }

  @Get(':name')
  @Route('tenant', 'Download an artifact')
  async download(
    @Caller() caller: Principal,
    @IdParam() id: string,
    @ArtifactParam() name: string,
    @Query({ schema: ArtifactVersion }) { version }: ArtifactVersion,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    const [artifacts, session] = await this.open(caller, id);
    sendDownload(reply, found(await artifacts.download(session, name, version), name, version));
  }

  @Get(':name/versions')
  @Route('tenant', "List an artifact's versions, oldest first", { returns: pageOf(ArtifactShape) })
  async versions(
    @Caller() caller: Principal,
    @IdParam() id: string,
    @ArtifactParam() name: string,
    @Query({ schema: PageQuery }) query: PageQuery,
  ): Promise<Page<ArtifactInfo>> {
    const [artifacts, session] = await this.open(caller, id);
    found(await artifacts.describe(session, name), name);
    return artifacts.versions(session, name, query);
  }

  @Post(':name/link')
  @Route('tenant', 'Make a short-lived link that downloads an artifact without a key', {
    returns: ArtifactLink,
    scopes: ['run', 'read'],
  })
  async link(
    @Caller() caller: Principal,
    @IdParam() id: string,
    @ArtifactParam() name: string,
    @Body({ schema: ArtifactVersion }) { version }: ArtifactVersion,
    @Req() { protocol, host }: FastifyRequest,
  ): Promise<Link> {
    const [artifacts, session] = await this.open(caller, id);
    const artifact = found(await artifacts.describe(session, name, version), name, version);
    return this.links.issue(caller.tenant, session, artifact, `${protocol}://${host}`, caller);
  }

  @Delete(':name')
  @Route('tenant', 'Delete every version of an artifact')
  async delete(@Caller() caller: Principal, @IdParam() id: string, @ArtifactParam() name: string): Promise<object> {
    const [artifacts, session] = await this.open(caller, id);
    found(await artifacts.delete(session, name), name);
    return {};
  }

  private async open(caller: Principal, id: string): Promise<[Artifacts, SessionInfo]> {
    return [this.store.of(caller.tenant).artifacts, (await this.sessions.find(caller, id)).session];
  }
}

@Controller(DOWNLOADS)
class DownloadsController {
  constructor(private readonly links: Links) {}

  @Get()
  @Route('everyone', 'Download an artifact by a signed link')
  async download(
    @Query({ schema: LinkQuery }) { link }: z.infer<typeof LinkQuery>,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    sendDownload(reply, await this.links.open(link));
  }
}

@Module({ controllers: [ArtifactsController, DownloadsController] })
export class ArtifactsModule {}

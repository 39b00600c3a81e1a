import { type BeforeApplicationShutdown, Inject, Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import { Id, KeelsonError, parseWith } from '#core';
import type { Config } from '#platform/config/config';
import { type Logger, moduleLogger } from '#platform/logger';
import { Credentials } from '#sdk/identity/credentials';
import { CredentialWatch } from '#sdk/identity/credential-watch';
import type { TenantIdentity } from '#sdk/identity/identity';
import { PageOrigins } from '#sdk/identity/page-origins';
import { Runtime, Sessions } from '#sdk/service-parts';
import type { IncomingMessage, Server } from 'node:http';
import { unescape } from 'node:querystring';
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { type WebSocket, WebSocketServer } from 'ws';
import { CONFIG, LOGGER } from '../../process/service.module.ts';
import { bearerOf } from '../auth/access.guard.ts';
import { CrossOrigin } from '../auth/cross-origin.ts';
import { assertKind, assertScope, scopesFor } from '../auth/permissions.ts';
import { BodyRoom } from '../http/body-room.ts';
import { ErrorReplies, unreadable } from '../http/error-reply.ts';
import { API } from '../http/route.ts';
import { handshakeHeader, logSocket, noteHandshake } from '../http/socket-log.ts';
import { FrameIntake } from './frame-intake.ts';
import { RunSocket } from './run-socket.ts';

const PATH = new RegExp(`^/${API}/sessions/([^/?]+)/run/ws(\\?|$)`);
const GOING_AWAY = 1001;

/** Other upgrades, such as the h2c that Java and curl offer, are served as plain requests. */
export function isSocketRequest({ url = '', headers }: IncomingMessage): boolean {
  return headers.upgrade?.toLowerCase() === 'websocket' && PATH.test(url);
}

/** Accepts WebSockets. Nest's own adapter can neither match a path with a parameter nor refuse a handshake. */
@Injectable()
export class RunGateway implements OnApplicationBootstrap, BeforeApplicationShutdown {
  private readonly server: WebSocketServer;
  private readonly logger: Logger;
  private readonly crossOrigin: CrossOrigin;
  private heartbeat: NodeJS.Timeout | undefined;

  constructor(
    private readonly host: HttpAdapterHost,
    private readonly credentials: Credentials,
    private readonly watch: CredentialWatch,
    origins: PageOrigins,
    private readonly sessions: Sessions,
    private readonly runtime: Runtime,
    private readonly errors: ErrorReplies,
    private readonly room: BodyRoom,
    @Inject(CONFIG) private readonly config: Config,
    @Inject(LOGGER) logger: Logger,
  ) {
    this.logger = moduleLogger(logger, 'http');
    this.crossOrigin = new CrossOrigin({ config, origins });
    this.server = new WebSocketServer({
      noServer: true,
      maxPayload: config.limits.request_bytes,
      handleProtocols: (offered): string | false => offered.has('keelson') && 'keelson',
    });
    this.server.on('headers', (lines, { socket }) => lines.push(handshakeHeader(socket)));
    this.server.on('wsClientError', (error, socket) => errors.refuse(socket, unreadable(error)));
  }

  onApplicationBootstrap(): void {
    (this.host.httpAdapter.getHttpServer() as Server).on('upgrade', (request, socket, head) => {
      socket.on('error', () => socket.destroy());
      noteHandshake(request, socket);
      this.accept(request, socket, head).catch((error: unknown) => this.errors.refuse(socket, error));
    });
    this.heartbeat = setInterval(
      () => this.server.clients.forEach((client) => client.ping()),
      this.config.runtime.heartbeat_seconds * 1000,
    );
  }

  beforeApplicationShutdown(): void {
    clearInterval(this.heartbeat);
    for (const client of this.server.clients) client.close(GOING_AWAY, 'The server is stopping.');
  }

  private async accept(request: IncomingMessage, socket: Duplex, head: Buffer): Promise<void> {
    const { errors, config } = this;
    const { runner, runs, pauses } = this.runtime;
    const { authorization, 'sec-websocket-protocol': protocols = '' } = request.headers;
    const bearer = bearerOf(authorization) ?? /(?:^|,) *bearer\.([^ ,]+)/.exec(protocols)?.[1];
    const identify = async (): Promise<TenantIdentity> => {
      const identity = await this.credentials.identify(bearer);
      assertKind(identity, 'tenant');
      assertScope(identity, scopesFor({ allow: 'tenant' }, 'GET'));
      await this.runtime.throttle.request(identity as TenantIdentity);
      return identity as TenantIdentity;
    };
    const caller = await identify();
    // A browser opens a socket to any origin without asking first.
    const origin = this.crossOrigin.foreignOrigin(request.headers);
    if (origin) await this.crossOrigin.assertAllowed(origin, caller);
    const encodedId = PATH.exec(request.url ?? '')?.[1];
    if (encodedId === undefined) throw new KeelsonError('not_found', 'There is no WebSocket at this path.');
    const { session } = await this.sessions.find(caller, parseWith(Id, unescape(encodedId)));
    const services = { runner, runs, pauses, errors, maxDepth: config.limits.json_depth };
    this.server.handleUpgrade(request, socket, head, (client: WebSocket) => {
      const opened = new RunSocket(client, session.id, identify, services);
      client.once(
        'close',
        this.watch.add(caller, (reason) => opened.cutOff(reason)),
      );
      const intake = new FrameIntake(client, socket as Socket, caller, this.room);
      opened.listen(intake, logSocket(client, socket, session, this.logger));
    });
  }
}

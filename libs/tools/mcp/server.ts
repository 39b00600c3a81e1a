import { type PriorDiscovery, type Transport, UrlElicitationRequiredError } from '@modelcontextprotocol/client';
import { LRUCache } from 'lru-cache';
import { hasCode, KeelsonError, type McpEntry, type PluginServerEntry, type SourceContext } from '#core';
import type { StdioServer } from '#platform/config/mcp-config';
import { keelsonCause } from '#platform/egress';
import type { ToolEnvironment } from '../environment.ts';
import { redact } from '../redaction.ts';
import { type Access, accessFor } from './access.ts';
import { Connection, type Features, type Listing } from './connection.ts';
import { connections } from './connections.ts';
import { Challenge, failureOf, isForgotten } from './failures.ts';
import { guardedFetch, HttpTransport, withinBytes } from './http-transport.ts';
import { digestOf } from './records.ts';

export interface Errand<Result> {
  /** It does no harm if the server acts on it twice. */
  isHarmless: boolean;
  /** It is made by a call, which can pause. */
  canAsk: boolean;
  run(connection: Connection, access: Access): Promise<Result>;
}

/** What the last connection with a key found out. */
const findings = new LRUCache<string, { revision: PriorDiscovery; isStateful: boolean }>({ max: 2000, ttl: 3_600_000 });

/** The server of one entry, as each caller reaches it. */
export class McpServer {
  readonly entry: McpEntry;
  readonly environment: ToolEnvironment;
  readonly #features: Features;
  readonly #program: StdioServer | undefined;

  constructor(entry: PluginServerEntry, environment: ToolEnvironment) {
    this.entry = entry;
    this.environment = environment;
    this.#features = { sampling: !!entry.sampling, roots: entry.roots, logLevel: entry.logLevel };
    this.#program = entry.url === undefined ? (entry.program ?? environment.config.mcp.servers[entry.name]) : undefined;
  }

  /** While the server is out of reach, its last list stands, so that the agent can still do everything else. */
  async list(context: SourceContext): Promise<{ listing: Listing; isPersonal: boolean }> {
    let last: { listing: Listing; isPersonal: boolean } | undefined;
    const run = async (connection: Connection, { isPersonal }: Access): Promise<NonNullable<typeof last>> => {
      if (connection.listing) last = { listing: connection.listing, isPersonal };
      return { listing: await connection.list(), isPersonal };
    };
    try {
      return await this.send(context, { isHarmless: true, canAsk: false, run });
    } catch (error) {
      if (last && hasCode(error, 'unreachable')) return last;
      throw error;
    }
  }

  /** Sends again only what the server refused unread: for want of credentials, or on a session that it has forgotten. */
  async send<Result>(context: SourceContext, errand: Errand<Result>): Promise<Result> {
    let [wasRenewed, wasReconnected] = [false, false];
    for (;;) {
      const access = await accessFor(this.entry, this.environment, context.auth);
      let isConnected = false;
      try {
        return await this.#withConnection(context, access, (connection) => {
          isConnected = true;
          return errand.run(connection, access);
        });
      } catch (error) {
        context.signal.throwIfAborted();
        const challenge = keelsonCause(error);
        if (challenge instanceof Challenge) {
          await access.recover({ challenge, wasRenewed, canAsk: errand.canAsk });
          wasRenewed = true;
        } else if (isForgotten(error) && !wasReconnected) wasReconnected = true;
        else if (error instanceof UrlElicitationRequiredError && errand.canAsk) throw error;
        else {
          const { code, message } = failureOf(error, this.entry.name, errand.isHarmless || !isConnected);
          throw new KeelsonError(code, redact(message, Object.values(access.headers)));
        }
      }
    }
  }

  /** A server that remembers one call during the next gets a connection for each user, even with one credential. */
  #withConnection<Result>(
    context: SourceContext,
    access: Access,
    work: (connection: Connection) => Promise<Result>,
  ): Promise<Result> {
    const { tenant, config } = this.environment;
    const { url, name, shared } = this.entry;
    const key = digestOf([
      tenant.id,
      tenant.grants.egress,
      url ?? [name, this.#program],
      this.#features,
      access.identity,
    ]);
    const isShared = shared === true || findings.get(key)?.isStateful === false;
    const claim = {
      key: isShared ? key : `${key} ${context.auth.userId}`,
      tenantId: tenant.id,
      userId: isShared ? undefined : context.auth.userId,
      isProcess: url === undefined,
      limits: config.mcp,
      signal: context.signal,
      open: () => this.#connect(key, access),
    };
    return connections.use(claim, async (connection) => {
      connection.headers = access.headers;
      try {
        return await withinBytes(config.tools.max_response_bytes, () => work(connection));
      } catch (error) {
        if (isForgotten(error)) {
          connection.isSpent = true;
          findings.delete(key);
        }
        throw error;
      }
    });
  }

  async #connect(key: string, { headers }: Access): Promise<Connection> {
    const connection = new Connection(this.#features, this.#program !== undefined);
    connection.headers = headers;
    try {
      await connection.open(await this.#transport(connection), findings.get(key)?.revision);
    } catch (error) {
      findings.delete(key);
      throw error;
    }
    findings.set(key, { revision: connection.revision, isStateful: connection.isStateful }, { noUpdateTTL: true });
    return connection;
  }

  async #transport(connection: Connection): Promise<Transport> {
    const { egress, config } = this.environment;
    const maxBytes = config.tools.max_response_bytes;
    if (!this.#program)
      return new HttpTransport(this.entry.url as string, guardedFetch(egress, maxBytes), () => connection.headers);
    const { StdioClientTransport } = await import('@modelcontextprotocol/client/stdio');
    return new StdioClientTransport({ ...this.#program, maxBufferSize: maxBytes });
  }
}

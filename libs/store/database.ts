import { PrismaPg } from '@prisma/adapter-pg';
import pg from 'pg';
import { translateError } from './database-error.ts';
import { PrismaClient } from './generated/client.ts';
import { isPooled } from './postgres/pooler.ts';

/** A statement with a name is prepared once for each connection, unless a pooler hands the connection around. */
export type Statement = string | { name: string; text: string };

export interface Queryable {
  query<Row>(statement: Statement, values?: unknown[]): Promise<Row[]>;
}

/** A process that freezes inside a transaction must not keep a session locked. */
const BEGIN = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '2s'; SET LOCAL lock_timeout = '5s'";

export function connectionOptions(url: string): pg.ClientConfig {
  return {
    connectionString: url,
    application_name: 'keelson',
    connectionTimeoutMillis: 5000,
    query_timeout: 30_000,
    keepAlive: true,
    keepAliveInitialDelayMillis: 10_000,
  };
}

/** A pool of connections. While Postgres is away, every method throws the code `unavailable`. */
export class Database implements Queryable {
  private readonly pool: pg.Pool;
  private client: PrismaClient | undefined;
  private keepsStatements = false;

  constructor(url: string, poolSize: number) {
    const onConnect = async (client: pg.ClientBase): Promise<void> => {
      client.on('error', () => {});
      this.keepsStatements = !(await isPooled(client));
    };
    // oxlint-disable-next-line typescript/no-misused-promises -- the pool awaits it, though its types do not say so
    this.pool = new pg.Pool({ ...connectionOptions(url), max: poolSize, idleTimeoutMillis: 60_000, onConnect });
    // A broken connection fails its query and leaves the pool; unheard, its error would end the process.
    this.pool.on('error', () => {});
  }

  get prisma(): PrismaClient {
    this.client ??= new PrismaClient({ adapter: new PrismaPg(this.pool) }).$extends({
      query: { $allOperations: ({ query, args }) => (query(args) as Promise<unknown>).catch(rethrow) },
    }) as unknown as PrismaClient;
    return this.client;
  }

  query<Row>(statement: Statement, values?: unknown[]): Promise<Row[]> {
    return run(this.pool, this.sendable(statement), values);
  }

  async transaction<Result>(work: (tx: Queryable) => Promise<Result>): Promise<Result> {
    const client = await this.pool.connect().catch(rethrow);
    let isBroken = false;
    try {
      await run(client, BEGIN);
      const result = await work({ query: (statement, values) => run(client, this.sendable(statement), values) });
      await run(client, 'COMMIT');
      return result;
    } catch (error) {
      await client.query('ROLLBACK').catch(() => (isBroken = true));
      throw error;
    } finally {
      client.release(isBroken);
    }
  }

  async close(): Promise<void> {
    await this.client?.$disconnect();
    await this.pool.end();
  }

  private sendable(statement: Statement): Statement {
    return this.keepsStatements || typeof statement === 'string' ? statement : statement.text;
  }
}

function run<Row>(on: pg.Pool | pg.PoolClient, statement: Statement, values?: unknown[]): Promise<Row[]> {
  const config = typeof statement === 'string' ? { text: statement, values } : { ...statement, values };
  return on.query(config).then((result) => result.rows as Row[], rethrow);
}

function rethrow(error: unknown): never {
  throw translateError(error);
}

import { z } from 'zod';
import {
  type Action,
  type Json,
  notFound,
  type SourceContext,
  type SqlEntry,
  type Tool,
  type ToolContext,
} from '#core';
import { defineTool } from '../define-tool.ts';
import { atField } from '../entry-fault.ts';
import type { ToolEnvironment } from '../environment.ts';
import { resolveCredential } from '../headers.ts';
import { noteCredential } from '../redaction.ts';
import { resolveInWorkspace } from '../workspace/paths.ts';
import { type DatabaseUrl, parseDatabaseUrl } from './database-url.ts';
import type { Database, Outcome } from './database.ts';

const DEFAULTS = { maxRows: 1000, maxBytes: 2 ** 20, timeoutMs: 30_000 };
/** Time in which the database can report its own timeout, which unlike the engine's says that nothing was changed. */
const REPORTING_MS = 1000;

const Text = z.string().regex(/^[^\0]+$/, 'Give some text, with no NUL in it');
const NoInput = z.strictObject({});
const TableInput = z.strictObject({ table: Text.max(500).describe('A name from list_tables.') });
const StatementInput = z.strictObject({
  sql: Text.max(1_000_000).describe('One statement, with $1, $2… for values.'),
  params: z
    .array(z.unknown())
    .max(10_000)
    .optional()
    .describe('The values of $1, $2… Give a long integer as text, and bytes as {"base64": "…"}.'),
});

export async function openSql(entry: SqlEntry, environment: ToolEnvironment): Promise<Tool[]> {
  const { secrets } = environment;
  const { maxRows = DEFAULTS.maxRows, maxBytes = DEFAULTS.maxBytes, timeoutMs = DEFAULTS.timeoutMs } = entry;
  // A secret may be stored later, or differ from user to user.
  const known = typeof entry.url === 'string' ? entry.url : await secrets.get(entry.url, '');
  const kind = known === undefined ? undefined : atField('url', () => parseDatabaseUrl(known)).kind;
  const subject = `the ${kind === undefined ? 'SQL' : { postgres: 'PostgreSQL', sqlite: 'SQLite' }[kind]} database`;
  const caps = { maxRows, maxBytes, timeoutMs: Math.ceil(timeoutMs - Math.min(REPORTING_MS, timeoutMs / 10)) };

  const urlFor = async ({ auth }: SourceContext): Promise<DatabaseUrl> => {
    const url = parseDatabaseUrl(await resolveCredential(entry.url, secrets, auth));
    // A password that is the user's or the database's name is in half of what the catalogs say, and is no secret.
    if (url.kind === 'postgres' && ![url.user, url.database].includes(url.password)) noteCredential(auth, url.password);
    return url;
  };

  async function run(
    context: ToolContext,
    sqlFor: (database: Database) => string,
    params: unknown[] = [],
    mayWrite = false,
  ): Promise<Outcome> {
    const database = await databaseAt(await urlFor(context), environment);
    return database.run({ sql: sqlFor(database), params: params as Json[], mayWrite, ...caps }, context);
  }

  const actions =
    (access: 'read' | 'write') =>
    async (_args: unknown, context: SourceContext): Promise<Action[]> => {
      const url = await urlFor(context);
      if (url.kind === 'postgres') return [{ kind: 'custom', name: 'sql', value: access }];
      const { relative } = await resolveInWorkspace(environment, context.session, url.path);
      return [
        { kind: 'custom', name: 'sql', value: access },
        { kind: 'path', access, path: relative },
      ];
    };
  const reading = { readOnly: true, timeoutMs, actions: actions('read') };

  const tools = [
    defineTool({
      ...reading,
      name: 'list_tables',
      description: `Lists the tables and views of ${subject}.`,
      input: NoInput,
      async execute(_args, context) {
        const { rows, truncated } = await run(context, (database) => database.listTablesSql);
        return { tables: rows, truncated };
      },
    }),
    defineTool({
      ...reading,
      name: 'describe_table',
      description: `Gives the columns, types and keys of a table in ${subject}.`,
      input: TableInput,
      async execute({ table }, context) {
        const { rows, truncated } = await run(context, (database) => database.describeTableSql, [table]);
        if (rows.length === 0 && !truncated) throw notFound('table', table);
        const columns = rows.map((row) => ({ ...row, nullable: !!row.nullable, primaryKey: !!row.primaryKey }));
        return { table, columns, truncated };
      },
    }),
    defineTool({
      ...reading,
      name: 'query',
      description: `Runs one read-only statement on ${subject}, and returns up to ${maxRows} rows.`,
      input: StatementInput,
      execute: ({ sql, params }, context) => run(context, () => sql, params),
    }),
  ];
  if (!entry.write) return tools;
  const execute = defineTool({
    name: 'execute',
    description: `Runs one statement that changes ${subject}, and commits it.`,
    input: StatementInput,
    destructive: true,
    timeoutMs,
    actions: actions('write'),
    execute: ({ sql, params }, context) => run(context, () => sql, params, true),
  });
  return [...tools, execute];
}

async function databaseAt(url: DatabaseUrl, environment: ToolEnvironment): Promise<Database> {
  return url.kind === 'sqlite'
    ? (await import('./sqlite.ts')).sqliteDatabase(url.path, environment)
    : (await import('./postgres.ts')).postgresDatabase(url, environment);
}

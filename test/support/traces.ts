import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { query } from './services.ts';

/** The operator's audit log and shared agents are kept under ids that no tenant can have. */
const IS_NOT_OPERATORS = String.raw`coalesce(to_jsonb(t)->>'tenant' ~ '^[\w-]+$', true)`;

/** The tables of every schema, and the files below `folders`, whose names or contents hold the marker. */
export async function tracesOf(marker: string, databaseUrl: string, folders: string[] = []): Promise<string[]> {
  const tables = await query(
    databaseUrl,
    "SELECT format('%I.%I', schemaname, tablename) AS name FROM pg_tables WHERE schemaname !~ '^(pg_|information_schema)'",
  );
  const searches = tables.map(
    ({ name }) => `(SELECT '${name}' AS name FROM ${name} t WHERE t::text ~ $1 AND ${IS_NOT_OPERATORS} LIMIT 1)`,
  );
  const found = await query(databaseUrl, searches.join(' UNION ALL '), [
    `${marker}|${Buffer.from(marker).toString('hex')}`,
  ]);
  return [
    ...found.map(({ name }) => name.replace('public.', '')),
    ...folders.flatMap((folder) => filesWith(marker, folder)),
  ];
}

function filesWith(marker: string, folder: string): string[] {
  try {
    return readdirSync(folder, { recursive: true, withFileTypes: true })
      .map((entry) => ({ path: join(entry.parentPath, entry.name), isFile: entry.isFile() }))
      .filter(({ path, isFile }) => path.includes(marker) || (isFile && readFileSync(path).includes(marker)))
      .map(({ path }) => path);
  } catch (error) {
    // Another test's files were removed during the search.
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return filesWith(marker, folder);
    throw error;
  }
}

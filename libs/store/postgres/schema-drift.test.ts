import { globSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { beforeAll, expect, test } from '@jest/globals';
import { PrismaPg } from '@prisma/adapter-pg';
import { bindMigrationAwareSqlAdapterFactory } from '@prisma/driver-adapter-utils';
import * as bindings from '@prisma/schema-engine-wasm/schema_engine_bg';
import pg from 'pg';
import { createDatabase, query } from '../../../test/support/services.ts';

const files = globSync('prisma/**/*.prisma').map((path) => ({ path, content: readFileSync(path, 'utf8') }));

// Prisma's own schema engine, in its WebAssembly build: the native one is a download.
beforeAll(async () => {
  const script = createRequire(import.meta.url).resolve('@prisma/schema-engine-wasm/schema_engine_bg');
  const { instance } = await WebAssembly.instantiate(readFileSync(script.replace(/js$/, 'wasm')), {
    './schema_engine_bg.js': bindings,
  });
  bindings.__wbg_set_wasm(instance.exports);
  instance.exports.__wbindgen_start();
});

/** The engine reads the catalog, whose one-byte "char" type the driver adapter does not know. */
class CatalogPool extends pg.Pool {
  async query(...args) {
    const result = await super.query(...args);
    const { CHAR, BPCHAR } = pg.types.builtins;
    for (const field of result.fields ?? []) if (field.dataTypeID === CHAR) field.dataTypeID = BPCHAR;
    return result;
  }
}

/** The SQL that would make the database match the models. */
async function drift(url) {
  const pool = new CatalogPool({ connectionString: url });
  const engine = await bindings.SchemaEngine.new(
    { datamodels: files.map(({ path, content }) => [path, content]) },
    () => {},
    bindMigrationAwareSqlAdapterFactory(new PrismaPg(pool)),
  );
  const { stdout } = await engine.diff({
    from: { tag: 'schemaDatasource', files, configDir: '.' },
    to: { tag: 'schemaDatamodel', files },
    script: true,
    exitCode: null,
    filters: { externalTables: [], externalEnums: [] },
  });
  await pool.end();
  return stdout.replaceAll(/^--.*/gm, '').trim();
}

test('the migrations build what the Prisma models describe', async () => {
  expect(await drift(await createDatabase())).toBe('');
});

test('a column, type or index that differs is noticed', async () => {
  const url = await createDatabase();
  await query(url, 'ALTER TABLE memories ADD stray text, ALTER slot TYPE bigint');
  await query(url, 'DROP INDEX memories_tenant_user_id_id_idx');
  const sql = await drift(url);
  expect(sql).toContain('DROP COLUMN "stray"');
  expect(sql).toContain('"slot" SET DATA TYPE INTEGER');
  expect(sql).toContain('CREATE INDEX "memories_tenant_user_id_id_idx"');
});

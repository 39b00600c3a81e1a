import { afterAll, expect, test } from '@jest/globals';
import { createDatabase } from '../../../test/support/services.ts';
import { AuditLog } from './audit.ts';
import { Database } from '../database.ts';

const db = new Database(await createDatabase(), 1);
afterAll(() => db.close());
await db.query(`
  INSERT INTO audit_entries (tenant, created_at, actor_kind, actor_id, action, target, done, details)
  SELECT 'acme', to_timestamp(n), 'key', 'key' || n, 'action' || n, 'runs/' || n || '/x', true, '{}' FROM generate_series(1, 5000) n`);
await db.query('ANALYZE audit_entries');

test.each([{ actor: 'key7' }, { action: 'action7' }, { target: 'runs/7' }, { from: 7, to: 8 }])(
  'the filter %j finds an old entry without reading the later ones',
  async (filter) => {
    let plan = '';
    const explaining = {
      async query(text, values) {
        plan = JSON.stringify(await db.query(`EXPLAIN ANALYZE ${text}`, values));
        return db.query(text, values);
      },
    };
    expect((await new AuditLog(explaining, 'acme').list({ ...filter, limit: 50 })).items).toMatchObject([{ id: '7' }]);
    expect(plan).not.toMatch(/Rows Removed by Filter: \d\d/);
  },
);

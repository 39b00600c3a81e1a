// The server provides "keelson" and "zod", so this runs without node_modules.
import { readFileSync } from 'node:fs';
import { DatabaseSync } from 'node:sqlite';
import { defineTool } from 'keelson';
import { z } from 'zod';

// Stands in for your own database.
const db = new DatabaseSync(':memory:');
db.exec(readFileSync(new URL('invoices.sql', import.meta.url), 'utf8'));

// The shop and the customer come from the credential, so no prompt can reach another's rows.
const findInvoices = defineTool({
  name: 'find_invoices',
  description: "The customer's invoices.",
  input: z.object({ item: z.string().default('').describe("Part of an item's name; empty for all") }),
  readOnly: true,
  execute: ({ item }, { tenantId, auth }) =>
    db
      .prepare('SELECT month, item, euros FROM invoices WHERE shop = ? AND customer = ? AND item LIKE ?')
      .all(tenantId, auth.userId, `%${item}%`),
});

const spendingReport = defineTool({
  name: 'spending_report',
  description: 'Writes a file of what the customer spent in each month of a year.',
  input: z.object({ year: z.int() }),
  // A worker runs it, and since it is safe to repeat, another takes over if that one dies.
  execution: 'worker',
  idempotent: true,
  async execute({ year }, context) {
    const { tenantId, auth, artifacts } = context;
    const spent = db.prepare(
      'SELECT total(euros) AS euros FROM invoices WHERE shop = ? AND customer = ? AND month = ?',
    );
    const lines = ['month,euros'];
    for (let number = 1; number <= 12; number++) {
      const month = `${year}-${String(number).padStart(2, '0')}`;
      lines.push(`${month},${Number(spent.get(tenantId, auth.userId, month)?.euros)}`);
      context.progress({ done: number, of: 12 });
    }
    const file = `spending-${year}.csv`;
    await artifacts.save(file, { mimeType: 'text/csv', data: Buffer.from(`${lines.join('\n')}\n`) });
    return { file };
  },
});

export default { tools: [findInvoices, spendingReport] };

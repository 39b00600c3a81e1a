import { setTimeout as sleep } from 'node:timers/promises';
import { pino } from 'pino';
import { KeelsonError } from '#core';
import type { Config } from '#platform/config/config';
import { resolveKeys } from '#platform/local-keys';
import { Database } from '#store/database';
import { KeyRegister } from '#store/secret-keys/key-register';
import { type Pass, Resealing, type SealedColumn } from '#store/secret-keys/resealing';
import { locateDatabase, prepareDatabase } from '../database-setup.ts';
import { KeyRing } from './key-ring.ts';

const POLL_MS = 200;
const MAX_PASSES = 50;

/** Makes the newest secret key the only one that the database needs. It can be stopped anywhere, and run again. */
export async function rotateSecrets(config: Config, report: (column: SealedColumn, pass: Pass) => void): Promise<void> {
  await using opened = new AsyncDisposableStack();
  const keys = await resolveKeys(config);
  const location = opened.adopt(await locateDatabase(config), (database) => database.stop());
  await prepareDatabase(location, config, false);
  const db = opened.adopt(new Database(location.url, 2), (pool) => pool.close());
  const ring = await KeyRing.open(db, keys, config.runtime.lease_seconds, pino({ enabled: false }));
  opened.defer(() => ring.close());
  const register = new KeyRegister(db);
  const newest = ring.cipher.fingerprints[0]!;

  const lacking = await register.activate(newest);
  if (lacking.length > 0) {
    throw new KeelsonError(
      'wrong_secret_key',
      `These processes lack the new secret key: ${lacking.map(({ host }) => host).join(', ')}. Restart them with it, and run this again.`,
    );
  }
  await ring.refresh();
  // Until a process has heard of the change, it writes under the old key.
  while ((await register.holders()).some(({ active }) => active !== newest)) {
    await sleep(POLL_MS);
    if (!(await register.isActive(newest))) throw overtaken();
  }

  const resealing = new Resealing(db, ring.cipher);
  for (const column of await resealing.columns()) report(column, await resealAll(resealing, column));
  if (!(await register.retireAllBut(newest))) throw overtaken();
}

async function resealAll(resealing: Resealing, target: SealedColumn): Promise<Pass> {
  let resealed = 0;
  for (let passes = 0; passes < MAX_PASSES; passes++) {
    const pass = await resealing.pass(target);
    resealed += pass.resealed;
    if ((await resealing.countLeft(target)) <= pass.damaged) return { resealed, damaged: pass.damaged };
    await sleep(POLL_MS);
  }
  throw new KeelsonError(
    'unavailable',
    `Some rows of ${target.table} stay locked. Keep the old key, and run this again.`,
  );
}

function overtaken(): KeelsonError {
  return new KeelsonError('wrong_secret_key', 'Another rotation has made a different key the active one.');
}

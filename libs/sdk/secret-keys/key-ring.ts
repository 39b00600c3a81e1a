import { hostname } from 'node:os';
import { KeelsonError } from '#core';
import { Cipher } from '#platform/cipher';
import type { Keys } from '#platform/local-keys';
import type { Logger } from '#platform/logger';
import { Ticker } from '#runtime/ticker';
import type { Database } from '#store/database';
import { type KeyHolder, KeyRegister } from '#store/secret-keys/key-register';

/** A process that has been silent for this many leases is taken to be gone. */
const SILENT_LEASES = 3;

/**
 * A process's secret keys. The database says which one is active, so a process that brings a new key goes on sealing
 * with the old one, which the others can open, until a rotation has seen that they all have both.
 */
export class KeyRing {
  readonly cipher: Cipher;
  private readonly register: KeyRegister;
  private readonly holder: KeyHolder;
  private readonly ticker: Ticker;

  private constructor(
    db: Database,
    { secretKey, previousSecretKeys }: Keys,
    private readonly leaseSeconds: number,
    logger: Logger,
  ) {
    this.cipher = new Cipher(secretKey, previousSecretKeys);
    this.register = new KeyRegister(db);
    const held = this.cipher.fingerprints;
    this.holder = { id: crypto.randomUUID(), host: `${hostname()} (pid ${process.pid})`, held, active: '' };
    this.ticker = new Ticker('the check of the secret key', () => this.refresh(), logger);
  }

  /** Without a key that is in use, stored secrets would not open, and new ones would be lost to every other process. */
  static async open(db: Database, keys: Keys, leaseSeconds: number, logger: Logger): Promise<KeyRing> {
    const ring = new KeyRing(db, keys, leaseSeconds, logger);
    const { holder } = ring;
    const needed = await ring.register.join(holder, leaseSeconds * SILENT_LEASES);
    if (!holder.held.includes(needed[0]!)) {
      throw new KeelsonError(
        'wrong_secret_key',
        'This is not the secret key that the database uses. Set KEELSON_SECRET_KEY (or [auth] secret_key) to that one or, to replace it, put it in KEELSON_PREVIOUS_SECRET_KEYS.',
      );
    }
    if (!needed.every((key) => holder.held.includes(key))) {
      throw new KeelsonError(
        'wrong_secret_key',
        'Some secrets are still under an earlier secret key. Keep it in KEELSON_PREVIOUS_SECRET_KEYS (or [auth] previous_secret_keys) until "keelson rotate-secrets" has finished.',
      );
    }
    if (needed.join() !== holder.held[0])
      logger.warn(
        'An earlier secret key is still in use. When every process has the new one, run: keelson rotate-secrets',
      );
    ring.use(needed[0]!);
    ring.ticker.start((leaseSeconds * 1000) / 2);
    return ring;
  }

  /** A change is confirmed at once, since a rotation is waiting for it. */
  async refresh(): Promise<void> {
    const active = await this.register.renew(this.holder, this.leaseSeconds * SILENT_LEASES);
    if (active === this.holder.active) return;
    this.use(active);
    await this.refresh();
  }

  async close(): Promise<void> {
    await this.ticker.stop();
    // If the database is away, the entry expires.
    await this.register.leave(this.holder.id).catch(() => {});
  }

  private use(active: string): void {
    this.cipher.activate(active);
    this.holder.active = active;
  }
}

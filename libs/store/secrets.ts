import type { Page, SecretRef, Secrets } from '#core';
import { isLifted, LITERAL_PREFIX, type SecretSummary } from '#core/api/secrets';
import type { Cipher } from '#platform/cipher';
import type { Database } from './database.ts';
import { type PageRequest, toPage } from './paging.ts';

interface SecretKey {
  tenant: string;
  name: string;
  userId: string;
}

/** Each value is sealed to its row, so one that is copied to another tenant's row does not open. */
export class SecretStore implements Secrets {
  constructor(
    private readonly db: Database,
    private readonly tenant: string,
    private readonly cipher: Cipher,
    private readonly author = tenant,
  ) {}

  /** For running a definition that `author` saved: its literal credentials are the author's, and all else is ours. */
  within(author: string): SecretStore {
    return new SecretStore(this.db, this.tenant, this.cipher, author);
  }

  async get(ref: SecretRef, userId: string): Promise<string | undefined> {
    const key = this.keyOf(ref, userId);
    const text = 'SELECT sealed FROM secrets WHERE tenant = $1 AND name = $2 AND user_id = $3';
    const [row] = await this.db.query<{ sealed: string }>({ name: 'find_secret', text }, [
      key.tenant,
      key.name,
      key.userId,
    ]);
    return row ? this.cipher.open(row.sealed, JSON.stringify(key)) : undefined;
  }

  async put(ref: SecretRef, userId: string, value: string): Promise<void> {
    const key = this.keyOf(ref, userId);
    const sealed = this.cipher.seal(value, JSON.stringify(key));
    await this.db.prisma.secret.upsert({
      where: { tenant_name_userId: key },
      create: { ...key, sealed },
      update: { sealed },
    });
  }

  /**
   * Names literal credentials so that saving one again changes nothing. A new name follows from the literal and the
   * secret key. One that is among `earlier` keeps its name, which may come from another key.
   */
  async namer(earlier: readonly SecretRef[]): Promise<(literal: string) => SecretRef> {
    const { tenant, cipher } = this;
    const names = earlier.filter(isLifted).map(({ secret }) => secret);
    const rows = await this.db.query<{ name: string; sealed: string }>(
      `SELECT name, sealed FROM secrets WHERE tenant = $1 AND name = ANY ($2) AND user_id = ''`,
      [tenant, names],
    );
    const known = new Map(
      rows.map(({ name, sealed }) => [cipher.open(sealed, JSON.stringify(this.keyOf({ secret: name }, ''))), name]),
    );
    return (literal) => ({
      secret:
        known.get(literal) ?? LITERAL_PREFIX + cipher.digest('inline-secret', `${tenant}/${literal}`).slice(0, 32),
    });
  }

  /** Stores a literal credential, and gives the reference that takes its place. */
  async adopt(literal: string): Promise<SecretRef> {
    const ref = (await this.namer([]))(literal);
    await this.put(ref, '', literal);
    return ref;
  }

  async delete(ref: SecretRef, userId: string): Promise<boolean> {
    return (await this.db.prisma.secret.deleteMany({ where: this.keyOf(ref, userId) })).count > 0;
  }

  async list(userId: string | undefined, { limit, cursor }: PageRequest): Promise<Page<SecretSummary>> {
    const rows = await this.db.prisma.secret.findMany({
      where: { tenant: this.tenant, userId: userId ?? '', name: { gt: cursor } },
      select: { name: true, updatedAt: true },
      orderBy: { name: 'asc' },
      take: limit + 1,
    });
    return toPage(
      rows,
      limit,
      (row) => row.name,
      (row) => ({ name: row.name, updatedAt: row.updatedAt.getTime() / 1000 }),
    );
  }

  private keyOf(ref: SecretRef, userId: string): SecretKey {
    if (ref.scope === 'user') return { tenant: this.tenant, name: ref.secret, userId };
    return { tenant: isLifted(ref) ? this.author : this.tenant, name: ref.secret, userId: '' };
  }
}

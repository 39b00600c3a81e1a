import { hash } from 'node:crypto';
import type { SecretRef, Secrets } from '#core';

/**
 * Something that any process may need days later, and that must stay out of the log. It is kept with the tenant's
 * secrets, under a name with dots, to which no definition can refer.
 */
export class SealedRecord<Value> {
  readonly #secrets: Secrets;
  readonly #ref: SecretRef;
  readonly #owner: string;

  constructor(secrets: Secrets, kind: string, owner: string, identity: unknown[] = []) {
    this.#secrets = secrets;
    this.#ref = { secret: recordName(kind, identity), scope: 'user' };
    this.#owner = owner;
  }

  async read(): Promise<Value | undefined> {
    const text = await this.#secrets.get(this.#ref, this.#owner);
    return text ? (JSON.parse(text) as Value) : undefined;
  }

  /** Writing nothing removes the record. */
  async write(value: Value | undefined): Promise<void> {
    if (value === undefined) await this.#secrets.delete(this.#ref, this.#owner);
    else await this.#secrets.put(this.#ref, this.#owner, JSON.stringify(value));
  }
}

export function recordName(kind: string, identity: unknown[] = []): string {
  return `mcp.${kind}.${digestOf(identity)}`;
}

export function digestOf(identity: unknown[]): string {
  return hash('sha256', JSON.stringify(identity)).slice(0, 32);
}

import { EventEmitter, once } from 'node:events';
import { KeelsonError } from '#core';
import type { McpConfig } from '#platform/config/mcp-config';

export interface Pooled {
  /** It takes no more requests, and is closed once those under way have ended. */
  readonly isSpent: boolean;
  close(): Promise<void>;
}

export interface Claim<Item> {
  key: string;
  tenantId: string;
  /** Absent where users share it. */
  userId?: string;
  isProcess: boolean;
  limits: McpConfig;
  signal: AbortSignal;
  open(): Promise<Item>;
}

interface Slot<Item> extends Pick<Claim<Item>, 'key' | 'tenantId' | 'userId' | 'isProcess'> {
  opening: Promise<Item>;
  item?: Item;
  users: number;
  idleTimer?: NodeJS.Timeout;
}

const WAIT_MS = 30_000;

/** Shares a connection among all who claim one key. When it is full, an idle one makes room, or the claim waits. */
export class ConnectionPool<Item extends Pooled> {
  /** Least recently used first. Spent ones count until they close. */
  readonly #slots = new Set<Slot<Item>>();
  readonly #current = new Map<string, Slot<Item>>();
  readonly #closing = new Set<Promise<void>>();
  readonly #events = new EventEmitter().setMaxListeners(0);

  async use<Result>(claim: Claim<Item>, work: (item: Item) => Promise<Result>): Promise<Result> {
    const slot = this.#take(claim) ?? (await this.#waitFor(claim));
    try {
      return await work(slot.item ?? (await this.#opened(slot, claim.signal)));
    } finally {
      if (--slot.users === 0) this.#rest(slot, claim.limits);
    }
  }

  /** Closes one user's own or, without a user, all of a tenant's. */
  drop(tenantId: string, userId?: string): void {
    for (const slot of this.#slots)
      if (slot.tenantId === tenantId && (userId === undefined || slot.userId === userId)) this.#remove(slot);
  }

  /** Also cuts the requests in flight. */
  async close(): Promise<void> {
    for (const slot of this.#slots) this.#remove(slot);
    await Promise.all(this.#closing);
  }

  #take(claim: Claim<Item>): Slot<Item> | undefined {
    let slot = this.#current.get(claim.key);
    if (!slot || slot.item?.isSpent) {
      if (slot?.users === 0) this.#remove(slot);
      if (!this.#makeRoom(claim)) return undefined;
      slot = this.#add(claim);
    }
    slot.users++;
    clearTimeout(slot.idleTimer);
    this.#slots.delete(slot);
    this.#slots.add(slot);
    return slot;
  }

  #add(claim: Claim<Item>): Slot<Item> {
    const { key, tenantId, userId, isProcess } = claim;
    const slot: Slot<Item> = { key, tenantId, userId, isProcess, opening: claim.open(), users: 0 };
    slot.opening.then(
      (item) => (slot.item = item),
      () => this.#remove(slot),
    );
    this.#current.set(key, slot);
    return slot;
  }

  #makeRoom({ tenantId, isProcess, limits }: Claim<Item>): boolean {
    const bounds: [number, (slot: Slot<Item>) => boolean][] = [
      [limits.max_connections_per_tenant, (slot) => slot.tenantId === tenantId],
      [limits.max_processes, (slot) => isProcess && slot.isProcess],
      [limits.max_connections, () => true],
    ];
    return bounds.every(([max, counts]) => {
      const counted = [...this.#slots].filter(counts);
      if (counted.length < max) return true;
      const idle = counted.find(({ users }) => users === 0);
      if (idle) this.#remove(idle);
      return idle !== undefined;
    });
  }

  async #waitFor(claim: Claim<Item>): Promise<Slot<Item>> {
    const signal = AbortSignal.any([claim.signal, AbortSignal.timeout(WAIT_MS)]);
    const { promise, resolve, reject } = Promise.withResolvers<Slot<Item>>();
    const leave = (): void => void this.#events.off('room', retry);
    const retry = (): void => {
      const slot = this.#take(claim);
      if (!slot) return;
      leave();
      resolve(slot);
    };
    signal.throwIfAborted();
    this.#events.on('room', retry);
    signal.addEventListener('abort', () => {
      leave();
      reject(new KeelsonError('unreachable', 'All connections to MCP servers are busy. The limits are in [mcp].'));
    });
    return promise;
  }

  /** One who gives up does not stop the opening, which others may wait for. */
  async #opened(slot: Slot<Item>, signal: AbortSignal): Promise<Item> {
    signal.throwIfAborted();
    const done = new AbortController();
    const aborted = once(signal, 'abort', { signal: done.signal }).then(() => Promise.reject(signal.reason as Error));
    return Promise.race([slot.opening, aborted]).finally(() => done.abort());
  }

  #rest(slot: Slot<Item>, { idle_seconds }: McpConfig): void {
    if (slot.item?.isSpent) this.#remove(slot);
    else if (this.#slots.has(slot)) slot.idleTimer = setTimeout(() => this.#remove(slot), idle_seconds * 1000).unref();
    this.#events.emit('room');
  }

  #remove(slot: Slot<Item>): void {
    if (!this.#slots.delete(slot)) return;
    if (this.#current.get(slot.key) === slot) this.#current.delete(slot.key);
    clearTimeout(slot.idleTimer);
    const closing = slot.opening
      .then((item) => item.close())
      .catch(() => {})
      .finally(() => this.#closing.delete(closing));
    this.#closing.add(closing);
  }
}

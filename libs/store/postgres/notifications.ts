import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { connectionOptions, Database } from '../database.ts';

/** NOTIFY takes under 8,000 bytes. */
const FRAGMENT_CHARS = 7900;
const RECONNECT_MS = 250;

/** LISTEN and NOTIFY for text of any length. What is sent while the connection is down is lost. */
export class Notifications {
  private readonly sender: Database;
  private listener: pg.Client | undefined;
  private isClosed = false;

  constructor(private readonly url: string) {
    this.sender = new Database(url, 1);
  }

  async listen(channels: readonly string[], receive: (text: string) => void): Promise<void> {
    const listener = (this.listener = new pg.Client(connectionOptions(this.url)));
    // One statement's notifications arrive together and in order.
    let pending = '';
    listener.on('notification', ({ payload = '' }) => {
      const [left, fragment] = payload.split(':');
      pending += fragment;
      if (left !== '0') return;
      const text = Buffer.from(pending, 'base64').toString();
      pending = '';
      receive(text);
    });
    listener.on('error', () => void listener.end());
    listener.once('end', () => void this.reconnect(channels, receive));
    await listener.connect();
    await listener.query(channels.map((channel) => `LISTEN ${pg.escapeIdentifier(channel)}`).join(';'));
  }

  async send(texts: ReadonlyMap<string, string>): Promise<void> {
    const channels: string[] = [];
    const payloads: string[] = [];
    for (const [channel, text] of texts) {
      const encoded = Buffer.from(text).toString('base64');
      const count = Math.ceil(encoded.length / FRAGMENT_CHARS);
      for (let i = 0; i < count; i++) {
        channels.push(channel);
        // The countdown also keeps Postgres from merging equal fragments.
        payloads.push(`${count - 1 - i}:${encoded.slice(i * FRAGMENT_CHARS, (i + 1) * FRAGMENT_CHARS)}`);
      }
    }
    const text =
      'SELECT count(pg_notify(channel, payload)) FROM unnest($1::text[], $2::text[]) AS sent (channel, payload)';
    await this.sender.query({ name: 'notify', text }, [channels, payloads]);
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.all([this.listener?.end(), this.sender.close()]);
  }

  private async reconnect(channels: readonly string[], receive: (text: string) => void): Promise<void> {
    await sleep(RECONNECT_MS, undefined, { ref: false });
    // A failed attempt ends its client, which leads here again.
    if (!this.isClosed) await this.listen(channels, receive).catch(() => this.listener?.end());
  }
}

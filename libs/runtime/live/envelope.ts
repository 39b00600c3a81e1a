import { type SessionEvent, toWire } from '#core';

/** An event on its way to followers. However many there are, it is serialised once. */
export class Envelope {
  private text: string | undefined;

  constructor(readonly event: SessionEvent) {}

  get json(): string {
    return (this.text ??= JSON.stringify(toWire(this.event)));
  }
}

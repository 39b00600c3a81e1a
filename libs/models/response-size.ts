import { KeelsonError } from '#core';

/** Room for a few hundred thousand tokens, at one event each. */
const MAX_MEGABYTES = 128;
/** An event or a buffered answer is parsed in one go, on the event loop. */
const MAX_PIECE_MEGABYTES = 16;

/** Bounds what a provider, which may be a tenant's own server, can make this process hold. */
export class ResponseSize {
  #total = 0;
  #piece = 0;

  add(length: number): void {
    this.#total += length;
    this.#piece += length;
    if (this.#total > MAX_MEGABYTES * 2 ** 20) throw tooLarge(MAX_MEGABYTES, 'answer');
    if (this.#piece > MAX_PIECE_MEGABYTES * 2 ** 20) throw tooLarge(MAX_PIECE_MEGABYTES, 'piece');
  }

  endPiece(): void {
    this.#piece = 0;
  }
}

function tooLarge(megabytes: number, unit: string): KeelsonError {
  return new KeelsonError('model_error', `sent more than ${megabytes} MB in one ${unit}`);
}

import type { JsonObject } from '#core';

/** An error as the native API shows it, which each protocol puts in its own shape. */
export interface Refusal {
  error: string;
  code: string;
  details?: JsonObject;
}

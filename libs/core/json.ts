import { z } from 'zod';

export type Json = null | boolean | number | string | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}

/** Input reaches a schema already parsed from JSON, so walking it again would only copy it. */
export const Json = z.unknown() as z.ZodType<Json, Json>;
export const JsonObject = z.record(z.string(), Json);

export * from './json-values.ts';

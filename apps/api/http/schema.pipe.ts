import type { ArgumentMetadata, PipeTransform } from '@nestjs/common';
import { faultAt, hasCode, parseWith } from '#core';
import type { z } from 'zod';
import { readJson } from './json-text.ts';

/** Checks each parameter that has a `schema`. A body arrives as bytes, and is JSON if it has a schema. */
export class SchemaPipe implements PipeTransform {
  constructor(private readonly maxDepth: number) {}

  transform(value: unknown, { type, schema, data: name }: ArgumentMetadata): unknown {
    if (!schema) return value;
    try {
      if (type === 'body') return this.readBody(schema as z.ZodType, value as Buffer | undefined);
      return parseWith(schema as z.ZodType, value);
    } catch (error) {
      throw name && hasCode(error, 'invalid_request') ? faultAt(error.code, [name], error.message) : error;
    }
  }

  private readBody(schema: z.ZodType, body: Buffer | undefined): unknown {
    if (!body?.length) return parseWith(schema, {});
    return readJson(schema, body, this.maxDepth);
  }
}

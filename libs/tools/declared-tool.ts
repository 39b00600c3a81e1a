import { type ClientEntry, type HttpEntry, type JsonObject, KeelsonError, type Tool } from '#core';
import { compileSchema } from '#platform/json-schema';
import { atField } from './entry-fault.ts';

/** An agent in use is compiled each second, and a schema that is the same object is not looked at again. */
const schemas = new WeakMap<HttpEntry | ClientEntry, JsonObject>();

/** The part that is the same for every tool whose entry gives its name and JSON Schema. */
export function declaredTool(entry: HttpEntry | ClientEntry): Omit<Tool, 'execute'> {
  const { name, description } = entry;
  const inputSchema = schemas.get(entry) ?? { type: 'object', ...entry.inputSchema };
  schemas.set(entry, inputSchema);
  const check = atField('inputSchema', () => {
    if (inputSchema.type === 'object') return compileSchema(inputSchema);
    throw new KeelsonError('invalid_schema', 'Arguments are an object, so "type" must be "object".');
  });
  return { name, description, inputSchema, check };
}

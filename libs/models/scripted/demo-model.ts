import { isJsonObject, type Json, type Model, type ModelRequest, renderJson, textOf } from '#core';
import { parseJson } from '../json-text.ts';
import { perform, type ScriptedTurn } from './scripted-model.ts';

const NOTICE =
  "I am Keelson's scripted demo, not a real model. Set a provider's key, such as OPENAI_API_KEY, for real answers.";
const WORD_DELAY_MS = 5;
const QUOTED_LENGTH = 120;
const SEARCHED_LENGTH = 2000;

/** Stands in when no provider has a key, so that streaming, tool calls and workflows can still be seen. */
export const demoModel: Model = {
  stream: (request) => perform({ ...turnFor(request), delayMs: WORD_DELAY_MS }, request),
};

function turnFor({ messages, tools, outputSchema }: ModelRequest): ScriptedTurn {
  const last = messages.at(-1)?.parts ?? [];
  const results = last.flatMap((part) => ('functionResponse' in part ? [part.functionResponse] : []));
  const said = textOf(last).slice(0, SEARCHED_LENGTH);
  const has = (name: string): boolean => results.length === 0 && tools.some((tool) => tool.name === name);

  // "Call NAME with {…}" lets a developer try a tool of their own.
  const [, wanted, json] = /\bcall +([\w-]+)(?:[^{]*(\{.*))?/is.exec(said) ?? [];
  const named = tools.find(({ name }) => name === wanted);
  if (named && has(named.name)) {
    const args = json ? parseJson(json.slice(0, json.lastIndexOf('}') + 1)) : sampleOf(named.inputSchema);
    if (args === undefined) return { text: `Those arguments are not JSON, such as {"name": "value"}. ${NOTICE}` };
    return { calls: [{ name: named.name, args: isJsonObject(args) ? args : {} }] };
  }
  if (json && results.length === 0 && tools.length > 0 && !outputSchema)
    return { text: `I have no tool "${wanted}", only ${tools.map(({ name }) => name).join(', ')}. ${NOTICE}` };
  const expression = arithmeticIn(said);
  if (expression && has('calculator')) return { calls: [{ name: 'calculator', args: { expression } }] };
  if (has('exit_loop')) return { text: `That will do. ${NOTICE}`, calls: [{ name: 'exit_loop' }] };
  if (/\becho\b/i.test(said) && has('echo')) return { calls: [{ name: 'echo', args: { message: said } }] };
  if (outputSchema) return { text: JSON.stringify(sampleOf(outputSchema)) };
  const report = results.map(({ name, response }) => `The ${name} tool returned ${clip(renderJson(response))}.`);
  return { text: `${report.join(' ') || `I was told: "${clip(said)}"`} ${NOTICE}` };
}

function arithmeticIn(text: string): string | undefined {
  const runs = text.replaceAll('×', '*').match(/-?[\d(][\d\s.()+*/^%-]*/g) ?? [];
  return runs.map((run) => run.replace(/[^\d)]+$/, '')).find((run) => /[\d)] *[-+*/^%] *[-\d(]/.test(run));
}

function clip(text: string): string {
  return text.length > QUOTED_LENGTH ? `${text.slice(0, QUOTED_LENGTH).toWellFormed()}…` : text;
}

/** Meets the types and choices of a plain schema, though not every constraint. */
function sampleOf(schema: Json | undefined): Json {
  if (!isJsonObject(schema)) return null;
  const { properties, anyOf = schema.oneOf } = schema;
  if (schema.const !== undefined) return schema.const;
  if (Array.isArray(schema.enum)) return schema.enum[0] ?? null;
  if (Array.isArray(anyOf)) return sampleOf(anyOf[0]);
  switch (Array.isArray(schema.type) ? schema.type[0] : schema.type) {
    case 'string':
      return 'scripted demo, not a real model';
    case 'number':
    case 'integer':
      return schema.maximum ?? schema.minimum ?? 1;
    case 'boolean':
      return true;
    case 'array':
      return [sampleOf(schema.items)];
    case 'null':
      return null;
    default:
      return Object.fromEntries(
        Object.entries(isJsonObject(properties) ? properties : {}).map(([name, member]) => [name, sampleOf(member)]),
      );
  }
}

import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { parseDocument } from 'yaml';
import { offsetOf } from '#client/yaml-source';
import { parseSkillMd } from '#context/skills/skill-md';
import { KeelsonError } from '#core';
import { renderTemplate } from '#engine/template';
import { ToolCalls } from '#models/chat/tool-calls';
import { compileExpression } from '#platform/expression';
import { compileSchema } from '#platform/json-schema';
import { parseLogLevels } from '#platform/log-levels';
import { filePart } from '#protocols/data-url';
import { firstTick } from '#sdk/automation/cron';
import { calculator } from '#tools/builtin/calculator';
import { parseExactJson } from '#tools/exact-json';
import readDocument from '#tools/openapi/document-reader';
import { parseDatabaseUrl } from '#tools/sql/database-url';
import { cases, spoiled, textOf } from './values.ts';

const SCHEMA = {
  type: 'object',
  required: ['a'],
  properties: { a: { type: 'string', pattern: '^a', format: 'date' }, b: { allOf: [{ $ref: '#/$defs/b' }] } },
  $defs: { b: { type: 'array', items: { enum: [1] }, minItems: 1 } },
};
const PET = { $ref: '#/components/schemas/Pet' };
const PARAMETERS = [
  { name: 'id', in: 'path', required: true, schema: { type: 'integer', minimum: 0, exclusiveMinimum: true } },
  { name: 'q', in: 'query', style: 'form', explode: false, type: 'array', items: { type: 'string' } },
];
const OPENAPI = {
  openapi: '3.0.3',
  servers: [{ url: 'http://{host}/v1', variables: { host: { default: 'localhost' } } }],
  paths: {
    '/pets/{id}': {
      parameters: PARAMETERS,
      put: {
        operationId: 'putPet',
        requestBody: { content: { 'multipart/form-data': { schema: PET, encoding: { a: { style: 'form' } } } } },
        responses: { 200: { content: { 'application/json': {} } } },
      },
    },
  },
  components: {
    schemas: { Pet: { nullable: true, required: ['a'], properties: { a: PET }, oneOf: [{ pattern: 'a', enum: [1] }] } },
    securitySchemes: { key: { type: 'apiKey', in: 'header', name: 'key' } },
  },
};
const SWAGGER = {
  swagger: '2.0',
  host: 'localhost',
  basePath: '/v1',
  schemes: ['http'],
  consumes: ['application/json'],
  paths: { '/pets/{id}': { post: { parameters: [...PARAMETERS, { name: 'a', in: 'formData', type: 'file' }] } } },
};
const CRON_FIELD = fc.constantFrom(
  '*',
  '*',
  '0',
  '1',
  '31',
  '*/0',
  '*/7',
  '5-1',
  'L',
  '1L',
  '1#5',
  'H',
  'H(9-1)',
  '?',
  '1,,2',
  'MON',
);
const asBytes = (value: unknown) => Buffer.from(JSON.stringify(value ?? null));
const after = (start: string, text: fc.Arbitrary<string>, end = '') => text.map((rest) => start + rest + end);

test.each<[string, fc.Arbitrary<any>, (input: any) => unknown]>([
  ['templates', textOf('{{', '}}', 'a', '.', '?', '0', '{{a.b}}'), (text) => renderTemplate(text, { a: [null] })],
  [
    'cron lines',
    fc.array(CRON_FIELD, { minLength: 5, maxLength: 6 }),
    (fields) => firstTick({ name: 'a', cron: fields.join(' '), timezone: 'UTC' }, 1_800_000_000, 60),
  ],
  [
    'skills',
    after(
      '---\nname: a\ndescription: b',
      textOf('\n', '\r\n', 'metadata:', 'allowed-tools:', ': ', '- ', '[', '"', '&a', '*a', '#', '|', '!!'),
      '\n---\n',
    ),
    (text) => parseSkillMd(text, 'a'),
  ],
  ['data URLs', after('data:', textOf('a/b', ';', ';base64,', 'aGk=', '%', ',')), (url) => filePart(url, [])],
  [
    'database URLs',
    after('postgres://a', textOf(':', '@', '@h', '/', '%', '%ff', '?', 'sslmode=', '[', '99999')),
    parseDatabaseUrl,
  ],
  [
    'expressions',
    textOf('state', '.a', '[0]', '(', ')', '1', '==', '&&', '/', '"', 'true', '.size()', '?', ':', 'has('),
    (text) => compileExpression(text, 'bool')({ a: [1] }),
  ],
  [
    'sums',
    textOf('1', '.', 'e', '(', ')', '-', '^', '/', '!', ',', 'max', 'pi'),
    (expression) => calculator.execute({ expression }, {} as any),
  ],
  [
    'JSON Schemas',
    spoiled(SCHEMA).filter((schema) => schema?.constructor === Object),
    (schema) => compileSchema(schema)({ a: 'a', b: [2] }),
  ],
  [
    'API documents',
    fc.oneof(spoiled(OPENAPI), spoiled(SWAGGER)),
    (document) => readDocument({ bytes: asBytes(document), url: undefined, fetched: new Map() }),
  ],
])('generated %s are read, or refused with a code', async (_what, inputs, read) => {
  const property = fc.asyncProperty(inputs, async (input) => {
    try {
      await read(input);
    } catch (error) {
      if (!(error instanceof KeelsonError)) throw error;
    }
  });
  await fc.assert(property, cases(60));
});

test('a value in the state is inserted as it is, whatever it looks like', async () => {
  const property = fc.property(
    textOf('{{', '}}', 'a', '{{a}}', '$&', '$1'),
    (a) => renderTemplate('<{{a}}>', { a }) === `<${a}>`,
  );
  await fc.assert(property, cases(60));
});

test('JSON keeps long integers exact, and all else as it is', async () => {
  const around = fc.tuple(
    textOf('"', '\\', '1'.repeat(17), ',', '-'),
    fc.double({ noNaN: true, min: -1e15, max: 1e15 }),
  );
  const property = fc.property(around, fc.bigInt({ min: 2n ** 53n, max: 2n ** 64n }), (others, id) => {
    const json = JSON.stringify(others);
    expect(parseExactJson(`[${json},-${id},${json}]`)).toEqual([JSON.parse(json), `-${id}`, JSON.parse(json)]);
  });
  await fc.assert(property, cases(60));
});

test("a model's calls arrive whole, wherever their arguments are cut, and with or without indexes", async () => {
  const made = fc.record({
    args: fc.record({ a: textOf('{', '}', '"', '\\') }, { noNullPrototype: true }),
    size: fc.integer({ min: 1, max: 9 }),
  });
  const property = fc.property(fc.array(made, { maxLength: 3 }), fc.boolean(), (wanted, hasIndexes) => {
    const calls = new ToolCalls(() => {});
    for (const [i, { args, size }] of wanted.entries()) {
      const index = hasIndexes ? i : undefined;
      calls.add({ index, id: `c${i}`, function: { name: 'look' } });
      for (const piece of JSON.stringify(args).match(new RegExp(`.{1,${size}}`, 'g'))!)
        calls.add({ index, function: { arguments: piece } });
    }
    expect(calls.parts(false)).toEqual(
      wanted.map(({ args }, i) => ({ functionCall: { id: `c${i}`, name: 'look', args } })),
    );
  });
  await fc.assert(property, cases(60));
});

test('log levels are known ones, or none', async () => {
  const property = fc.property(textOf('warn', 'http', '=', ',', 'http=warn'), (text) =>
    Object.entries(parseLogLevels(text) ?? {}).every(([module, level]) =>
      /^(http|rest)=warn$/.test(`${module}=${level}`),
    ),
  );
  await fc.assert(property, cases(60));
});

test('any path has a place within any YAML', async () => {
  const yaml = textOf('a: ', '\n', '  ', '- ', '[', ']', '{', '&x ', '*x', '<<: ', '? ', '1');
  const property = fc.property(yaml, fc.array(fc.constantFrom<any>('a', 0, 1, '<<')), (text, path) => {
    const offset = offsetOf(parseDocument(text, { merge: true, logLevel: 'silent' }), path);
    return offset >= 0 && offset <= text.length;
  });
  await fc.assert(property, cases(60));
});

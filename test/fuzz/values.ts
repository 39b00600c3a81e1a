import * as fc from 'fast-check';

/** For a longer search, set FUZZ_SEED, and FUZZ_SCALE to multiply the number of cases. */
export function cases(count: number) {
  return { seed: Number(process.env.FUZZ_SEED ?? 7), numRuns: count * Number(process.env.FUZZ_SCALE ?? 1) };
}

const ODD = [
  null,
  true,
  -1,
  0,
  0.5,
  2 ** 31,
  2 ** 53,
  '',
  '\0',
  '\ud800',
  'constructor',
  '../x',
  "'",
  '%',
  '{{',
  'x'.repeat(5000),
  [],
  {},
  [[]],
  { '\0': '\ud800' },
];

/** Values that mostly meet a schema, so that they get past validation, with odd ones mixed in at any depth. */
export function valuesFor(schema: any, schemas: object, known: string[], depth = 0): fc.Arbitrary<any> {
  const odd = fc.constantFrom<any>(...ODD);
  const within = (part: unknown) => valuesFor(part, schemas, known, depth + 1);
  const fitting = (): fc.Arbitrary<any> => {
    if (schema.$ref) return within(schemas[schema.$ref.split('/').at(-1)]);
    if (schema.anyOf ?? schema.oneOf) return fc.oneof(...(schema.anyOf ?? schema.oneOf).map(within));
    if (schema.enum) return fc.constantFrom(...schema.enum);
    if (schema.items) return fc.array(within(schema.items), { minLength: 1, maxLength: 2 });
    if (schema.properties) {
      const fields = Object.entries(schema.properties).map(([name, part]) => [
        name,
        schema.required?.includes(name)
          ? within(part)
          : fc.oneof({ weight: 3, arbitrary: fc.constant(undefined) }, within(part)),
      ]);
      return fc.record(Object.fromEntries(fields));
    }
    if (schema.type === 'object')
      return fc.dictionary(fc.constantFrom('a', 'user:a', 'type', 'constructor'), odd, { maxKeys: 2 });
    if (schema.type === 'string') return fc.constantFrom(...known);
    return schema.type === 'boolean' ? fc.boolean() : fc.constantFrom(1, 2, schema.maximum ?? 2 ** 53 - 1);
  };
  return depth > 6 ? odd : fc.oneof({ weight: 7, arbitrary: fitting() }, odd);
}

/** A valid value with one part of it left out, repeated, or replaced by an odd value or by another part. */
export function spoiled(valid: unknown): fc.Arbitrary<any> {
  const places = placesIn(valid);
  const other = fc.constantFrom(...places).map((place) => place.reduce((part: any, key) => part[key], valid));
  const odd = { weight: 4, arbitrary: fc.constantFrom<any>(...ODD) };
  return fc.tuple(fc.constantFrom(...places), fc.oneof(odd, other, fc.constant(undefined))).map(([place, value]) => {
    const replace = (part: any, [key, ...rest]: string[]): unknown => {
      if (key === undefined) return value;
      const changed = { ...part, [key]: replace(part[key], rest) };
      return Array.isArray(part) ? Object.values(changed).filter((item) => item !== undefined) : changed;
    };
    return replace(valid, place);
  });
}

function placesIn(value: unknown): string[][] {
  const parts = Object.entries(typeof value === 'object' ? (value ?? {}) : {});
  return [[], ...parts.flatMap(([key, part]) => placesIn(part).map((place) => [key, ...place]))];
}

/** Text made of the pieces of a syntax, which finds more than random characters do. */
export function textOf(...pieces: string[]): fc.Arbitrary<string> {
  const piece = fc.constantFrom(...pieces, ' ', '\0', '\ud800', 'é', '__proto__', 'constructor');
  return fc.array(piece, { maxLength: 12, size: 'max' }).map((chosen) => chosen.join(''));
}

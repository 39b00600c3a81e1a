import type { ReactNode } from 'react';
import { isApiError } from '#client/index';
import { Checkbox, Field, Input, Select, Textarea } from './fields.tsx';
import { textIn } from './form.tsx';
import './form-fields.css';

/** The name of a new agent, secret, schedule, webhook or tenant. */
export function NameField({ example }: { example: string }): ReactNode {
  return (
    <Field label="Name" hint={'Up to 64 letters, digits, "_" and "-".'}>
      <Input name="name" required pattern="\w[\w\-]*" maxLength={64} placeholder={example} />
    </Field>
  );
}

/** A `PUT` replaces what has its name, which a form for something new must not do. */
export async function assertFree(name: string, reading: Promise<unknown>): Promise<void> {
  if (await unlessMissing(reading)) throw new Error(`The name "${name}" is taken. Choose another.`);
}

export function unlessMissing<Value>(reading: Promise<Value>): Promise<Value | null> {
  return reading.catch((error: unknown) => {
    if (isApiError(error, 'not_found')) return null;
    throw error;
  });
}

export type NumberSpecs<Key extends string> = Record<Key, { label: string; hint?: string; min: number; step?: 'any' }>;

interface NumberFieldsProps<Key extends string> {
  specs: NumberSpecs<Key>;
  values?: Partial<Record<Key, number>>;
  /** What an empty field means. */
  unset: string;
}

export function NumberFields<Key extends string>({ specs, values, unset }: NumberFieldsProps<Key>): ReactNode {
  return (
    <div className="pairs">
      {(Object.keys(specs) as Key[]).map((name) => {
        const { label, hint, ...bounds } = specs[name];
        return (
          <Field key={name} label={label} hint={hint}>
            <Input type="number" name={name} {...bounds} defaultValue={values?.[name]} placeholder={unset} />
          </Field>
        );
      })}
    </div>
  );
}

/** An empty field gives `empty`. */
export function numbersIn<Key extends string, Empty extends null | undefined>(
  fields: FormData,
  specs: NumberSpecs<Key>,
  empty: Empty,
): Record<Key, number | Empty> {
  const entries = Object.keys(specs).map((name) => [name, textIn(fields, name) ? Number(textIn(fields, name)) : empty]);
  return Object.fromEntries(entries) as Record<Key, number | Empty>;
}

interface ListFieldProps {
  name: string;
  label: string;
  hint: string;
  example?: string;
  values?: string[];
}

export function ListField({ name, label, hint, example, values = [] }: ListFieldProps): ReactNode {
  return (
    <Field label={label} hint={hint}>
      <Textarea
        name={name}
        className="mono"
        rows={1}
        spellCheck={false}
        placeholder={example}
        defaultValue={values.join('\n')}
      />
    </Field>
  );
}

export function listIn(fields: FormData, name: string): string[] {
  return textIn(fields, name)
    .split(/[\s,]+/)
    .filter(Boolean);
}

interface ChoicesProps {
  name: string;
  label: string;
  /** Each value, and what it means. */
  choices: [value: string, meaning: string][];
  chosen: string[];
}

export function Choices({ name, label, choices, chosen }: ChoicesProps): ReactNode {
  return (
    <fieldset className="choices">
      <legend>{label}</legend>
      {choices.map(([value, meaning]) => (
        <Checkbox
          key={value}
          name={name}
          value={value}
          defaultChecked={chosen.includes(value)}
          label={
            <span>
              <code>{value}</code> <span className="muted">{meaning}</span>
            </span>
          }
        />
      ))}
    </fieldset>
  );
}

export function chosenIn<Value extends string>(fields: FormData, name: string): Value[] {
  if (!fields.has(name)) throw new Error(`Choose at least one of the ${name}.`);
  return fields.getAll(name) as Value[];
}

/** How long a rotated credential lasts beside its successor. The one in use needs some time, or its successor is never seen. */
export function GraceField({ label, mayBeNone = true }: { label: string; mayBeNone?: boolean }): ReactNode {
  return (
    <Field label={label} hint="Time to put the new one in place.">
      <Select name="grace" defaultValue={86_400}>
        {mayBeNone && <option value={0}>No time at all</option>}
        <option value={3600}>1 hour</option>
        <option value={86_400}>1 day</option>
        <option value={604_800}>7 days</option>
      </Select>
    </Field>
  );
}

export function graceIn(fields: FormData): { graceSeconds: number } {
  return { graceSeconds: Number(textIn(fields, 'grace')) };
}

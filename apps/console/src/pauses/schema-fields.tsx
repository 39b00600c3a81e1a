import type { ReactNode } from 'react';
import type { Json, JsonObject } from '#core';
import { isJsonObject, renderJson } from '#core/json-values';
import { Checkbox, Field, Input, Select, Textarea } from '../design/fields.tsx';

interface Slot {
  name: string;
  schema: JsonObject;
  isRequired: boolean;
}

/** An object has a field for each of its properties, and any other value is one field. */
function slotsOf({ properties, required }: JsonObject): Slot[] | undefined {
  if (!isJsonObject(properties)) return undefined;
  return Object.entries(properties).map(([name, schema]) => ({
    name,
    schema: isJsonObject(schema) ? schema : {},
    isRequired: Array.isArray(required) && required.includes(name),
  }));
}

function wholeOf(schema: JsonObject): Slot {
  return { name: 'Answer', schema, isRequired: true };
}

function choicesOf(schema: Json | undefined): { value: Json; label: string }[] | undefined {
  if (!isJsonObject(schema)) return undefined;
  if (Array.isArray(schema.enum)) return schema.enum.map((value) => ({ value, label: renderJson(value) }));
  const options = schema.oneOf ?? schema.anyOf;
  if (
    !Array.isArray(options) ||
    !options.every((option): option is JsonObject => isJsonObject(option) && 'const' in option)
  )
    return undefined;
  return options.map((option) => ({ value: option.const!, label: renderJson(option.title ?? option.const!) }));
}

function stringOf(value: Json | undefined): string | undefined {
  return typeof value === 'string' || typeof value === 'number' ? String(value) : undefined;
}

/** The inputs for a value of a JSON Schema. What has no input of its own is written as JSON. The server has the last word. */
export function SchemaFields({ schema }: { schema: JsonObject }): ReactNode {
  return (slotsOf(schema) ?? [wholeOf(schema)]).map((slot) => <SlotField key={slot.name} {...slot} />);
}

function SlotField({ name, schema, isRequired }: Slot): ReactNode {
  const title = stringOf(schema.title) ?? name;
  const initial = schema.default;
  if (schema.type === 'boolean')
    return <Checkbox name={name} label={stringOf(schema.description) ?? title} defaultChecked={initial === true} />;
  const several = choicesOf(schema.items);
  return (
    <Field label={isRequired ? title : `${title} (optional)`} hint={stringOf(schema.description)}>
      {several ? (
        <div className="row wrap" role="group" aria-label={title}>
          {several.map(({ value, label }, index) => (
            <Checkbox
              key={index}
              name={name}
              value={JSON.stringify(value)}
              label={label}
              defaultChecked={Array.isArray(initial) && initial.includes(value)}
            />
          ))}
        </div>
      ) : (
        <SlotInput name={name} schema={schema} isRequired={isRequired} />
      )}
    </Field>
  );
}

const INPUT_TYPES: Record<string, string> = { date: 'date', email: 'email', uri: 'url' };

function SlotInput({ name, schema, isRequired }: Slot): ReactNode {
  const common = { name, required: isRequired };
  const asJson = JSON.stringify(schema.default) as string | undefined;
  const choices = choicesOf(schema);
  if (choices) {
    return (
      <Select {...common} defaultValue={asJson}>
        <option value="">Choose…</option>
        {choices.map(({ value, label }, index) => (
          <option key={index} value={JSON.stringify(value)}>
            {label}
          </option>
        ))}
      </Select>
    );
  }
  const defaultValue = stringOf(schema.default);
  if (schema.type === 'string')
    return <Input {...common} type={INPUT_TYPES[stringOf(schema.format) ?? '']} defaultValue={defaultValue} />;
  if (!isNumeric(schema)) return <Textarea {...common} className="mono" placeholder="JSON" defaultValue={asJson} />;
  const step = schema.type === 'integer' ? 1 : 'any';
  return (
    <Input
      {...common}
      type="number"
      step={step}
      min={stringOf(schema.minimum)}
      max={stringOf(schema.maximum)}
      defaultValue={defaultValue}
    />
  );
}

function isNumeric({ type }: JsonObject): boolean {
  return type === 'number' || type === 'integer';
}

/** What was entered in `<SchemaFields>`. */
export function valueIn(fields: FormData, schema: JsonObject): Json | undefined {
  const slots = slotsOf(schema);
  if (!slots) return slotValue(fields, wholeOf(schema));
  const entries = slots.map((slot) => [slot.name, slotValue(fields, slot)] as const);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined)) as JsonObject;
}

function slotValue(fields: FormData, { name, schema, isRequired }: Slot): Json | undefined {
  const texts = fields.getAll(name) as string[];
  if (schema.type === 'boolean') return texts.length > 0;
  if (choicesOf(schema.items))
    return texts.length > 0 || isRequired ? texts.map((text) => parseJson(text, name)) : undefined;
  const [text] = texts;
  if (!text) return undefined;
  if (choicesOf(schema)) return parseJson(text, name);
  if (schema.type === 'string') return text;
  return isNumeric(schema) ? Number(text) : parseJson(text, name);
}

export function parseJson(text: string, field: string): Json {
  try {
    return JSON.parse(text) as Json;
  } catch (error) {
    throw new Error(`${field}: This is not JSON. ${(error as Error).message}`, { cause: error });
  }
}

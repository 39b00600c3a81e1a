import { isJsonObject, type Json, type JsonObject, KeelsonError, renderJson, valueAt } from '#core';

const PLACEHOLDER = /\{\{ ?([\p{L}\p{N}_][\p{L}\p{N}_:.-]{0,255})(\?)? ?\}\}/gu;
const ONLY_PLACEHOLDER = new RegExp(`^${PLACEHOLDER.source}$`, 'u');
const MAX_INSERTED_CHARS = 16 * 1024 * 1024;
const MAX_PLACEHOLDERS = 100_000;

/** Fills `{{key.path}}` from state, in one pass: braces in a value stay text. */
export function renderTemplate(template: string, state: JsonObject): string {
  return new Rendering(state).text(template);
}

/** Fills each string in a value. One that is only a placeholder becomes the value itself, or is left out if that is absent. */
export function renderValue(template: Json, state: JsonObject): Json | undefined {
  return new Rendering(state).value(template);
}

class Rendering {
  private inserted = 0;
  private placeholders = 0;

  constructor(private readonly state: JsonObject) {}

  text(template: string): string {
    return template.replace(
      PLACEHOLDER,
      (_match, path: string, isOptional: string | undefined) => this.read(path, isOptional).text,
    );
  }

  value(template: Json): Json | undefined {
    if (Array.isArray(template)) return template.map((item) => this.value(item)).filter((item) => item !== undefined);
    if (isJsonObject(template)) {
      const entries = Object.entries(template).map(([key, item]) => [key, this.value(item)] as const);
      return Object.fromEntries(entries.filter(([, item]) => item !== undefined)) as JsonObject;
    }
    if (typeof template !== 'string') return template;
    const [, path, isOptional] = ONLY_PLACEHOLDER.exec(template) ?? [];
    return path === undefined ? this.text(template) : this.read(path, isOptional).value;
  }

  private read(path: string, isOptional: string | undefined): { value: Json | undefined; text: string } {
    if (++this.placeholders > MAX_PLACEHOLDERS)
      throw new KeelsonError('template_too_large', `A template may have ${MAX_PLACEHOLDERS} placeholders.`);
    const value = Object.hasOwn(this.state, path) ? this.state[path] : valueAt(this.state, path.split('.'));
    if (value === undefined && !isOptional) {
      throw new KeelsonError(
        'missing_state',
        `A template uses {{${path}}}, which is not in the state. Set it, or write {{${path}?}} to allow its absence.`,
      );
    }
    const text = value === undefined ? '' : renderJson(value);
    this.inserted += text.length;
    if (this.inserted > MAX_INSERTED_CHARS) {
      throw new KeelsonError(
        'template_too_large',
        `A template takes over ${MAX_INSERTED_CHARS} characters from the state.`,
      );
    }
    return { value, text };
  }
}

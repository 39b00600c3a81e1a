import { parse, TomlError } from 'smol-toml';
import { KeelsonError, messageOf } from '#core/errors';
import { formatPath, type Path } from '#core/validation';
import { pastedProblem, readTypedFile } from '../typed-file.ts';

export type Table = Record<string, unknown>;
export type Environment = Readonly<Record<string, string | undefined>>;

export function isTable(value: unknown): value is Table {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof Date);
}

/** The file's settings, with `${VAR}` in its strings replaced. `$${` stands for a literal `${`. */
export function readConfigFile(file: string, env: Environment, only?: readonly string[]): Table {
  const expand = (value: unknown, path: Path): unknown => {
    if (Array.isArray(value)) return value.map((item, index) => expand(item, [...path, index]));
    if (isTable(value)) {
      return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, expand(item, [...path, key])]));
    }
    if (typeof value !== 'string') return value;
    return value.replaceAll(/\$\$\{|\$\{(?:([A-Za-z_]\w*)\})?/g, (match, name: string | undefined) => {
      if (match === '$${') return '${';
      const text = name === undefined ? undefined : env[name];
      if (text !== undefined) return text;
      const problem = name
        ? `The variable ${name} is not set. Set it, or remove this setting.`
        : 'Write a variable as ${NAME}, and a literal "${" as "$${".';
      throw new KeelsonError('invalid_config', `${file}: ${formatPath(path)}: ${problem}`);
    });
  };
  const entries = Object.entries(parseFile(file)).filter(([key]) => only?.includes(key) ?? true);
  return expand(Object.fromEntries(entries), []) as Table;
}

function parseFile(file: string): Table {
  let text = '';
  try {
    text = readTypedFile(file);
    return parse(text);
  } catch (error) {
    // A TomlError goes on to quote the lines around the fault, which may hold a key. So it is not passed on as a cause.
    const problem = messageOf(error).split('\n')[0];
    throw new KeelsonError(
      'invalid_config',
      error instanceof TomlError
        ? `${file}, line ${error.line}, column ${error.column}: ${pastedProblem(text, error.line) ?? problem}`
        : `Cannot read ${file} as UTF-8 text: ${problem}`,
    );
  }
}

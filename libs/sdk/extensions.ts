import { type AgentDefinition, type CodeAgent, isJsonObject, KeelsonError, messageOf, type Mutator } from '#core';
import { registerHooks } from 'node:module';
import { pathToFileURL } from 'node:url';
import type { OperatorCode } from './compiler/position.ts';
import { type Agent, asAgent, Parts } from './library/parts.ts';
import type { ModelExtension } from './models/assembly.ts';
import type { TracingExtension } from './observability/tracing-setup.ts';
import type { ToolExtension } from './tools/assembly.ts';

/** The default export of a module in `extensions`. */
export interface Extension extends ToolExtension, ModelExtension, TracingExtension {
  /** From the builders, or definitions with a `name`. A tenant runs one by its `agents` grant. */
  agents?: (Agent | AgentDefinition)[];
  /** For definitions of the type "code". */
  functions?: Record<string, CodeAgent>;
  mutators?: Mutator[];
}

const FIELDS = ['tools', 'agents', 'functions', 'mutators', 'providers', 'fetch', 'spanProcessors'];
const OUR_PACKAGES = /^(keelson|zod|@opentelemetry\/(api|sdk-trace))(\/|$)/;

/** The modules' extensions, those `given` in code, and a last one with the tools and models that came with their agents. */
export async function loadExtensions(paths: readonly string[], ...given: Extension[]): Promise<Extension[]> {
  const extensions = [...(await loadModules(paths)), ...given];
  const { tools, providers } = partsOf(extensions);
  const offered = new Set(extensions.flatMap((extension) => extension.tools ?? []));
  const own = [...tools.values()].filter((tool) => !offered.has(tool));
  return [
    ...extensions,
    { tools: own.map((tool) => ({ ...tool, isPrivate: true })), providers: Object.fromEntries(providers) },
  ];
}

async function loadModules(paths: readonly string[]): Promise<Extension[]> {
  if (paths.length === 0) return [];
  // An extension needs no node_modules of its own, and gets the very classes and schemas that this process uses.
  const hooks = registerHooks({
    resolve: (specifier, context, next) => {
      const isFromExtension = OUR_PACKAGES.test(specifier) && !context.parentURL?.includes('/node_modules/');
      const resolved = next(specifier, isFromExtension ? { ...context, parentURL: import.meta.url } : context);
      // `npm init` writes "type": "commonjs", under which Node refuses `import` in a .ts file.
      return resolved.url.endsWith('.ts') ? { ...resolved, format: 'module-typescript' } : resolved;
    },
  });
  try {
    const extensions: Extension[] = [];
    for (const path of paths) extensions.push(await loadExtension(path));
    return extensions;
  } finally {
    hooks.deregister();
  }
}

export function operatorCodeOf(extensions: readonly Extension[]): OperatorCode {
  return partsOf(extensions);
}

function partsOf(extensions: readonly Extension[]): Parts {
  const parts = new Parts();
  for (const { agents = [], functions = {}, mutators = [] } of extensions) {
    for (const agent of agents) parts.named(asAgent(agent));
    for (const [name, code] of Object.entries(functions)) parts.function(name, code);
    for (const mutator of mutators) parts.mutator(mutator);
  }
  return parts;
}

async function loadExtension(path: string): Promise<Extension> {
  const fault = (problem: string, cause?: unknown): KeelsonError =>
    new KeelsonError('invalid_extension', `${path}: ${problem}`, { cause });
  const { default: extension } = (await import(pathToFileURL(path).href).catch((cause: unknown) => {
    throw fault(`The extension did not load. ${messageOf(cause)}`, cause);
  })) as { default?: unknown };
  if (!isJsonObject(extension)) throw fault('An extension needs a default export, such as { tools: [ … ] }.');
  const unknown = Object.keys(extension).find((key) => !FIELDS.includes(key));
  if (unknown) throw fault(`Unknown field "${unknown}" in the default export. It takes: ${FIELDS.join(', ')}.`);
  const { tools = [], agents = [], spanProcessors = [] } = extension as Extension;
  if (!Array.isArray(agents)) throw fault('"agents" must be a list.');
  if (!Array.isArray(tools) || tools.some((tool) => typeof tool?.check !== 'function')) {
    throw fault('"tools" must be a list of tools made with defineTool.');
  }
  const methods = ['onStart', 'onEnd', 'forceFlush', 'shutdown'] as const;
  if (
    !Array.isArray(spanProcessors) ||
    spanProcessors.some((one) => methods.some((name) => typeof one?.[name] !== 'function'))
  ) {
    throw fault(`"spanProcessors" must be a list of objects with the methods ${methods.join(', ')}.`);
  }
  return extension;
}

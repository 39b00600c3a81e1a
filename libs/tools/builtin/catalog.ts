import { type BuiltinEntry, faultAt, isGranted, KeelsonError, type Tool } from '#core';
import { generateA2ui, renderA2ui } from '../a2ui/a2ui-tools.ts';
import { ARTIFACT_TOOLS } from '../artifacts/artifact-tools.ts';
import { askUser } from '../asking-tools.ts';
import type { ToolEnvironment } from '../environment.ts';
import { webScraper } from '../web/web-scraper.ts';
import { shellTool } from '../workspace/shell-tool.ts';
import { readFileTool, replaceInFileTool, writeFileTool } from '../workspace/text-tools.ts';
import { createDirectoryTool, deleteTool, listDirectoryTool, moveTool } from '../workspace/tree-tools.ts';
import { echo, exitLoop } from './basics.ts';
import { calculator } from './calculator.ts';
import { loadMemory, saveMemory } from './memory-tools.ts';

type Builtin = (environment: ToolEnvironment, entry: BuiltinEntry) => Tool;

const FILE_TOOLS = {
  fs_read_file: readFileTool,
  fs_write_file: writeFileTool,
  fs_replace_in_file: replaceInFileTool,
  fs_move: moveTool,
  fs_delete: deleteTool,
  fs_list_directory: listDirectoryTool,
  fs_create_directory: createDirectoryTool,
};

/** These bound their own results, so they need neither clipping nor the pager. */
const SMALL: Record<string, Builtin> = {
  calculator: () => calculator,
  echo: () => echo,
  exit_loop: () => exitLoop,
  ask_user: (_environment, entry) => askUser(entry),
  save_memory: saveMemory,
  render_a2ui: renderA2ui,
  generate_a2ui: generateA2ui,
  ...FILE_TOOLS,
  ...ARTIFACT_TOOLS,
};

const BUILTINS = new Map<string, Builtin>(
  Object.entries({ ...SMALL, load_memory: loadMemory, web_scraper: webScraper, shell_exec: shellTool }),
);

const SETS = new Map<string, Builtin[]>([
  ['workspace', Object.values(FILE_TOOLS)],
  ['artifacts', Object.values(ARTIFACT_TOOLS)],
]);

/** The fields of a `builtin` entry that only one tool takes. */
const OWNERS = { schema: 'ask_user', expiresIn: 'ask_user', allowHosts: 'web_scraper' };

/** The tools that an entry can name: Keelson's own, and the operator's. */
export class ToolCatalog {
  readonly #extensions = new Map<string, Tool>();

  constructor(extensionTools: readonly Tool[]) {
    for (const tool of extensionTools) {
      if (BUILTINS.has(tool.name) || SETS.has(tool.name) || this.#extensions.has(tool.name)) {
        throw new KeelsonError(
          'duplicate_tool',
          `An extension defines "${tool.name}", which is already a tool. Rename it.`,
        );
      }
      this.#extensions.set(tool.name, tool);
    }
  }

  hasSmallResults(name: string): boolean {
    return Object.hasOwn(SMALL, name) || SETS.has(name);
  }

  open(entry: BuiltinEntry, environment: ToolEnvironment): Tool[] {
    for (const [field, owner] of Object.entries(OWNERS)) {
      if (field in entry && entry.name !== owner)
        throw faultAt('invalid_tool', [field], `Only ${owner} takes this field.`);
    }
    const builtin = BUILTINS.get(entry.name);
    const builtins = builtin ? [builtin] : SETS.get(entry.name);
    if (builtins) return builtins.map((create) => create(environment, entry));
    // An extension that is not granted looks like one that does not exist.
    const granted = [...this.#extensions.values()].filter(({ name, isPrivate }) =>
      isPrivate ? environment.tenant.isInExtension : isGranted(environment.tenant.grants.tools, name),
    );
    const tool = granted.find(({ name }) => name === entry.name);
    if (tool) return [tool];
    const known = [...BUILTINS.keys(), ...SETS.keys(), ...granted.map(({ name }) => name)].join(', ');
    throw new KeelsonError(
      'unknown_tool',
      `No tool "${entry.name}" is built in or granted to this tenant. The operator can grant an extension's tool with "keelson tenants update --tools". Or use: ${known}.`,
    );
  }
}

import type {
  AgentContext,
  ClientCapabilities,
  PermissionOption,
  SessionUpdate,
  ToolCallContent,
  ToolCallUpdate,
} from '@agentclientprotocol/sdk';
import { readlink, realpath } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { KeelsonError } from '#core';
import type { EditorServers } from './editor-servers.ts';

const MAX_LINKS = 40;
/** Files and folders that commonly hold credentials, or whose contents are run unasked. */
const GUARDED =
  /^\.(env(rc|\.(?!example$|sample$|template$).*)?|git|git-credentials|ssh|aws|npmrc|pypirc|netrc)$|\.(env|pem|key|p12|pfx)$|^id_(rsa|ecdsa|ed25519)$/i;

/** A client tool's result goes into the prompt whole. */
export const MAX_RESULT_LENGTH = 100_000;

/** What "always" would cover. */
interface Standing {
  key: string;
  label: string;
}

/** One call of an editor's tool. */
export interface Errand {
  editor: Editor;
  signal: AbortSignal;
  /** Throws unless the user allows the call. */
  ask(standing: Standing | undefined, content?: ToolCallContent): Promise<void>;
  show(content: ToolCallContent): Promise<void>;
}

/** The editor, as one session sees it. */
export class Editor {
  /** The answers that the user gave for always. They last while the session is open here. */
  readonly #standing = new Map<string, boolean>();

  constructor(
    readonly client: AgentContext,
    readonly capabilities: ClientCapabilities,
    readonly sessionId: string,
    /** The project's folders, the working directory first. */
    readonly roots: readonly [string, ...string[]],
    readonly servers: EditorServers,
  ) {}

  async show(updates: readonly SessionUpdate[]): Promise<void> {
    for (const update of updates) await this.client.notify('session/update', { sessionId: this.sessionId, update });
  }

  /** Anything but one of the offered ways to say yes is a no. */
  async permits(toolCall: ToolCallUpdate, standing: Standing | undefined, signal: AbortSignal): Promise<boolean> {
    const known = standing && this.#standing.get(standing.key);
    if (known !== undefined) return known;
    const names: [PermissionOption['kind'], string | undefined][] = [
      ['allow_once', 'Allow'],
      ['allow_always', standing && `Always allow ${standing.label}`],
      ['reject_once', 'Reject'],
      ['reject_always', standing && `Always reject ${standing.label}`],
    ];
    const options: PermissionOption[] = names.flatMap(([kind, name]) => (name ? [{ optionId: kind, kind, name }] : []));
    const asking = this.client.request('session/request_permission', { sessionId: this.sessionId, toolCall, options });
    const { outcome } = await unlessAborted(asking, signal);
    const chosen = options.find(
      ({ optionId }) => outcome.outcome === 'selected' && outcome.optionId === optionId,
    )?.kind;
    const isAllowed = chosen === 'allow_once' || chosen === 'allow_always';
    if (standing && chosen?.endsWith('always')) this.#standing.set(standing.key, isAllowed);
    return isAllowed;
  }

  /** In the project, and none of its guarded files. Links are followed, since one may lead out of it, or to such a file. */
  async isOrdinary(path: string): Promise<boolean> {
    const [target, ...roots] = await Promise.all([path, ...this.roots].map((place) => followLinks(place)));
    const ways = roots
      .map((root) => relative(root, target!))
      .filter((way) => way.split(sep)[0] !== '..' && !isAbsolute(way));
    const names = [basename(path), ...ways.flatMap((way) => way.split(sep))];
    return ways.length > 0 && !names.some((name) => GUARDED.test(name));
  }
}

/** An editor need not answer what was asked before a cancel. */
export function unlessAborted<Value>(work: Promise<Value>, signal: AbortSignal): Promise<Value> {
  return new Promise((settle, reject) => {
    const stop = (): void => reject(signal.reason as Error);
    if (signal.aborted) stop();
    signal.addEventListener('abort', stop);
    void work.then(settle, reject).finally(() => signal.removeEventListener('abort', stop));
  });
}

/** As far as the path exists. A link to nothing would be created where it points. */
async function followLinks(path: string, hops = 0): Promise<string> {
  if (hops > MAX_LINKS) throw new KeelsonError('invalid_arguments', 'The path leads through too many links.');
  const real = await realpath(path).catch(() => undefined);
  if (real !== undefined || dirname(path) === path) return real ?? path;
  const folder = await followLinks(dirname(path), hops);
  const target = await readlink(path).catch(() => undefined);
  return target === undefined ? join(folder, basename(path)) : followLinks(resolve(folder, target), hops + 1);
}

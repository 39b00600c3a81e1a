import { hash } from 'node:crypto';
import { type Content, type MediaKind, type Part, type PromptMessage, renderJson } from '#core';
import { mediaPart } from './media.ts';
import type { Prefix } from './prefix.ts';

export interface HistoryRules {
  provider: string;
  accepts: readonly MediaKind[];
  /** The call ids that the provider takes, if it is stricter than most. */
  callId?: RegExp;
}

const CALL_ID = /^[\w-]{1,40}$/;
const PORTABLE_NAME = /^[\w-]{1,64}$/;
const CONTINUE: Content = { role: 'user', parts: [{ text: 'Continue.' }] };

/**
 * Rewrites a history, which any models may have written, so that this provider takes it. What a message becomes
 * depends only on the messages before it, so the prompt still grows only at its end.
 */
export class History {
  lastRole: Content['role'] | undefined;
  readonly #rules: HistoryRules;
  readonly #ids: CallIds;
  #read = 0;

  constructor(rules: HistoryRules) {
    this.#rules = rules;
    this.#ids = new CallIds(rules.callId ?? CALL_ID);
  }

  /** `messages` begin with those that it has had. Returns what the others become. */
  extend(messages: readonly PromptMessage[], prefix: Prefix): Content[] {
    const { provider, accepts } = this.#rules;
    const own = `${provider}/`;
    const added: Content[] = [];
    for (let index = this.#read; index < messages.length; index++) {
      const { role, parts, model } = messages[index]!;
      if (role === 'user') {
        const sent = parts.map((part) => userPart(part, accepts, index === messages.length - 1)).filter(isSent);
        added.push({ role, parts: sent.length > 0 ? sent : [{ text: '[An empty message]' }] });
      } else if (role === 'function') {
        added.push({ role, parts: parts.map((part) => this.#ids.result(part)) });
      } else {
        const replays = model?.startsWith(own) === true && prefix.holds(index, parts);
        const sent = parts.map((part) => modelPart(part, replays, this.#ids)).filter(isSent);
        if (sent.every((part) => 'reasoning' in part)) continue;
        const cue = this.cue();
        if (cue) added.push(cue);
        added.push({ role, parts: sent });
      }
      this.lastRole = role;
    }
    this.#read = messages.length;
    return added;
  }

  /** What must come before the model speaks: several providers refuse to let it speak first, or twice in a row. */
  cue(): Content | undefined {
    return (this.lastRole ?? 'model') === 'model' ? CONTINUE : undefined;
  }
}

function isSent(part: Part | undefined): part is Part {
  return part !== undefined;
}

function userPart(part: Part, accepts: readonly MediaKind[], isNew: boolean): Part | undefined {
  const plain = 'inlineData' in part ? mediaPart(part.inlineData, accepts, isNew) : part;
  if ('data' in plain) return textPart(renderJson(plain.data));
  return 'text' in plain ? textPart(plain.text) : plain;
}

function modelPart(part: Part, replays: boolean, ids: CallIds): Part | undefined {
  const replay = replays ? part.replay : undefined;
  if ('text' in part) return replay ? part : textPart(part.text);
  if ('functionCall' in part) {
    const { id, name, args } = part.functionCall;
    return { functionCall: { id: ids.call(id), name: portableName(name), args }, replay };
  }
  if ('inlineData' in part) return { text: `[A file of the type ${part.inlineData.mimeType}]` };
  if ('data' in part) return textPart(renderJson(part.data));
  return replays ? part : undefined;
}

/** Providers refuse blank text, and half of a surrogate pair. */
function textPart(text: string): Part | undefined {
  return /\S/.test(text) ? { text: text.toWellFormed() } : undefined;
}

/** A model can make up a name that its own provider then refuses in the history. */
function portableName(name: string): string {
  return PORTABLE_NAME.test(name) ? name : name.replaceAll(/[^\w-]/g, '_').slice(0, 64) || 'unnamed';
}

/** Keeps a call's id where the provider takes it and it is the first of its kind; otherwise derives one. */
class CallIds {
  readonly #pattern: RegExp;
  readonly #used = new Set<string>();
  readonly #latest = new Map<string, string>();

  constructor(pattern: RegExp) {
    this.#pattern = pattern;
  }

  call(original: string): string {
    let id = original;
    while (!this.#pattern.test(id) || this.#used.has(id)) id = hash('sha256', `${this.#used.size} ${id}`).slice(0, 9);
    this.#used.add(id);
    this.#latest.set(original, id);
    return id;
  }

  result(part: Part): Part {
    if (!('functionResponse' in part)) return part;
    const { id, name, response } = part.functionResponse;
    return {
      functionResponse: {
        id: this.#latest.get(id) ?? id,
        name: portableName(name),
        response: typeof response === 'string' ? response.toWellFormed() : response,
      },
    };
  }
}

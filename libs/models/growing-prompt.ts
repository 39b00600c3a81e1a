import type { Content, ModelRequest } from '#core';
import { History, type HistoryRules } from './history.ts';
import { Prefix } from './prefix.ts';

/** Puts messages in a provider's form. `previous` is the role of the message before them. */
type Render<Piece> = (messages: readonly Content[], previous: Content['role'] | undefined) => Piece;

interface Written<Piece> {
  request: ModelRequest;
  history: History;
  prefix: Prefix;
  pieces: Piece[];
}

/** Writes one model's prompts. A step's messages begin with those of the step before, so only the new ones are written. */
export class GrowingPrompt<Piece> {
  readonly #rules: HistoryRules;
  readonly #context: unknown;
  readonly #render: Render<Piece>;

  /** `context` is whatever else shapes the prompt, such as the model's name. */
  constructor(rules: HistoryRules, context: unknown, render: Render<Piece>) {
    this.#rules = rules;
    this.#context = context;
    this.#render = render;
  }

  write(request: ModelRequest): { pieces: Piece[]; prefix: Prefix } {
    const last = request.memo?.get(this) as Written<Piece> | undefined;
    const earlier = last && continues(request, last.request) ? last : undefined;
    const prefix = new Prefix(request, this.#context, earlier?.prefix);
    const history = earlier?.history ?? new History(this.#rules);
    const previous = history.lastRole;
    // A message that is refused leaves the history half read.
    if (earlier) request.memo?.delete(this);
    const added = history.extend(request.messages, prefix);
    const pieces = earlier?.pieces ?? [];
    const grown = added.length > 0 ? [...pieces, this.#render(added, previous)] : pieces;
    if (isWorthKeeping(request, earlier?.request.messages.length))
      request.memo?.set(this, { request, history, prefix, pieces: grown });
    const cue = history.cue();
    return { pieces: cue ? [...grown, this.#render([cue], history.lastRole)] : grown, prefix };
  }
}

/** Without tools an agent seldom takes another step. Files are large, and are loaded anew for each. */
function isWorthKeeping({ tools, messages }: ModelRequest, kept = 0): boolean {
  return tools.length > 0 && !messages.slice(kept).some(({ parts }) => parts.some((part) => 'inlineData' in part));
}

function continues(next: ModelRequest, last: ModelRequest): boolean {
  return (
    next.instruction === last.instruction &&
    next.tools === last.tools &&
    next.outputSchema === last.outputSchema &&
    last.messages.every((message, index) => message === next.messages[index])
  );
}

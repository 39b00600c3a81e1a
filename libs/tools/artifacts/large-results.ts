import { hash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import {
  type JsonObject,
  KeelsonError,
  notFound,
  RESULT_PREFIX,
  type SourceContext,
  type Tool,
  type ToolContext,
} from '#core';
import { defineTool } from '../define-tool.ts';
import type { ToolEnvironment } from '../environment.ts';
import { sessionArtifacts } from './session-artifacts.ts';
import { artifactPage, Offset, pageChars, pageOf } from './text-page.ts';

export const PAGER_NAME = 'read_tool_result';

/** Keeps oversized results out of the log and the prompt: each becomes an artifact that the model can page through. */
export class LargeResults {
  readonly #environment: ToolEnvironment;
  readonly #onLoss: (error: unknown) => void;
  readonly #found = new LRUCache<string, boolean>({ maxSize: 10_000, sizeCalculation: (): number => 1 });
  #pager: Tool | undefined;

  constructor(environment: ToolEnvironment, onLoss: (error: unknown) => void) {
    this.#environment = environment;
    this.#onLoss = onLoss;
  }

  clip(tool: Tool): Tool {
    const maxChars = this.#environment.config.tools.max_result_chars;
    const execute = async (args: JsonObject, context: ToolContext): Promise<unknown> => {
      let result;
      try {
        result = await tool.execute(args, context);
      } catch (error) {
        if (error instanceof Error && error.message.length > maxChars) {
          error.message = `${pageOf(error.message, 0, pageChars(maxChars)).text}…`;
        }
        throw error;
      }
      const whole = typeof result === 'string' ? result : (JSON.stringify(result) as string | undefined);
      if (whole === undefined || whole.length <= maxChars) return result;
      return this.#keep(whole, typeof result === 'string' ? 'text/plain' : 'application/json', context);
    };
    return { ...tool, execute };
  }

  /** The pager is offered only to a session that has something to page through. */
  async pagerFor(source: SourceContext): Promise<Tool | undefined> {
    const { artifacts, config } = this.#environment;
    if (!(await this.#hasClipped(source))) return undefined;
    return (this.#pager ??= defineTool({
      name: PAGER_NAME,
      description: 'Reads more of a tool result that was clipped.',
      input: z.object({ artifact: z.string().regex(new RegExp(`^${RESULT_PREFIX}[0-9a-f]+$`)), offset: Offset }),
      readOnly: true,
      async execute({ artifact: name, offset }, context) {
        const artifact = await artifacts.load(context.session, name);
        if (!artifact) throw notFound('clipped result', name);
        return artifactPage(artifact, offset, pageChars(config.tools.max_result_chars));
      },
    }));
  }

  async #hasClipped({ session, artifactsAt }: SourceContext): Promise<boolean> {
    if (artifactsAt === 0) return false;
    const key = `${session.key}/${artifactsAt}`;
    const known = this.#found.get(key);
    if (known !== undefined) return known;
    const [first] = await this.#environment.artifacts.list(session, { after: RESULT_PREFIX, limit: 1 });
    const isFound = first?.name.startsWith(RESULT_PREFIX) ?? false;
    if (artifactsAt !== undefined) this.#found.set(key, isFound);
    return isFound;
  }

  async #keep(whole: string, mimeType: string, context: ToolContext): Promise<JsonObject> {
    const { artifacts, config } = this.#environment;
    const start = { clipped: true, ...pageOf(whole, 0, pageChars(config.tools.max_result_chars)) };
    const artifact = RESULT_PREFIX + hash('sha256', context.idempotencyKey).slice(0, 12);
    try {
      await sessionArtifacts(artifacts, context).save(artifact, { mimeType, data: Buffer.from(whole) });
      return { artifact, note: `For more, call ${PAGER_NAME} with this artifact, and nextOffset as offset.`, ...start };
    } catch (error) {
      // The call has had its effect, so it must not look like one that failed.
      this.#onLoss(error);
      const reason = error instanceof KeelsonError ? ` ${error.message}` : '';
      return { note: `The call succeeded, but only the start of its result could be kept.${reason}`, ...start };
    }
  }
}

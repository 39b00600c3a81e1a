import { z } from 'zod';
import {
  isDeeperThan,
  JsonObject,
  KeelsonError,
  messageOf,
  type Model,
  type ModelReply,
  parseWith,
  type PromptMessage,
  textOf,
  type ToolContext,
  userContent,
} from '#core';
import { guideTo } from './guide.ts';
import type { Rendering, SurfaceChange } from './operations.ts';
import { givingUp, MAX_CORRECTIONS, review, type Stage, stageOf } from './stage.ts';
import { MAX_JSON_DEPTH, SurfaceDraft } from './surface-draft.ts';

const Written = z.object({ components: z.array(JsonObject).optional(), data: JsonObject.optional() });

const TASK =
  'You design one A2UI surface. Answer with one JSON object and nothing else: {"components": [...], "data": {...}}.';

export interface Brief {
  surfaceId: string;
  request: string;
  data?: JsonObject;
}

/** A conversation of its own, so that neither the catalog nor the failed tries fill the agent's prompt. */
export async function generate(brief: Brief, model: Model, context: ToolContext): Promise<Rendering> {
  const stage = await stageOf(context);
  const messages: PromptMessage[] = [userContent(briefingOf(brief, stage))];
  for (let corrections = 0; corrections <= MAX_CORRECTIONS; corrections++) {
    const { parts, model: author, usage } = await write(brief, messages, model, stage, context);
    context.noteUsage?.(usage);
    const change = changeIn(textOf(parts), brief);
    const { operations, faults } =
      typeof change === 'string' ? { operations: [], faults: change } : await review(change, stage);
    if (!faults) return { a2ui_operations: operations };
    messages.push({ role: 'model', parts, model: author }, userContent(faults));
  }
  throw givingUp();
}

function briefingOf({ surfaceId, request, data }: Brief, { surfaces }: Stage): string {
  const shown = surfaces.get(surfaceId);
  const current = shown && JSON.stringify({ components: [...shown.components.values()], data: shown.data });
  return [
    current && `The surface is shown, and you are changing it. It is now:\n${current}`,
    data && `This is put into "data" for you. Bind to it, and do not write it again:\n${JSON.stringify(data)}`,
    request,
  ]
    .filter(Boolean)
    .join('\n\n');
}

async function write(
  { surfaceId }: Brief,
  messages: readonly PromptMessage[],
  model: Model,
  { catalog, surfaces }: Stage,
  context: ToolContext,
): Promise<ModelReply> {
  const { session, runId, signal } = context;
  const instruction = `${TASK}\n\n${guideTo(catalog)}`;
  let draft = new SurfaceDraft(catalog, surfaces, surfaceId);
  for await (const chunk of model.stream({ instruction, messages, tools: [], session, runId, signal })) {
    if (chunk.type === 'reply') return chunk.reply;
    if (chunk.type === 'retry') draft = new SurfaceDraft(catalog, surfaces, surfaceId);
    const preview = chunk.type === 'text' && draft.add(chunk.text);
    if (preview) context.progress(preview);
  }
  throw new KeelsonError('model_error', 'The model ended its stream without a reply.');
}

/** Returns words for the model if the text is not a surface at all. Models like to put a code fence around it. */
function changeIn(text: string, { surfaceId, data: given }: Brief): SurfaceChange | string {
  try {
    const json: unknown = JSON.parse(text.slice(text.indexOf('{'), text.lastIndexOf('}') + 1));
    if (isDeeperThan(json, MAX_JSON_DEPTH)) return `JSON may be nested ${MAX_JSON_DEPTH} deep.`;
    const { components, data } = parseWith(Written, json);
    return { surfaceId, components, data: (data ?? given) && { ...data, ...given } };
  } catch (error) {
    return `That is not the JSON object that was asked for: ${messageOf(error)}`;
  }
}

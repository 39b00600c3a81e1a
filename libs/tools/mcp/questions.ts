import type {
  CreateMessageRequestParams,
  CreateMessageResult,
  ElicitRequestParams,
  ElicitResult,
  InputRequest,
  InputResponse,
  SamplingMessageContentBlock,
} from '@modelcontextprotocol/client';
import { specTypeSchemas } from '@modelcontextprotocol/client';
import {
  hasCode,
  isDeclined,
  isJsonObject,
  type JsonObject,
  KeelsonError,
  type Part,
  textOf,
  type ToolContext,
  type Usage,
} from '#core';
import { compileSchema } from '#platform/json-schema';
import { httpUrl } from '../request.ts';
import type { CallJournal } from './call-journal.ts';
import type { SignInLink } from './failures.ts';
import type { McpServer } from './server.ts';
import { claimTokens, CODE_SCHEMA } from './sign-in.ts';

interface Sample {
  result: CreateMessageResult;
  usage: Usage;
}

const DEFAULT_SAMPLES = 5;
/** The server names a limit, but the tenant pays. */
const MAX_SAMPLE_TOKENS = 4096;
const MAX_SIGN_INS = 3;
const MESSAGE_CHARS = 10_000;

/** Answers what a server asks during one call: from the user, the agent's model or the entry. */
export class Questions {
  readonly #server: McpServer;
  readonly #context: ToolContext;
  readonly #journal: CallJournal;
  #samples = 0;
  #signIns = 0;

  constructor(server: McpServer, context: ToolContext, journal: CallJournal) {
    this.#server = server;
    this.#context = context;
    this.#journal = journal;
  }

  async answer(question: InputRequest): Promise<InputResponse> {
    const { name, roots, sampling } = this.#server.entry;
    const { ElicitRequest, CreateMessageRequest } = specTypeSchemas;
    const refuse = (why: string): KeelsonError => new KeelsonError('tool_error', `The MCP server "${name}" ${why}.`);
    const isValid = (schema: typeof ElicitRequest | typeof CreateMessageRequest): boolean =>
      !schema['~standard'].validate(question).issues;
    if (question.method === 'roots/list' && roots) return { roots };
    if (question.method === 'elicitation/create' && isValid(ElicitRequest)) return this.#elicit(question.params);
    if (question.method !== 'sampling/createMessage' || !sampling || !isValid(CreateMessageRequest)) {
      throw refuse('made a request that is malformed, or needs "sampling" or "roots" in its entry');
    }
    const limit = (sampling === true ? undefined : sampling.maxRequests) ?? DEFAULT_SAMPLES;
    if (++this.#samples > limit) throw refuse(`asked the model more than ${limit} times in one call`);
    const { result, usage } = await this.#journal.step(() => this.#sample(question.params));
    // What a call notes before a pause is dropped, so a sample is noted again each time that the call goes on.
    this.#context.noteUsage?.(usage);
    return result;
  }

  /** Without a link, the user has to store a secret of their own. */
  async signIn(message: string, link: SignInLink | undefined): Promise<void> {
    if (++this.#signIns > MAX_SIGN_INS)
      throw new KeelsonError('credential_rejected', 'The MCP server still refuses access.');
    const again = link && this.#signIns > 1 ? 'The code was wrong or too old, or gave too little access. ' : '';
    const wanted = link && { url: link.url, schema: CODE_SCHEMA };
    const code = await this.#journal.ask({ kind: 'auth', message: again + message, ...wanted });
    if (link) await this.#journal.step(() => claimTokens(this.#server.environment.secrets, link.grant, code));
  }

  async #elicit(params: ElicitRequestParams): Promise<ElicitResult> {
    // The person should know that the words are the server's, and not the agent's.
    const message = `${this.#server.entry.name} asks: ${params.message.slice(0, MESSAGE_CHARS)}`;
    try {
      if (params.mode === 'url') {
        const url = httpUrl(params.url).href;
        await this.#journal.ask({ kind: 'input', message: `${message}\n${url}`, url });
        return { action: 'accept' };
      }
      const schema = params.requestedSchema as JsonObject;
      const check = compileSchema(schema);
      const value = await this.#journal.ask({ kind: 'input', message, schema });
      const fields = Object.entries(params.requestedSchema.properties);
      // A chat message can answer a form of one field.
      const given = isJsonObject(value)
        ? value
        : fields.length === 1 && value !== null && { [fields[0]?.[0] ?? '']: value };
      const defaults = fields.flatMap(([key, field]) => (field.default === undefined ? [] : [[key, field.default]]));
      const content = { ...Object.fromEntries(defaults), ...given } as JsonObject;
      const isAnswer = (given || value === null) && check(content) === undefined;
      return isAnswer ? { action: 'accept', content: content as ElicitResult['content'] } : { action: 'cancel' };
    } catch (error) {
      if (isDeclined(error)) return { action: 'decline' };
      if (hasCode(error, 'expired')) return { action: 'cancel' };
      throw error;
    }
  }

  /** The model sees the server's messages only: neither the conversation nor the agent's tools. */
  async #sample({ messages, systemPrompt, maxTokens }: CreateMessageRequestParams): Promise<Sample> {
    const { session, runId, signal } = this.#context;
    const prompt = messages.map(({ role, content }) => ({
      role: role === 'user' ? ('user' as const) : ('model' as const),
      parts: [content].flat().map(partOf),
    }));
    const model = await this.#server.environment.model();
    for await (const chunk of model.stream({
      instruction: systemPrompt,
      messages: prompt,
      tools: [],
      maxTokens: Math.min(Math.max(maxTokens, 1), MAX_SAMPLE_TOKENS),
      session,
      runId,
      signal,
    })) {
      if (chunk.type !== 'reply') continue;
      const { parts, model: name, finishReason, usage } = chunk.reply;
      const stopReason = finishReason === 'length' ? 'maxTokens' : 'endTurn';
      const content = { type: 'text' as const, text: textOf(parts) };
      return { result: { role: 'assistant', content, model: name, stopReason }, usage };
    }
    throw new KeelsonError('tool_error', 'The model gave no answer.');
  }
}

function partOf(block: SamplingMessageContentBlock): Part {
  if (block.type === 'text') return { text: block.text };
  if (block.type === 'image' || block.type === 'audio')
    return { inlineData: { mimeType: block.mimeType, data: block.data } };
  throw new KeelsonError('tool_error', 'Sampling with tools is not offered.');
}

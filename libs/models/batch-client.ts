import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { KeelsonError } from '#core';
import { bearerHeaders, endpoint } from './chat/caller.ts';
import { attributed, networkFailureOf, refusalOf, TransientFailure } from './failure.ts';
import { parseJson } from './json-text.ts';
import type { OperatorConnection } from './operator-providers.ts';
import { baseUrlOf } from './presets.ts';
import { secretsOf } from './provider.ts';

export const BATCH_KINDS: readonly string[] = ['openai', 'cerebras'];

const StoredFile = z.looseObject({ id: z.string() });
const Batch = z.looseObject({
  id: z.string(),
  status: z.string(),
  output_file_id: z.string().nullish(),
  error_file_id: z.string().nullish(),
  request_counts: z.looseObject({ total: z.number(), completed: z.number(), failed: z.number() }).nullish(),
});
export type Batch = z.infer<typeof Batch>;

const ENDED = new Set(['completed', 'failed', 'expired', 'cancelled']);
const READ_TRIES = 5;
const READ_RETRY_MS = 500;
const MAX_RETRY_MS = 60_000;

/** The Files and Batch APIs of OpenAI and Cerebras, which differ only in how a batch is cancelled. */
export class BatchClient {
  readonly #connection: OperatorConnection;

  constructor(connection: OperatorConnection) {
    this.#connection = connection;
  }

  /** Returns the file's id. */
  async upload(name: string, content: Blob): Promise<string> {
    const form = new FormData();
    form.set('purpose', 'batch');
    form.set('file', content, name);
    return (await this.#json(StoredFile, 'POST', 'files', form)).id;
  }

  submit(fileId: string, url: string): Promise<Batch> {
    return this.#json(
      Batch,
      'POST',
      'batches',
      JSON.stringify({ input_file_id: fileId, endpoint: url, completion_window: '24h' }),
    );
  }

  status(id: string): Promise<Batch> {
    return this.#json(Batch, 'GET', `batches/${encodeURIComponent(id)}`);
  }

  async wait(id: string, intervalMs: number, onPoll: (batch: Batch) => void): Promise<Batch> {
    for (;;) {
      const batch = await this.status(id);
      if (ENDED.has(batch.status)) return batch;
      onPoll(batch);
      await sleep(intervalMs);
    }
  }

  /** The answers, or the errors, as JSON Lines. A batch that was cancelled or expired can have some of each. */
  async results(id: string, which: 'output' | 'error'): Promise<AsyncIterable<Uint8Array> | Uint8Array[]> {
    const batch = await this.status(id);
    const fileId = batch[`${which}_file_id`];
    if (!fileId) throw new KeelsonError('not_found', `The batch ${id} is ${batch.status}, and has no ${which} file.`);
    return (await this.#send('GET', `files/${encodeURIComponent(fileId)}/content`)).body ?? [];
  }

  cancel(id: string): Promise<Batch> {
    const path = `batches/${encodeURIComponent(id)}`;
    return this.#connection.kind === 'cerebras'
      ? this.#json(Batch, 'DELETE', path)
      : this.#json(Batch, 'POST', `${path}/cancel`);
  }

  async #json<Value>(schema: z.ZodType<Value>, method: string, path: string, body?: string | FormData): Promise<Value> {
    const { data } = schema.safeParse(parseJson(await (await this.#send(method, path, body)).text()));
    if (data) return data;
    throw new KeelsonError('model_error', `${this.#connection.name}: gave an unknown answer to ${method} ${path}`);
  }

  /** Only reads are tried again: a second submission would be billed too. */
  async #send(method: string, path: string, body?: string | FormData): Promise<Response> {
    const { name, kind, baseUrl } = this.#connection;
    const url = endpoint(baseUrlOf(kind, baseUrl) ?? '', path);
    const headers = {
      ...bearerHeaders(this.#connection),
      ...(typeof body === 'string' && { 'content-type': 'application/json' }),
    };
    for (let tries = 1; ; tries++) {
      try {
        const response = await fetch(url, { method, headers, body }).catch((error: unknown) => {
          throw networkFailureOf(error);
        });
        if (response.ok) return response;
        throw refusalOf(response.status, await response.text(), Object.fromEntries(response.headers));
      } catch (error) {
        const mayRetry = method === 'GET' && error instanceof TransientFailure && tries < READ_TRIES;
        if (!mayRetry) throw attributed(error, name, secretsOf(this.#connection));
        await sleep(Math.min(error.retryAfterMs ?? READ_RETRY_MS * 2 ** (tries - 1), MAX_RETRY_MS));
      }
    }
  }
}

import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import type { MediaKind, ModelSettings } from '#core';
import { settled } from '../completion.ts';
import { GrowingPrompt } from '../growing-prompt.ts';
import { providerOptionsOf } from '../settings.ts';
import type { Caller, Connection } from '../target.ts';
import { send } from '../transport.ts';
import { compatible, type Dialect } from './dialects.ts';
import { chatMessages } from './messages.ts';
import { ReplyReader } from './reply.ts';
import { RequestWriter } from './request.ts';
import { ResponseReader } from './response.ts';

const compress = promisify(gzip);
/** Below this, compressing takes longer than it saves. */
const GZIP_FROM_LENGTH = 4096;

/** `path` goes before the query, which some gateways use for a version. */
export function endpoint(baseUrl: string, path: string): URL {
  const url = new URL(baseUrl);
  url.pathname = `${url.pathname.replace(/\/(chat\/completions\/?)?$/, '')}/${path}`;
  return url;
}

export function bearerHeaders({
  apiKey,
  headers = {},
}: Pick<Connection, 'apiKey' | 'headers'>): Record<string, string> {
  return {
    ...(apiKey && { authorization: `Bearer ${apiKey}` }),
    ...Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value])),
  };
}

export function chatCaller(
  connection: Connection & { baseUrl: string },
  modelId: string,
  settings: ModelSettings & { accepts: MediaKind[] },
  dialect: Dialect,
): Caller {
  const { name: provider, network } = connection;
  const url = endpoint(connection.baseUrl, 'chat/completions');
  const fixedHeaders = {
    'user-agent': 'keelson',
    ...dialect.headers,
    ...bearerHeaders(connection),
    'content-type': 'application/json',
  };
  const writer = new RequestWriter(modelId, dialect, settings, providerOptionsOf(settings, provider));
  const rules = { provider, accepts: settings.accepts, callId: dialect.callId };
  const prompt = new GrowingPrompt(rules, [connection.kind, modelId], (messages, previous) =>
    JSON.stringify(chatMessages(messages, dialect, previous)).slice(1, -1),
  );

  return async (request, attempt) => {
    const { pieces, prefix } = prompt.write(request);
    const written = writer.write(request, pieces.filter(Boolean));
    const zipped = dialect.gzip && written.body.length >= GZIP_FROM_LENGTH ? await compress(written.body) : undefined;
    const headers = { ...fixedHeaders, ...written.headers, ...(zipped && { 'content-encoding': 'gzip' }) };

    const reply = new ReplyReader(attempt);
    const response = new ResponseReader(attempt, (json) => reply.add(json));
    send(network, { method: 'POST', url, headers, body: zipped ?? written.body, signal: attempt.signal }, response);
    await response.done;

    const completion = settled(reply.complete(dialect === compatible));
    return { ...completion, parts: prefix.stamp(completion.parts) };
  };
}

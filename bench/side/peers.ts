import { execFileSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import type { Dialect } from '../load.ts';
import { INSTRUCTION } from '../model/script.ts';
import type { Ground, Server } from '../rig.ts';

const FOLDER = join(import.meta.dirname, '../peers');

const oneRoute: Dialect = {
  ask: (session, text) => ['/chat', { session, text }],
  read: ({ type, delta, output, errorText }) => ({
    text: type === 'text-delta' && delta,
    result: type === 'tool-output-available' && output,
    error: errorText,
  }),
};

const langGraph: Dialect = {
  open: (session) => ['/threads', { thread_id: session }],
  ask: (session, content) => [
    `/threads/${session}/runs/stream`,
    { assistant_id: 'bench', stream_mode: ['messages-tuple'], input: { messages: [{ role: 'user', content }] } },
  ],
  read(data, event) {
    if (event !== 'messages') return { error: event === 'error' };
    const [{ type, content }] = data;
    return type === 'tool' ? { result: content } : { text: content };
  },
};

const mastra: Dialect = {
  ask: (thread, content) => [
    '/api/agents/bench/stream',
    { memory: { thread, resource: `user-${thread}` }, messages: [{ role: 'user', content }] },
  ],
  read: ({ type, payload }) => ({
    text: type === 'text-delta' && payload.text,
    result: type === 'tool-result' && payload.result,
    error: type === 'error',
  }),
};

const adk: Dialect = {
  open: (session) => [`/apps/bench/users/user-${session}/sessions/${session}`, {}],
  ask(sessionId, text) {
    const newMessage = { role: 'user', parts: [{ text }] };
    return ['/run_sse', { appName: 'bench', userId: `user-${sessionId}`, sessionId, newMessage, streaming: true }];
  },
  read({ partial, content, error, errorMessage }) {
    const part = content?.parts?.[0];
    return { text: partial && part?.text, result: part?.functionResponse, error: error ?? errorMessage };
  },
};

interface Peer {
  title: string;
  file: string;
  dialect: Dialect;
  variant?: string;
}

export const PEERS: Record<string, Peer> = {
  'ai-sdk': { title: 'AI SDK + pg', file: 'ai-sdk.js', dialect: oneRoute },
  'langgraph-tuned': { title: 'LangGraph, tuned', file: 'langgraph.js', dialect: oneRoute, variant: 'tuned' },
  langgraph: { title: 'LangGraph server', file: 'langgraph.js', dialect: langGraph },
  mastra: { title: 'Mastra', file: 'mastra.js', dialect: mastra },
  adk: { title: 'Google ADK', file: 'adk.js', dialect: adk },
  relay: { title: 'bare relay', file: 'relay.js', dialect: oneRoute },
};

/** No peer reports home, fetches a list of models, or looks for a cloud's metadata server. */
const OFFLINE = {
  DO_NOT_TRACK: '1',
  MASTRA_TELEMETRY_DISABLED: '1',
  MASTRA_OFFLINE: '1',
  MASTRA_AUTO_REFRESH_PROVIDERS: 'false',
  LANGSMITH_TRACING: 'false',
  LANGCHAIN_TRACING_V2: 'false',
  METADATA_SERVER_DETECTION: 'none',
  GOOGLE_GENAI_USE_VERTEXAI: 'false',
};

/** By default ADK's server would keep every span, with its content, in memory. */
const AT_THEIR_BEST = {
  NODE_ENV: 'production',
  LOG_LEVEL: 'error',
  OTEL_TRACES_SAMPLER: 'always_off',
  ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS: 'false',
};

export function startPeer(
  ground: Ground,
  { file, variant }: Peer,
  databaseUrl: string,
  model: string,
): Promise<Server> {
  const { modelUrl } = ground;
  return ground.startProgram(`peers/${file}`, {
    ...OFFLINE,
    ...AT_THEIR_BEST,
    INSTRUCTION,
    VARIANT: variant,
    PROVIDER: model,
    DATABASE_URL: databaseUrl,
    GOOGLE_GEMINI_BASE_URL: modelUrl,
    LANGSMITH_ENDPOINT: modelUrl,
    OPENAI_BASE_URL: `${modelUrl}/v1`,
  });
}

export function installPeers(): void {
  const changedAt = (file: string) => statSync(join(FOLDER, file), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  if (changedAt('node_modules/.package-lock.json') >= changedAt('package-lock.json')) return;
  console.error('Installing the peers in bench/peers.');
  execFileSync('npm', ['ci', '--ignore-scripts', '--no-audit', '--no-fund'], { cwd: FOLDER, stdio: ['ignore', 2, 2] });
}

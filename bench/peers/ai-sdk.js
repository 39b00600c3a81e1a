// The AI SDK's streamText behind one route, with the history in Postgres. A crash loses the turn.
import { isStepCount, streamText, tool } from 'ai';
import { z } from 'zod';
import { serveChat } from './chat-route.js';
import { openHistory } from './history.js';
import { echo, INSTRUCTION, MAX_STEPS, MODEL_URL, PROVIDER } from './setting.js';

const [provider, modelId] = PROVIDER.split('/');
const connection = { baseURL: `${MODEL_URL}/v1`, apiKey: 'mock' };
const PROVIDERS = {
  mock: async () =>
    (await import('@ai-sdk/openai-compatible')).createOpenAICompatible({
      ...connection,
      name: 'mock',
      includeUsage: true,
    }),
  anthropic: async () => (await import('@ai-sdk/anthropic')).createAnthropic(connection),
  gemini: async () => (await import('@ai-sdk/google')).createGoogleGenerativeAI(connection),
};
const model = (await PROVIDERS[provider]())(modelId);
const tools = { echo: tool({ description: 'Echo', inputSchema: z.object({ message: z.string() }), execute: echo }) };
const history = await openHistory('jsonb');

await serveChat(async ({ session, text }, response) => {
  await streamText({
    model,
    tools,
    instructions: INSTRUCTION,
    messages: await history.ask(session, text),
    stopWhen: isStepCount(MAX_STEPS),
    onEnd: ({ responseMessages }) => history.append(session, responseMessages),
  }).pipeUIMessageStreamToResponse(response);
});

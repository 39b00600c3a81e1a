// Talks to a running server: KEELSON_URL and KEELSON_API_KEY say which, and the argument names one of its agents.
import { deltaOf, fold, EMPTY_CONVERSATION, isApiError, KeelsonClient } from 'keelson/client';

const client = new KeelsonClient({
  url: process.env.KEELSON_URL ?? 'http://127.0.0.1:8080',
  apiKey: process.env.KEELSON_API_KEY,
});
const { sessionId } = await client.sessions.create({ appName: process.argv[2] ?? 'assistant', userId: 'ann' });

const run = await client.runs.start(sessionId, { newMessage: 'What is 6 * 7?' });
for await (const event of run) {
  if (event.type === 'delta' && deltaOf(event).kind === 'text') process.stdout.write(deltaOf(event).text);
}
console.log(`\n${run.conversation.status}, ${run.conversation.usage.outputTokens} tokens`);

const { items } = await client.sessions.events(sessionId);
for (const { role, text } of fold(EMPTY_CONVERSATION, items).messages) console.log(`${role}: ${text}`);

try {
  await client.runs.get('no-such-run');
} catch (error) {
  if (!isApiError(error, 'not_found')) throw error;
  console.log(error.status, error.code);
}

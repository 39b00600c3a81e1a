// A program that uses the library. It holds the conversations that it is sent, so it can be measured as a server is.
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { llmAgent, Runner } from 'keelson';
import { INSTRUCTION } from '../model/script.ts';

const { MODEL_URL, STORAGE } = process.env;
const runner = new Runner(llmAgent({ name: 'bench', model: 'mock/mock', instruction: INSTRUCTION, tools: ['echo'] }), {
  storage: JSON.parse(STORAGE!),
  config: { providers: { mock: { kind: 'openai-compatible', base_url: `${MODEL_URL}/v1`, api_key: 'mock' } } },
});

async function answer(conversations: { sessionId: string; questions: string[] }[]): Promise<unknown[]> {
  const answers = [];
  for (const { sessionId, questions } of conversations)
    for (const question of questions) answers.push((await runner.run(question, { sessionId })).output);
  return answers;
}

const server = createServer((request, response) => {
  void json(request).then(async (body: any) => response.end(JSON.stringify(await answer(body))));
}).listen(0, '127.0.0.1', () => console.log(`listening at http://127.0.0.1:${(server.address() as AddressInfo).port}`));

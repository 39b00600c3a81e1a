// No framework, no checks, one read and two commits a turn: about the least that Node can spend on the job.
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { Pool } from 'undici';
import { openHistory } from './history.js';
import { announce, echo, frame, HOST, INSTRUCTION, MAX_STEPS, MODEL_URL } from './setting.js';

const SYSTEM = { role: 'system', content: INSTRUCTION };
const parameters = { type: 'object', properties: { message: { type: 'string' } } };
const tools = [{ type: 'function', function: { name: 'echo', description: 'Echo', parameters } }];
const upstream = new Pool(MODEL_URL);
const history = await openHistory('json');

/** Passes each token on as an event, with one write for each read, and returns the whole message. */
async function relay(messages, response) {
  const { body } = await upstream.request({
    method: 'POST',
    path: '/v1/chat/completions',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ model: 'mock', stream: true, tools, messages }),
  });
  const message = { role: 'assistant', content: '' };
  let unfinished = '';
  for await (const text of body.setEncoding('utf8')) {
    const events = (unfinished + text).split('\n\n');
    unfinished = events.pop();
    let frames = '';
    for (const event of events) {
      const delta = event.endsWith('}') && JSON.parse(event.slice('data: '.length)).choices[0]?.delta;
      if (delta?.tool_calls) message.tool_calls = delta.tool_calls;
      else if (delta?.content) {
        message.content += delta.content;
        frames += frame({ type: 'text-delta', delta: delta.content });
      }
    }
    if (frames) response.write(frames);
  }
  return message;
}

async function answer(request, response) {
  const { session, text } = await json(request);
  const messages = [SYSTEM, ...(await history.ask(session, text))];
  const stored = messages.length;
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  for (let step = 0; step < MAX_STEPS && messages.at(-1).role !== 'assistant'; step++) {
    const message = await relay(messages, response);
    messages.push(message);
    for (const call of message.tool_calls ?? []) {
      const output = await echo(JSON.parse(call.function.arguments));
      messages.push({ role: 'tool', tool_call_id: call.id, content: JSON.stringify(output) });
      response.write(frame({ type: 'tool-output-available', output }));
    }
  }
  await history.append(session, messages.slice(stored));
  response.end();
}

const server = createServer((request, response) => {
  answer(request, response).catch((error) => response.destroy(error));
}).listen(0, HOST, () => announce(server.address().port));

// LangChain's agent on the Postgres checkpointer, behind LangGraph's embeddable server: its full open-source server
// stores nothing in Postgres. The variant "tuned" is a thin route that checkpoints only when the turn ends.
import { PostgresSaver } from '@langchain/langgraph-checkpoint-postgres';
import { ChatOpenAI } from '@langchain/openai';
import { createAgent, tool } from 'langchain';
import pg from 'pg';
import { z } from 'zod';
import { announce, DATABASE_URL, echo, frame, HOST, INSTRUCTION, MODEL_URL, POOL_SIZE, VARIANT } from './setting.js';

const pool = new pg.Pool({ connectionString: DATABASE_URL, max: POOL_SIZE });
const checkpointer = new PostgresSaver(pool);
await checkpointer.setup();
const configuration = { baseURL: `${MODEL_URL}/v1` };
const agent = createAgent({
  checkpointer,
  systemPrompt: INSTRUCTION,
  model: new ChatOpenAI({ configuration, model: 'mock', apiKey: 'mock', useResponsesApi: false }),
  tools: [tool(echo, { name: 'echo', description: 'Echo', schema: z.object({ message: z.string() }) })],
});

await (VARIANT === 'tuned' ? serveThinRoute() : serveEmbedded());

async function serveThinRoute() {
  const { serveChat } = await import('./chat-route.js');
  await serveChat(async ({ session, text }, response) => {
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    const stream = await agent.stream(
      { messages: [{ role: 'user', content: text }] },
      { durability: 'exit', streamMode: 'messages', configurable: { thread_id: session } },
    );
    for await (const [message] of stream) {
      if (message.type === 'tool') response.write(frame({ type: 'tool-output-available', output: message.content }));
      else if (message.text) response.write(frame({ type: 'text-delta', delta: message.text }));
    }
    response.end();
  });
}

async function serveEmbedded() {
  const [{ createEmbedServer }, { serve }] = await Promise.all([
    import('@langchain/langgraph-api/experimental/embed'),
    import('@hono/node-server'),
  ]);
  await pool.query('CREATE TABLE IF NOT EXISTS threads (thread_id text PRIMARY KEY, metadata jsonb NOT NULL)');
  const one = async (sql, ...values) => (await pool.query(sql, values)).rows[0];
  const upsert =
    'INSERT INTO threads AS t VALUES ($1, $2) ON CONFLICT (thread_id) DO UPDATE SET metadata = t.metadata || $2 RETURNING *';
  // This server asks its host to store the threads.
  const threads = {
    get: (id) => one('SELECT * FROM threads WHERE thread_id = $1', id),
    set: (id, { metadata }) => one(upsert, id, metadata ?? {}),
    delete: (id) => one('DELETE FROM threads WHERE thread_id = $1', id),
  };
  const { fetch } = createEmbedServer({ checkpointer, threads, graph: { bench: agent.graph } });
  serve({ fetch, hostname: HOST, port: 0 }, ({ port }) => announce(port));
}

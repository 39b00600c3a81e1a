// A Mastra agent on its Hono adapter, with its memory in Postgres. Its optional crash recovery is off.
import { serve } from '@hono/node-server';
import { Mastra } from '@mastra/core';
import { Agent } from '@mastra/core/agent';
import { ConsoleLogger } from '@mastra/core/logger';
import { createTool } from '@mastra/core/tools';
import { MastraServer } from '@mastra/hono';
import { Memory } from '@mastra/memory';
import { PostgresStore } from '@mastra/pg';
import { Hono } from 'hono';
import { z } from 'zod';
import { announce, DATABASE_URL, echo, HOST, INSTRUCTION, MAX_STEPS, MODEL_URL, POOL_SIZE } from './setting.js';

const inputSchema = z.object({ message: z.string() });
const bench = new Agent({
  id: 'bench',
  name: 'bench',
  instructions: INSTRUCTION,
  defaultOptions: { maxSteps: MAX_STEPS },
  model: { id: 'mock/mock', apiKey: 'mock', url: `${MODEL_URL}/v1` },
  tools: { echo: createTool({ id: 'echo', description: 'Echo', inputSchema, execute: echo }) },
  // The whole history, as the others send, and no extra model call for a title.
  memory: new Memory({ options: { generateTitle: false, lastMessages: 10_000 } }),
});
const storage = new PostgresStore({ id: 'postgres', connectionString: DATABASE_URL, max: POOL_SIZE });
const mastra = new Mastra({ agents: { bench }, storage, logger: new ConsoleLogger({ level: 'error' }) });
await mastra.getStorage().init();

const app = new Hono();
await new MastraServer({ mastra, app }).init();
serve({ fetch: app.fetch, hostname: HOST, port: 0 }, ({ port }) => announce(port));

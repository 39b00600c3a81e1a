// Google ADK's API server with its sessions in Postgres. It speaks Gemini's format, to GOOGLE_GEMINI_BASE_URL.
import { DatabaseSessionService, FunctionTool, Gemini, LlmAgent, LogLevel, setLogLevel } from '@google/adk';
import { AdkApiServer } from '@google/adk-devtools';
import { PostgreSqlDriver } from '@mikro-orm/postgresql';
import { z } from 'zod';
import { announce, DATABASE_URL, echo, HOST, INSTRUCTION, POOL_SIZE } from './setting.js';

const logLevel = LogLevel.ERROR;
setLogLevel(logLevel);
const parameters = z.object({ message: z.string() });
const agent = new LlmAgent({
  name: 'bench',
  model: new Gemini({ vertexai: false, apiKey: 'mock', model: 'gemini-2.5-flash' }),
  instruction: INSTRUCTION,
  tools: [new FunctionTool({ name: 'echo', description: 'Echo', parameters, execute: echo })],
});
const sessionService = new DatabaseSessionService({
  clientUrl: DATABASE_URL,
  driver: PostgreSqlDriver,
  pool: { max: POOL_SIZE },
});
await sessionService.init();

// Its own loader would bundle the agent from a folder, which would slow its start.
const file = { load: async () => agent, [Symbol.asyncDispose]: async () => {} };
const agentLoader = { listAgents: async () => [agent.name], getAgentFile: async () => file };
const api = new AdkApiServer({ agentLoader, sessionService, logLevel, otelToCloud: false, host: HOST, port: 0 });
await api.start();
announce(api.server.address().port);

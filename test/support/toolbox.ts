import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll } from '@jest/globals';
import { AgentPolicy, Grants, parseWith, type SessionInfo, toJson, ToolEntry } from '#core';
import { ConfigSchema } from '#platform/config/schema';
import { EgressPools } from '#platform/egress';
import { createLogger } from '#platform/logger';
import { ToolAssembly } from '#sdk/tools/assembly';
import { ArtifactStore } from '#store/artifacts/artifact-store';
import { Database } from '#store/database';
import { Memories } from '#store/memories';
import { openWorkspace } from '#tools/workspace/paths';
import { scratchFolder } from './processes.ts';
import { createDatabase } from './services.ts';

export let db: Database;
let databaseUrl: string;
const pools = new EgressPools();

beforeAll(async () => {
  databaseUrl = await createDatabase();
  db = new Database(databaseUrl, 4);
});
afterAll(() => Promise.all([db.close(), pools.close()]));

export async function createSession(tenant: string, { appName = 'app', userId = 'ada' } = {}): Promise<SessionInfo> {
  const id = randomUUID();
  const { key } = await db.prisma.session.create({ data: { tenant, id, appName, userId, initialState: '{}' } });
  return { id, key: String(key), appName, userId };
}

/** An agent's tools in a new tenant and session, called without an engine. */
export async function openToolbox(tools: unknown[], options: Record<string, any> = {}) {
  const tenant = { id: randomUUID(), grants: Grants.parse(options.grants ?? {}) };
  const workspaceRoot = scratchFolder();
  const config = ConfigSchema.parse({
    ...options.config,
    workspace: { root: workspaceRoot, ...options.config?.workspace },
  });
  const artifacts = new ArtifactStore(db, tenant.id, config.artifacts);
  const secrets = { get: async ({ secret }) => options.secrets?.[secret], put: async () => {} };
  const assembly = new ToolAssembly({
    config,
    extensions: [{ tools: options.extensions }],
    logger: createLogger('silent'),
    services: () => ({ artifacts, secrets, egress: pools.for(tenant), memory: new Memories(db, tenant.id) }),
  });
  const definition = {
    tools: tools.map((entry) => parseWith(ToolEntry, entry)),
    permissions: parseWith(AgentPolicy, options.permissions ?? {}),
  };
  const toolset = await assembly.toolsetFor(tenant, definition, { path: [], saving: true, ...options.toolset });
  const session = await createSession(tenant.id);
  const log = [];
  const context = {
    session,
    auth: { userId: session.userId, claims: options.claims ?? {} },
    signal: new AbortController().signal,
    history: async () => log,
  };
  const list = async () => toolset.list(context);
  const find = async (name: string) => (await list()).find((tool) => tool.name === name)!;
  return {
    tenant,
    session,
    assembly,
    artifacts,
    list,
    find,
    directory: (of = session) => openWorkspace({ workspaceRoot, tenant }, of),
    verdict: async (name: string, args = {}) =>
      (await (await find(name)).authorize?.(args, context)) ?? { decision: 'allow' },
    /** Runs a call as if it had been allowed, and logs its result. */
    async call(name: string, args = {}, extra = {}): Promise<any> {
      const tool = await find(name);
      const problem = await tool.check(args);
      if (problem) throw new Error(problem);
      const response = toJson(await tool.execute(args, { ...context, idempotencyKey: randomUUID(), ...extra }));
      log.push({ type: 'tool.result', response });
      return response;
    },
  };
}

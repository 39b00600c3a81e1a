import { isJsonObject } from '#core';

/** One POST to MCP or A2A may read or act. A method that is not listed here counts as acting. */
const MCP = new Set([
  'initialize',
  'notifications/initialized',
  'server/discover',
  'ping',
  'logging/setLevel',
  'completion/complete',
  'tools/list',
  'prompts/list',
  'prompts/get',
  'resources/list',
  'resources/templates/list',
  'resources/read',
]);
const A2A = new Set([
  'GetTask',
  'ListTasks',
  'SubscribeToTask',
  'GetExtendedAgentCard',
  'GetTaskPushNotificationConfig',
  'ListTaskPushNotificationConfigs',
  'tasks/get',
  'tasks/resubscribe',
  'agent/getAuthenticatedExtendedCard',
  'tasks/pushNotificationConfig/get',
  'tasks/pushNotificationConfig/list',
]);

export function readsMcp(body: unknown): boolean {
  return calls(MCP, body);
}

/** `path` is that of the REST binding, and empty for JSON-RPC. */
export function readsA2a(body: unknown, path: string): boolean {
  return path ? /^tasks\/[^/]+:subscribe$/.test(path) : calls(A2A, body);
}

function calls(methods: ReadonlySet<unknown>, body: unknown): boolean {
  return isJsonObject(body) && methods.has(body['method']);
}

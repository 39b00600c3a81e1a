import { userMessage } from '../a2a-client.ts';
import type { Belongings } from '../belongings.ts';
import { type Request, to } from '../route-walk.ts';
import { skillMd } from '../skill-files.ts';

export default function basics(own: Belongings): Request[] {
  const [tenant, desk, office] = [{ id: own.id }, { name: 'desk' }, { name: 'office', version: 1 }];
  const [chat, file] = [
    { id: 'chat', taskId: own.task },
    { id: 'chat', name: 'file' },
  ];
  const page = { collection: 'manual', id: 'page' };
  const message = { newMessage: 'parcel', appName: 'desk', userId: 'ann' };
  const said = [{ id: 'm', role: 'user', content: 'parcel', parts: [{ type: 'text', text: 'parcel' }] }];
  const completion = { model: 'desk', messages: said };
  const rpc = (method: string, params: object) => ({ jsonrpc: '2.0', id: 1, method, params });
  const a2aHeaders = { headers: { 'a2a-version': '1.0' } };
  const a2a = (method: string, params: object) => to('POST /agents/{name}/a2a', desk, rpc(method, params), a2aHeaders);
  const rest = (method: string, path: string, body?: object) =>
    to(`${method} /agents/{name}/a2a/{path}`, { ...desk, path }, body, a2aHeaders);
  const mcp = (method: string, params: object, query = '') =>
    to(`POST /mcp${query}`, {}, rpc(method, params), { headers: { accept: 'application/json, text/event-stream' } });
  const hooks = `tasks/${own.asked}/pushNotificationConfigs`;

  return [
    ...['/health', '/readiness', '/.well-known/agent-card.json', '/tenants', '/context'].map((at) => to(`GET ${at}`)),
    ...['/agents', '/providers', '/secrets', '/skills', '/knowledge', '/openai/models'].map((at) => to(`GET ${at}`)),
    to('GET /tenants/{id}', tenant),
    ...['', '/versions', '/versions/{version}'].map((at) => to(`GET /agents/{name}${at}`, office)),
    ...[desk, office].flatMap((agent) => [
      to('GET /agents/{name}/a2a/.well-known/agent-card.json', agent),
      to('GET /openai/models/{name}', agent),
    ]),
    ...['shopfront', 'office'].map((name) =>
      to('GET /public/{tenant}/agents/{name}/a2a/.well-known/agent-card.json', { tenant: own.id, name }, undefined, {
        status: name === 'office' ? 404 : 200,
      }),
    ),
    to('GET /providers/{name}', { name: 'own' }),
    to('GET /skills/{name}', { name: 'packing' }),
    ...['search?query=parcel', 'documents', 'documents/{id}'].map((at) =>
      to(`GET /knowledge/{collection}/${at}`, page),
    ),
    // It grows when the tenant's other users talk to an agent.
    to('GET /sessions', {}, undefined, { varies: true }),
    to('GET /sessions?userId=ann'),
    ...['', '/events', '/tasks', '/tasks/{taskId}', '/artifacts'].map((at) => to(`GET /sessions/{id}${at}`, chat)),
    ...['', '/versions'].map((at) => to(`GET /sessions/{id}/artifacts/{name}${at}`, file)),
    to('GET /sessions/{id}/artifacts/{name}', { id: 'asked', name: 'user:file' }),
    to('GET /sessions/{id}/run/ws', chat, { type: 'attach', invocationId: own.asked }),
    ...[own.run, own.asked, own.dropped].map((id) => to('GET /runs/{id}', { id })),
    to('GET /runs/{id}/events', { id: own.asked }),
    to('GET /pauses'),
    to('GET /memory?appName=desk&userId=ann&query=parcel'),
    to('GET /memory/entries?userId=ann'),
    to(`GET /downloads?link=${own.link}`, {}, undefined, {
      guess: { path: `/downloads?link=${own.link.slice(0, -4)}` },
    }),
    // It takes the state of a sign-in, which the tests of MCP's OAuth carry through.
    to('GET /oauth/callback?state=none&code=none', {}, undefined, { status: 400 }),
    ...['stream', 'messages'].map((at) => to(`GET /agents/{name}/chat/{id}/${at}`, { ...desk, id: 'asked' })),
    ...[`tasks/${own.run}`, 'tasks?contextId=chat&historyLength=9', hooks].map((path) => rest('GET', path)),
    to('GET /mcp', {}, undefined, { status: 405 }),

    a2a('GetTask', { id: own.run }),
    a2a('ListTasks', { historyLength: 9, includeArtifacts: true }),
    to('POST /agents/{name}/a2a', office, rpc('GetExtendedAgentCard', {}), a2aHeaders),
    mcp('tools/list', {}),
    mcp('tools/call', { name: 'desk', arguments: { invocationId: own.run } }),
    to('POST /agents/{name}/ag-ui', desk, { threadId: 'asked', runId: 'r', messages: [] }),
    to('POST /tenants', {}, { id: `${own.id}-twin` }),
    to('PATCH /tenants/{id}', tenant, { grants: { tools: ['*'] } }),
    to('PUT /agents/{name}', office, { type: 'tool', tool: 'echo', args: { message: 'changed' } }),
    to('PUT /providers/{name}', { name: 'own' }, { kind: 'openai', apiKey: 'changed' }),
    to('PUT /secrets/{name}', { name: 'token' }, { value: 'changed' }),
    to('PUT /skills/{name}', { name: 'packing' }, { files: { 'SKILL.md': skillMd('packing') } }),
    to('PUT /knowledge/{collection}/documents/{id}', page, { text: 'changed' }),
    to('PUT /knowledge/{collection}/documents/{id}', { ...page, id: 'second' }, { text: 'added' }),
    to('POST /sessions', {}, { appName: 'desk', userId: 'ann', sessionId: 'chat' }),
    to('PATCH /sessions/{id}', chat, { stateDelta: { note: 'changed' } }),
    ...['fork', 'memory'].map((at) => to(`POST /sessions/{id}/${at}`, chat)),
    to('POST /sessions/{id}/artifacts/{name}/link', file),
    to('PUT /sessions/{id}/artifacts/{name}', file, 'changed'),
    ...['run', 'run/sse'].map((at) => to(`POST /sessions/{id}/${at}`, chat, message)),
    to('POST /agents/{name}/ag-ui?userId=ann', desk, { threadId: 'chat', runId: 'r', messages: said }),
    to('POST /agents/{name}/chat', desk, { id: 'chat', messages: [{ ...said[0], id: 'n' }] }),
    to('POST /openai/chat/completions', {}, completion, { headers: { 'x-session-id': 'chat' } }),
    to('POST /openai/chat/completions', {}, { ...completion, user: 'ann' }),
    mcp('tools/call', { name: 'desk', arguments: { message: 'parcel', sessionId: 'chat' } }),
    mcp('tools/call', { name: 'desk', arguments: { message: 'parcel' } }, '?userId=ann'),
    a2a('SendMessage', { message: userMessage('parcel', { contextId: 'chat' }) }),
    rest('POST', 'message:send', { message: userMessage('parcel'), metadata: { userId: 'ann' } }),
    to('POST /runs/{id}/resume', { id: own.asked }, { answers: [{ pauseId: own.pause, decision: 'deny' }] }),
    rest('POST', `tasks/${own.dropped}:cancel`),
    to('POST /runs/{id}/cancel', { id: own.dropped }),
    to('POST /sessions/{id}/cancel', { id: 'dropped' }),
    to('POST /sessions/{id}/tasks/{taskId}/cancel', chat),

    rest('DELETE', `${hooks}/${own.receiver.id}`),
    to('DELETE /mcp', {}, undefined, { status: 405 }),
    to('DELETE /memory/entries/{id}', { id: own.memory }),
    to('DELETE /memory?userId=ann'),
    to('DELETE /sessions/{id}/artifacts/{name}', file),
    to('DELETE /sessions/{id}', chat),
    to('DELETE /knowledge/{collection}/documents/{id}', page),
    to('DELETE /knowledge/{collection}', page),
    to('DELETE /skills/{name}', { name: 'packing' }),
    to('DELETE /secrets/{name}', { name: 'token' }),
    to('DELETE /providers/{name}', { name: 'own' }),
    to('DELETE /agents/{name}', office),
  ];
}

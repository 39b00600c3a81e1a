import { Client, until } from './client.ts';
import { call, gate } from './puppets.ts';
import { skillMd } from './skill-files.ts';
import type { startWorld } from './world.ts';

export type World = Awaited<ReturnType<typeof startWorld>>;
export type Belongings = Awaited<ReturnType<typeof furnishBasics>>;

/** A tenant with agents, sessions and what goes with them. What it has set up holds `setup`, and what its user Ann has holds `data`. */
export async function furnishBasics(
  { admin, server, puppets, llm, tool }: World,
  id: string,
  setup: string,
  data: string,
) {
  const grants = { providers: ['*'], egress: [puppets.host] };
  const api = new Client(server.url, (await admin.ok('POST', '/tenants', { id, grants })).apiKey);
  await api.ok('PUT', '/secrets/token', { value: setup });
  await api.ok('PUT', '/providers/own', { kind: 'openai', baseUrl: `http://${puppets.host}/${setup}`, apiKey: setup });
  await api.ok('PUT', '/knowledge/manual/documents/page', { title: setup, text: `parcel ${setup}` });
  await api.ok('PUT', '/skills/packing', { files: { 'SKILL.md': skillMd('packing', setup, setup) } });

  const tools = [
    tool('refund', { description: setup, needsApproval: { by: 'user' }, headers: { token: { secret: 'token' } } }),
    tool('export', { execution: 'background' }, () => gate()),
  ];
  // It repeats all that it was told, recalled memories included, so whatever reaches a prompt reaches a reply.
  const mind = ({ said, results, messages }) =>
    results.length === 0 && /^(refund|export) /.test(said.at(-1))
      ? call(said.at(-1).split(' ')[0], { data })
      : JSON.stringify(messages);
  const fields = { instruction: setup, endUsers: true, clientWritable: ['note'], memory: { recall: true }, tools };
  await api.agent(llm(mind, fields), 'desk');
  await api.agent(llm(mind, { instruction: setup, description: setup }), 'office');
  await api.agent(llm(mind, { instruction: setup, publicCard: true }), 'shopfront');

  const ann = await api.token('ann');
  const state = { note: data, 'user:note': data };
  for (const sessionId of ['chat', 'asked', 'dropped'])
    await api.ok('POST', '/sessions', { appName: 'desk', userId: 'ann', sessionId, state });
  const run = await ann.run('chat', `export parcel ${data}`);
  const [asked, dropped] = [await ann.run('asked', `refund ${data}`), await ann.run('dropped', `refund ${data}`)];
  await until(() => tools[1].calls.length > 0);
  await ann.ok('POST', '/sessions/chat/memory');
  for (const name of ['file', 'user:file']) await ann.ok('PUT', `/sessions/chat/artifacts/${name}`, data);
  const receiver = { id: 'hook', url: `http://${puppets.host}/${setup}` };
  await api.ok('POST', `/agents/desk/a2a/tasks/${asked.invocationId}/pushNotificationConfigs`, receiver);
  return {
    id,
    setup,
    data,
    api,
    ann,
    receiver,
    run: run.invocationId,
    asked: asked.invocationId,
    pause: asked.pauses[0].id,
    dropped: dropped.invocationId,
    task: (await ann.ok('GET', '/sessions/chat/tasks')).items[0].id,
    memory: (await ann.ok('GET', '/memory/entries')).items[0].id,
    link: new URL((await ann.ok('POST', '/sessions/chat/artifacts/file/link')).url).searchParams.get('link')!,
  };
}

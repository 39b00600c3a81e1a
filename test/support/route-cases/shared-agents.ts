import { type RouteCases, to } from '../route-walk.ts';

const sharedAgents: RouteCases = async (own, { admin }) => {
  const agent = { name: `shared-${own.id}`, version: 1 };
  const definition = { type: 'llm', model: 'scripted/echo' };
  await admin.ok('PUT', `/shared-agents/${agent.name}`, definition);
  return [
    to('GET /shared-agents', {}, undefined, { varies: true }),
    ...['', '/versions', '/versions/{version}'].map((at) => to(`GET /shared-agents/{name}${at}`, agent)),
    to('PUT /shared-agents/{name}', agent, definition),
    to('DELETE /shared-agents/{name}', agent),
  ];
};
export default sharedAgents;

import { type RouteCases, to } from '../route-walk.ts';

const identity: RouteCases = async (own) => {
  const spare = async () => ({ id: own.id, keyId: (await own.api.ok('POST', '/keys', { name: own.setup })).id });
  const requests = [
    to('GET /me'),
    // Making a token for an approver adds to it.
    to('GET /audit', {}, undefined, { varies: true }),
    to('POST /tokens', {}, { userId: 'ann' }),
    // Only a server on its developer's machine prints a code.
    to('POST /sign-ins', {}, { code: 'none' }, { status: 401 }),
  ];
  for (const keys of ['/keys', '/tenants/{id}/keys']) {
    const key = await spare();
    requests.push(...['GET', 'POST'].map((method) => to(`${method} ${keys}`, key)));
    requests.push(to(`POST ${keys}/{keyId}/rotate`, key), to(`DELETE ${keys}/{keyId}`, key));
  }
  return requests;
};
export default identity;

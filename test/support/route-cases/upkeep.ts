import { type RouteCases, to } from '../route-walk.ts';

const upkeep: RouteCases = async (own, { admin }) => {
  const spare = await admin.ok('POST', '/tenants', { id: `${own.id}-spare` });
  // An export has the time at which it was made.
  const varies = true;
  return [
    to('GET /sessions/{id}/export', { id: 'chat' }, undefined, { varies }),
    to('GET /users/{id}/export', { id: 'ann' }, undefined, { varies }),
    to('GET /export', {}, undefined, { varies }),
    to('DELETE /users/{id}?wait=0', { id: 'ann' }, undefined, { last: true }),
    to('DELETE /tenants/{id}?wait=0', spare),
  ];
};
export default upkeep;

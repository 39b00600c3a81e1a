import { type RouteCases, to } from '../route-walk.ts';

const identity: RouteCases = async (own, { admin }) => {
  const spare = { id: own.id, keyId: (await admin.ok('POST', `/tenants/${own.id}/keys`)).id };
  return [
    to('GET /tenants/{id}/keys', spare),
    to('POST /tenants/{id}/keys', spare),
    to('POST /tokens', {}, { userId: 'ann' }),
    to('DELETE /tenants/{id}/keys/{keyId}', spare),
  ];
};
export default identity;

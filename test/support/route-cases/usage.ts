import { type RouteCases, to } from '../route-walk.ts';

const usage: RouteCases = async (own) => [
  to('GET /usage'),
  to('GET /tenants/{id}/usage', { id: own.id }),
  to('GET /settings'),
  to('PATCH /settings', {}, { retention: {} }),
];
export default usage;

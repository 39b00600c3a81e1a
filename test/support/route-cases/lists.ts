import { type Request, to } from '../route-walk.ts';

export default function lists(): Request[] {
  return [
    // These grow when the tenant's other users talk to an agent.
    ...['/runs', '/sessions?query=a'].map((at) => to(`GET ${at}`, {}, undefined, { varies: true })),
    ...['userId=ann', 'sessionId=chat&userId=ann'].map((filter) => to(`GET /runs?${filter}`)),
  ];
}

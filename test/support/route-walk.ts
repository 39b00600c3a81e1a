import { readdir } from 'node:fs/promises';
import { type Belongings, furnishBasics, type World } from './belongings.ts';

export interface Request {
  /** As in the reference: `GET /sessions/{id}`. */
  route: string;
  method: string;
  path: string;
  body?: unknown;
  headers?: object;
  /** What its owner gets, where that is not 200. */
  status?: number;
  /** A read whose reply may change while strangers call, such as a count of requests. */
  varies?: boolean;
  /** It removes what other requests need, so it follows them all. */
  last?: boolean;
  /** What a stranger sends in its place, where the request itself holds a credential. */
  guess?: Partial<Request>;
}

/**
 * The default export of each file in route-cases/. It adds its feature's things to the tenant, with `own.setup` in what
 * the tenant sets up and `own.data` in what is Ann's, and returns a valid request for each of the feature's routes.
 */
export type RouteCases = (own: Belongings, world: World) => Request[] | Promise<Request[]>;

/** `to('PUT /secrets/{name}', { name: 'token' }, { value: 'x' })`. The route may end with a query. */
export function to(route: string, ids: object = {}, body?: unknown, more: Partial<Request> = {}): Request {
  const [method, template] = route.split(' ');
  const path = template.replaceAll(/{(\w+)}/g, (_match, name) => ids[name]);
  return { route: route.split('?')[0], method, path, body, ...more };
}

const FOLDER = new URL('route-cases/', import.meta.url);

const turnOf = ({ method, last }: Request): number => (last ? 3 : ({ GET: 0, DELETE: 2 }[method] ?? 1));

/** A tenant with one of everything, and the requests about it: reads, then changes, then deletions. */
export async function furnish(world: World, id: string, setup: string, data: string) {
  const own = await furnishBasics(world, id, setup, data);
  const requests: Request[] = [];
  for (const file of (await readdir(FOLDER)).toSorted()) {
    const cases: RouteCases = (await import(`./route-cases/${file}`)).default;
    requests.push(...(await cases(own, world)));
  }
  return { ...own, requests: requests.toSorted((a, b) => turnOf(a) - turnOf(b)) };
}

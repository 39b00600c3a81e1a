import * as fc from 'fast-check';
import type { Client } from '../support/client.ts';
import type { Request } from '../support/route-walk.ts';
import { spoiled, valuesFor } from './values.ts';

const REPLY_MS = 30_000;
const BUG_IN_A_PROTOCOL = /internal_error|"code":-32603/;

const inUrl = (value: unknown) =>
  encodeURIComponent((typeof value === 'string' ? value : `${JSON.stringify(value)}`).toWellFormed());

/** Requests that differ from a valid one in its body or in one parameter, so that the rest still finds its target. */
export function variantsOf(valid: Request, operation: any, document: any): fc.Arbitrary<Request> {
  const values = (schema: object) => valuesFor(schema, document.components.schemas, ['known', '1', '2027-02-30']);
  const withBody = (body: unknown) => ({ ...valid, body: JSON.stringify(body) });
  const bodySchema = operation.requestBody?.content['application/json']?.schema;
  const [path, query] = valid.path.split('?');
  const parameters = (operation.parameters ?? []).map(({ name, in: place, schema }) =>
    values(schema).map((value): Request => {
      if (place === 'header') return { ...valid, headers: { ...valid.headers, [name]: inUrl(value) } };
      if (place === 'path') {
        const at = operation.path.split('/').indexOf(`{${name}}`);
        return { ...valid, path: [path.split('/').with(at, inUrl(value)).join('/'), query].join('?') };
      }
      const others = query?.split('&').filter((pair) => !pair.startsWith(`${name}=`)) ?? [];
      return { ...valid, path: `${path}?${[...others, `${name}=${inUrl(value)}`].join('&')}` };
    }),
  );
  return fc.oneof(
    parameters.length > 0 ? fc.oneof(...parameters) : fc.constant({ ...valid, path: `${path}?a=%00` }),
    ...(bodySchema ? [{ weight: 2, arbitrary: values(bodySchema).map(withBody) }] : []),
    ...(valid.body ? [{ weight: 3, arbitrary: spoiled(valid.body).map(withBody) }] : []),
  );
}

/** It reads a stream to its end, so one that hangs is a fault too. */
export async function replyTo(client: Client, { method, path, body, headers }: Request, document: any) {
  const request = `${method} ${path} ${typeof body === 'string' ? body : JSON.stringify(body)}`;
  const outside = path.split('?')[0] in document.paths ? '/../..' : '';
  try {
    const response = await client.fetch(method, outside + path, body, headers, AbortSignal.timeout(REPLY_MS));
    const text = await response.text();
    const isFault = response.status >= 500 || (response.ok && BUG_IN_A_PROTOCOL.test(text));
    return { request, status: response.status, isFault, text: text.slice(-300) };
  } catch (error) {
    return { request, status: 0, isFault: true, text: String(error) };
  }
}

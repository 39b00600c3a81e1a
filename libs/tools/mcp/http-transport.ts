import { AsyncLocalStorage } from 'node:async_hooks';
import {
  extractWWWAuthenticateParams,
  type FetchLike,
  isJSONRPCRequest,
  StreamableHTTPClientTransport,
} from '@modelcontextprotocol/client';
import { fetch, type RequestInit } from 'undici';
import { JsonMeter, KeelsonError, messageOf } from '#core';
import type { Egress } from '#platform/egress';
import { MAX_RESULT_DEPTH } from '../exact-json.ts';
import { Challenge, STREAM_CUT } from './failures.ts';

/** A server may ask for none, and would then have us spin. */
const MIN_RECONNECT_MS = 100;

interface Allowance {
  /** What the responses to one operation, such as all the pages of a list, may still add up to. */
  bytes: number;
  refusal?: KeelsonError;
}

const allowances = new AsyncLocalStorage<Allowance>();

/** The SDK takes a stream that we cut for one that was lost, so the cause is kept beside it. */
export async function withinBytes<Result>(bytes: number, work: () => Promise<Result>): Promise<Result> {
  const allowance: Allowance = { bytes };
  try {
    return await allowances.run(allowance, work);
  } catch (error) {
    throw allowance.refusal ?? error;
  }
}

/** Goes through the guard, and caps what it reads. Timeouts are the caller's. */
export function guardedFetch(egress: Egress, maxBytes: number): FetchLike {
  const { dispatcher } = egress;
  return async (url, init) => {
    const allowance = allowances.getStore() ?? { bytes: maxBytes };
    const { body, status, statusText, headers } = await fetch(url, { ...(init as RequestInit), dispatcher });
    const meter = new JsonMeter(MAX_RESULT_DEPTH);
    const cap = new TransformStream<Uint8Array, Uint8Array>({
      transform(chunk, controller): void {
        allowance.bytes -= chunk.length;
        if (allowance.bytes < 0) throw tooMuch(allowance, `more than ${maxBytes} bytes.`);
        try {
          meter.add(chunk);
        } catch (error) {
          throw tooMuch(allowance, `too much. ${messageOf(error)}`);
        }
        controller.enqueue(chunk);
      },
    });
    return new Response(body?.pipeThrough(cap), { status, statusText, headers: [...headers] });
  };
}

function tooMuch(allowance: Allowance, what: string): KeelsonError {
  return (allowance.refusal = new KeelsonError('response_too_large', `The server answered, but with ${what}`));
}

/** Leaves challenges to its caller, and fails a request whose stream is lost, where the SDK would wait for ever. */
export class HttpTransport extends StreamableHTTPClientTransport {
  constructor(url: string, send: FetchLike, credentials: () => Record<string, string>) {
    super(new URL(url), {
      async fetch(target, init) {
        const headers = { ...credentials(), ...Object.fromEntries(new Headers(init?.headers)) };
        const response = await send(target, { ...init, headers });
        if (response.status !== 401 && response.status !== 403) return response;
        const challenge = new Challenge(extractWWWAuthenticateParams(response));
        if (response.status === 403 && !challenge.wantsMoreScope) return response;
        await response.body?.cancel();
        throw challenge;
      },
      reconnectionScheduler(reconnect, delay) {
        const timer = setTimeout(reconnect, Math.min(Math.max(delay, MIN_RECONNECT_MS), 60_000));
        return () => clearTimeout(timer);
      },
    });
  }

  override send(...[message, options]: Parameters<StreamableHTTPClientTransport['send']>): Promise<void> {
    if (!isJSONRPCRequest(message) || options?.onRequestStreamEnd) return super.send(message, options);
    const error = { code: STREAM_CUT, message: 'The connection ended before the answer' };
    // After a real answer, the client ignores this second one.
    const onRequestStreamEnd = (): void => this.onmessage?.({ jsonrpc: '2.0', id: message.id, error });
    return super.send(message, { ...options, onRequestStreamEnd });
  }
}

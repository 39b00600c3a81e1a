import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import { Connection } from './connection.ts';
import { isApiError, NetworkError } from './errors.ts';

beforeEach(() => void jest.useFakeTimers());
afterEach(() => void jest.useRealTimers());

const refusal = (status: number, code: string, seconds = '1') =>
  Response.json({ code, error: 'No.' }, { status, headers: { 'retry-after': seconds } });

/** Its server gives these replies, and then succeeds. */
function answering(...replies: (Response | Error)[]) {
  const times: number[] = [];
  const connection = new Connection({
    url: 'http://127.0.0.1',
    fetch: async () => {
      times.push(Date.now());
      const reply = replies.shift() ?? Response.json('done');
      return reply instanceof Error ? Promise.reject(reply) : reply;
    },
  });
  return { connection, times };
}

async function outcomeOf(request: Promise<unknown>): Promise<any> {
  const outcome = request.catch((error: unknown) => error);
  await jest.advanceTimersByTimeAsync(60_000);
  return outcome;
}

test('a throttled write is sent again, no sooner than the server asks', async () => {
  const { connection, times } = answering(refusal(429, 'rate_limited', '7'));
  expect(await outcomeOf(connection.post('/keys', {}))).toBe('done');
  expect(times[1]! - times[0]!).toBeGreaterThanOrEqual(7000);
});

test.each([
  ['budget_exceeded', 429, '1'],
  ['rate_limited', 429, '3600'],
  ['unavailable', 503, '1'],
])('a write that meets %s (%d, retry after %s) is not sent again', async (code, status, seconds) => {
  const error = await outcomeOf(answering(refusal(status, code, seconds)).connection.post('/keys', {}));
  expect([isApiError(error, code), isApiError(error, 'not_found')]).toEqual([true, false]);
  expect(error).toMatchObject({ status, retryAfterMs: Number(seconds) * 1000 });
});

test("a read outlasts an outage and a proxy's error page", async () => {
  const { connection } = answering(
    refusal(503, 'unavailable'),
    new Response('<html>', { status: 502 }),
    new Error('reset'),
  );
  expect(await outcomeOf(connection.get('/runs'))).toBe('done');
});

test('an address that never answers is given up after three attempts', async () => {
  const { connection, times } = answering(...Array.from({ length: 9 }, () => new Error('refused')));
  expect(await outcomeOf(connection.get('/runs'))).toBeInstanceOf(NetworkError);
  expect(times).toHaveLength(3);
});

test('an abort ends the wait for another attempt', async () => {
  const leaving = new AbortController();
  const request = answering(refusal(429, 'rate_limited', '20')).connection.get('/runs', { signal: leaving.signal });
  await jest.advanceTimersByTimeAsync(1000);
  leaving.abort(new Error('left'));
  await expect(request).rejects.toThrow('left');
});

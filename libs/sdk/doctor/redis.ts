import { messageOf } from '#core';
import { CHECK_TIMEOUT_MS, failed, ok, type Verdict, warning } from './finding.ts';

export async function* checkRedis(url: string | undefined): AsyncGenerator<Verdict, void, void> {
  if (url === undefined) return yield ok('None is configured, so Postgres carries queues and live events.');
  const [{ Redis }, { RedisConnection }] = await Promise.all([import('ioredis'), import('bullmq')]);
  // The error of a URL that does not parse would quote its password.
  if (!URL.canParse(url)) return yield failed('Its URL is not valid.', 'Percent-encode the password in it.');
  const redis = new Redis(url, {
    lazyConnect: true,
    connectTimeout: CHECK_TIMEOUT_MS,
    commandTimeout: CHECK_TIMEOUT_MS,
    retryStrategy: () => null,
  });
  let refusal: unknown;
  redis.on('error', (error) => (refusal ??= error));
  try {
    await redis.connect();
    const info = await redis.info();
    const field = (name: string): string => new RegExp(`^${name}:(.*)$`, 'm').exec(info)?.[1] ?? '';
    const [version, oldest] = [field('redis_version'), RedisConnection.minimumVersion];
    yield version.localeCompare(oldest, 'en', { numeric: true }) >= 0
      ? ok(`Redis ${version} answers.`)
      : failed(`Redis ${version} is too old for the queue.`, `Upgrade it to ${oldest} or newer.`);
    if (field('role') === 'slave') yield failed('It is a replica.', "Use the primary's address.");
    const policy = field('maxmemory_policy');
    if (policy && policy !== 'noeviction')
      yield warning(`With the policy ${policy}, it may drop queued tasks.`, 'Set maxmemory-policy to noeviction.');
  } catch (error) {
    yield failed(
      `Cannot use Redis: ${messageOf(refusal ?? error)}`,
      'Check REDIS_URL or [redis] url, and that the server is running.',
    );
  } finally {
    redis.disconnect();
  }
}

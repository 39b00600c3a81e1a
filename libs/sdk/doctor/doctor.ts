import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '#core';
import { type Config, loadConfig } from '#platform/config/config';
import { configFileOf } from '#platform/config/config-place';
import { assertEgressRules } from '#platform/egress';
import { resolveKeys } from '#platform/local-keys';
import { type Extension, loadExtensions } from '../extensions.ts';
import { checkDatabase } from './database.ts';
import { CHECK_TIMEOUT_MS, failed, type Finding, ok, type Verdict, warning } from './finding.ts';
import { checkModels } from './models.ts';
import { checkRedis } from './redis.ts';

/** Whether a server would start and work with this configuration. It only reads, and calls no model. */
export async function examine(file: string | undefined): Promise<Finding[]> {
  let config: Config | undefined;
  const settings = await check('config', async function* () {
    const loaded = loadConfig({ file });
    config = loaded.config;
    assertEgressRules(config.egress.allow);
    // With the embedded database it would generate them.
    if (config.database.url) await resolveKeys(config);
    const path = configFileOf({ file });
    yield ok(path ? `${path} is valid.` : 'There is no config.toml: the environment and the defaults apply.');
    yield* loaded.notices.map((notice) => warning(notice, 'Remove one of the two.'));
  });
  if (!config) return settings;
  const { extensions: paths, redis } = config;

  let extensions: Extension[] = [];
  const code = await check('extensions', async function* () {
    extensions = await loadExtensions(paths);
    const tools = extensions.flatMap((extension) => extension.tools ?? []).map(({ name }) => name);
    if (paths.length > 0) yield ok(`${paths.length} loaded. Tools: ${tools.join(', ') || 'none'}.`);
  });
  const services = await Promise.all([
    check('database', () => checkDatabase(config!)),
    check('redis', () => checkRedis(redis.url)),
    check('models', () => checkModels(config!, extensions)),
  ]);
  return [settings, code, ...services].flat();
}

/** An error ends the check of one part. Ours name their cure. */
async function check(part: string, verdicts: () => AsyncIterable<Verdict>): Promise<Finding[]> {
  const found: Verdict[] = [];
  const gather = async (): Promise<void> => {
    for await (const verdict of verdicts()) found.push(verdict);
  };
  const timer = new AbortController();
  const giveUp = async (): Promise<never> => {
    await sleep(3 * CHECK_TIMEOUT_MS, undefined, { signal: timer.signal });
    throw new Error('It does not answer. Check its address, and that it is not stalled.');
  };
  await Promise.race([gather(), giveUp()]).catch((error: unknown) => found.push(failed(messageOf(error))));
  timer.abort();
  return found.map((verdict) => ({ part, ...verdict }));
}

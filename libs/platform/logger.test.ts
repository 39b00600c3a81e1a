import { expect, test } from '@jest/globals';
import { runScript } from '../../test/support/scripts.ts';
import { parseLogLevels } from './log-levels.ts';
import { createLogger, moduleLogger } from './logger.ts';

async function logged(prelude) {
  const script = runScript(`
    import { createLogger } from '#platform/logger';
    ${prelude}
    const logger = createLogger('info');
    logger.debug('hidden');
    logger.info({ tenant: 'acme' }, 'ready');`);
  expect(await script.exited).toBe(0);
  return script.output();
}

test('a pipe gets one JSON line for each entry at or above the level', async () => {
  expect(JSON.parse(await logged(''))).toMatchObject({ level: 'info', tenant: 'acme', msg: 'ready' });
});

test('a terminal gets a readable line', async () => {
  expect(await logged('process.stdout.isTTY = true;')).toMatch(/^\[[\d:]{8}\].*INFO.*ready.*acme.*\n$/);
});

test('a module may be louder or quieter than the rest', () => {
  const lines = [];
  const root = createLogger('warn, runtime=debug,http=silent', { write: (line) => lines.push(JSON.parse(line)) });
  for (const module of ['runtime', 'http', 'bus']) {
    moduleLogger(root, module).debug('detail');
    moduleLogger(root, module).warn('trouble');
  }
  expect(lines.map(({ module, msg }) => `${module} ${msg}`)).toEqual([
    'runtime detail',
    'runtime trouble',
    'bus trouble',
  ]);
});

test.each(['loud', 'info,runtim=debug', 'runtime=', 'runtime'])('"%s" is no setting of levels', (text) => {
  expect(parseLogLevels(text)).toBeUndefined();
});

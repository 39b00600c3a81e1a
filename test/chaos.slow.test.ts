import { expect, test } from '@jest/globals';
import { runChaos } from './chaos/chaos.ts';

test('nothing is lost, repeated or stuck while processes, Postgres and Redis fail', async () => {
  const { findings } = await runChaos({ runs: 100, seed: 'short', bus: 'redis', seconds: 120 });
  expect(Object.entries(findings).filter(([, lines]) => lines.length > 0)).toEqual([]);
}, 300_000);

import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../test/support/client.ts';
import { gate } from '../test/support/puppets.ts';
import { percentile, rounded, type Row } from './figures.ts';
import { BUSES, openRig } from './rig.ts';

const CANCELS = 200;
const CANCEL_GOAL_MS = 100;
const TAKEOVERS = 5;
const DEFAULT_LEASE_MS = 10_000;
const RENEWAL_MS = DEFAULT_LEASE_MS / 4;

/** From sending a cancel to one replica until the stream on the other has ended. */
export async function* cancel(): AsyncGenerator<Row> {
  for (const bus of BUSES) {
    await using rig = await openRig({ bus });
    const { api, puppets } = rig;
    const other = api.on(await rig.start());
    const agent = puppets.llm(() => ['So far', gate()]);
    const appName = await api.agent(agent);
    const samples: number[] = [];
    for (let i = 0; i < CANCELS; i++) {
      const stream = await api.sse(`s${i}`, 'go', { appName, userId: 'user' });
      await stream.waitFor('delta');
      const began = performance.now();
      const cancelling = other.ok('POST', `/runs/${stream.runId}/cancel`, {});
      const events = await stream.done;
      samples.push(performance.now() - began);
      assert.deepEqual(
        [stream.text, events.at(-1).status, (await cancelling).status],
        ['So far', 'cancelled', 'cancelled'],
      );
      await until(() => agent.prompts[i].isCut);
    }
    yield { bus, ...spreadOf(samples, CANCEL_GOAL_MS) };
  }
}

/** From `kill -9` until a follower on the other replica gets that replica's first event of the run. */
export async function* takeover(): AsyncGenerator<Row> {
  await using rig = await openRig();
  const { api, puppets } = rig;
  const samples: number[] = [];
  for (let i = 0; i < TAKEOVERS; i++) {
    const doomed = await rig.start();
    const agent = puppets.llm(() => (agent.prompts.length === 1 ? ['Cut', gate()] : 'Whole'));
    const session = await api.session(agent);
    const { runId } = await api.on(doomed).sse(session);
    const follower = await api.stream('GET', `/runs/${runId}/events`);
    await follower.waitFor('delta');
    // The first dies with its lease fresh, which is the worst case; the others at points between two renewals.
    await sleep((i * RENEWAL_MS) / TAKEOVERS);
    const began = performance.now();
    await doomed.kill();
    await follower.waitFor('retry');
    samples.push(performance.now() - began);
    assert.deepEqual([(await follower.done).at(-1).status, follower.text], ['completed', 'Whole']);
  }
  yield { 'lease ms': DEFAULT_LEASE_MS, ...spreadOf(samples, DEFAULT_LEASE_MS + 2000) };
}

function spreadOf(samples: number[], goalMs: number): Row {
  return {
    samples: samples.length,
    'median ms': rounded(percentile(samples, 0.5), 1),
    'p99 ms': rounded(percentile(samples, 0.99), 1),
    'max ms': rounded(percentile(samples, 1), 1),
    'goal ms': goalMs,
    'over goal': samples.filter((ms) => ms > goalMs).length,
  };
}

import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { query } from '../../test/support/services.ts';
import { type Row, shown, spread } from '../figures.ts';
import { AGENT, inLanes, scriptOf } from '../load.ts';
import { options, scaled } from '../options.ts';
import { liveMbOf, PROFILABLE } from '../profile.ts';
import { openRig } from '../rig.ts';

/** The connections that the load opened are closed after a minute, which is work for Postgres. */
const SETTLE_MS = 65_000;
const WATCH_MS = 10_000;
const RESUMED = 32;

/**
 * Two servers have made as many runs, so their heaps have seen the same work. The runs of one have ended, and those of
 * the other wait for approval. Each has its own Postgres, and they are watched at the same time.
 */
export async function* waiting(): AsyncGenerator<Row> {
  const count = scaled(10_000);
  await using none = await openRig({ env: PROFILABLE });
  await using many = await openRig({ env: PROFILABLE });
  const lanes = [];
  for (const rig of [none, many]) {
    const needsApproval = rig === many;
    const appName = await rig.api.agent({ ...AGENT, tools: [{ type: 'builtin', name: 'echo', needsApproval }] });
    console.error(`waiting: ${count} runs that ${needsApproval ? 'wait' : 'end'}`);
    const runs = await inLanes(count, async () => {
      const session = crypto.randomUUID();
      const { question, answer } = scriptOf(session)({ tokens: 5, tools: 1 });
      const { events: _, ...run } = await rig.api.run(session, question, { appName, userId: `user-${session}` });
      assert.equal(run.status, needsApproval ? 'waiting' : 'completed');
      return { run, answer };
    });
    // Or Postgres would do these while it is watched.
    for (const chore of ['VACUUM ANALYZE', 'CHECKPOINT']) await query(rig.databaseUrl, chore);
    lanes.push({ rig, runs, cpu: [] as number[], postgres: [] as number[], mb: [] as number[] });
  }

  // V8 collects the load's garbage some time after a process falls idle, at the cost of a minute of idling.
  const liveMb = await Promise.all(lanes.map(({ rig }) => liveMbOf(rig.server)));
  await sleep(SETTLE_MS);
  for (let round = 0; round < options.rounds; round++) {
    await Promise.all(
      lanes.map(async ({ rig, cpu, postgres, mb }) => {
        const { cpuMs, storeMs, wallMs, peakMb } = await rig.measure(() => sleep(WATCH_MS));
        cpu.push((cpuMs * 1000) / wallMs);
        postgres.push((storeMs * 1000) / wallMs);
        mb.push(peakMb);
      }),
    );
  }

  for (const [index, { rig, cpu, postgres, mb }] of lanes.entries()) {
    yield {
      'runs made': count,
      waiting: rig === many ? count : 0,
      'CPU ms/s': spread(cpu),
      'of it Postgres': spread(postgres),
      'resident MB': spread(mb),
      'live heap MB': shown(liveMb[index]),
    };
  }
  for (const { run, answer } of lanes[1].runs.slice(0, RESUMED))
    assert.equal((await many.api.answer(run, { decision: 'approve' })).body.output, answer);
}

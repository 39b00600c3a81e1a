import assert from 'node:assert/strict';
import { rounded, type Row, times } from './figures.ts';
import { openRig } from './rig.ts';

const WINDOWS = [100, 1900];
const WINDOW_TURNS = 100;
const SESSIONS = 3;
const MAP_REPEATS = 20;

/** Sessions of 2,000 turns with a 40-item compaction trigger. Several take turns, since CPU is counted in ticks of 10 ms. */
export async function* long(): AsyncGenerator<Row> {
  await using rig = await openRig();
  const filler = times(100, (i) => ` word${i}`).join('');
  const agent = rig.puppets.llm(
    ({ system, said }) => {
      agent.prompts.length = 0;
      return system.startsWith('Summarise') ? filler : [said.at(-1)!, filler];
    },
    { compaction: { maxItems: 40 } },
  );
  const play = async (sessions: string[], from: number, to: number) => {
    for (let turn = from; turn < to; turn++) {
      for (const session of sessions)
        assert.equal((await rig.api.run(session, `turn ${turn}`)).output, `turn ${turn}${filler}`);
    }
  };
  // Or the early turns would also pay for the compiler's warm-up, and flatter the ratio.
  await play([await rig.api.session(agent)], 0, 3000);
  const sessions = await Promise.all(times(SESSIONS, () => rig.api.session(agent)));
  let played = 0;
  let first: number | undefined;
  for (const from of WINDOWS) {
    await play(sessions, played, from);
    played = from + WINDOW_TURNS;
    const { cpuMs, wallMs } = await rig.measure(() => play(sessions, from, played));
    const turns = WINDOW_TURNS * SESSIONS;
    first ??= cpuMs;
    yield {
      turns: `${from}–${played}`,
      'CPU ms/turn': rounded(cpuMs / turns, 2),
      'wall ms/turn': rounded(wallMs / turns, 2),
      'CPU ratio': rounded(cpuMs / first, 2),
    };
  }
}

/** A map with one model call for each item. */
export async function* map(): AsyncGenerator<Row> {
  await using rig = await openRig();
  const agent = rig.puppets.llm(({ system }) => system, { instruction: 'about {{item}}' });
  const appName = await rig.api.agent({ type: 'map', over: 'state.items', agent });
  const repeat = async (size: number) => {
    const items = times(size, (i) => `item ${i}`);
    for (let i = 0; i < MAP_REPEATS; i++) {
      const { output } = await rig.api.run(crypto.randomUUID(), 'go', {
        appName,
        userId: 'user',
        stateDelta: { items },
      });
      assert.deepEqual(
        output,
        items.map((item) => `about ${item}`),
      );
      agent.prompts.length = 0;
    }
  };
  await repeat(400);
  let first: number | undefined;
  for (const items of [40, 400]) {
    const { cpuMs, wallMs } = await rig.measure(() => repeat(items));
    first ??= cpuMs;
    yield {
      items,
      'CPU ms': rounded(cpuMs / MAP_REPEATS),
      'wall ms': rounded(wallMs / MAP_REPEATS),
      'CPU ratio': rounded(cpuMs / first, 1),
    };
  }
}

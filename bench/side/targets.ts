import { median, type Row, shown } from '../figures.ts';
import { samplesOf, titleOf } from './contest.ts';
import { PEERS } from './peers.ts';

/** The relay is a yardstick, and no rival. */
const RIVALS = Object.keys(PEERS).filter((name) => name !== 'relay');
const TURNS = 'turns/CPU-s';

/** The bound is on Keelson's figure: as a multiple of the best of `against`, or else as it is. */
type Target = [workload: string, figure: string, side: '≥' | '≤', bound: number, against?: string[]];

const TARGETS: Target[] = [
  ['chat', TURNS, '≥', 4, RIVALS],
  ['chat', TURNS, '≥', 15, ['mastra']],
  ['chat', TURNS, '≥', 15, ['adk']],
  ['tools', TURNS, '≥', 4, RIVALS],
  ['anthropic-chat', TURNS, '≥', 2, RIVALS],
  ['anthropic-tools', TURNS, '≥', 2, RIVALS],
  ['gemini-chat', TURNS, '≥', 2, RIVALS],
  ['gemini-tools', TURNS, '≥', 2, RIVALS],
  ['paced', 'CPU µs/token', '≤', 0.5, RIVALS],
  ['paced', 'first token p99 ms', '≤', 0.1, RIVALS],
  ['crowd', 'peak MB', '≤', 1.5, ['relay']],
  ['stored', 'stored MB', '≤', 0.4],
  ['start', 'ready s', '≤', 1.5],
  ['start', 'idle MB', '≤', 170],
];

/** The targets whose figures this run has measured. */
export function targets(): Row[] {
  return TARGETS.flatMap(([workload, figure, side, bound, against]) => {
    const mediansOf = (names: string[]) =>
      names.flatMap((name) => {
        const values = samplesOf(workload, figure, name);
        return values ? { name, value: median(values) } : [];
      });
    const [own] = mediansOf(['keelson']);
    const best = mediansOf(against ?? [])
      .sort((a, b) => a.value - b.value)
      .at(side === '≥' ? -1 : 0);
    if (!own || (against && !best)) return [];
    const reached = own.value / (best?.value ?? 1);
    return {
      workload,
      figure,
      Keelson: shown(own.value),
      against: best ? `${shown(best.value)}, ${titleOf(best.name)}` : '',
      ratio: best ? `${shown(reached)}×` : '',
      target: `${side} ${bound}${best ? '×' : ''}`,
      'of target': `${Math.round((100 * reached) / bound)}%`,
      met: (side === '≥' ? reached >= bound : reached <= bound) ? 'yes' : 'NO',
    };
  });
}

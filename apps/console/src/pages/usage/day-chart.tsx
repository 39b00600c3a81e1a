import { type KeyboardEvent, type ReactNode, useState } from 'react';
import type { UsageTotals } from '#core/api/usage';
import { amountOf, formatDay, type Measure } from './measures.ts';

const TICKS = [0, 1, 2, 3, 4];
const DAY_LABELS = 5;
const STEPS: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity };

/** The round distance between two lines of the grid. */
function stepFor(most: number, isCount: boolean): number {
  const least = Math.max(most / (TICKS.length - 1), isCount ? 1 : 0) || 1;
  const power = 10 ** Math.floor(Math.log10(least));
  const steps = [1, 1.5, 2, 2.5, 3, 4, 5, 8, 10].map((factor) => factor * power);
  return steps.find((step) => step >= least && (!isCount || Number.isInteger(step)))!;
}

/** Columns by day. It is drawn in percentages, so it needs no measuring. The pointer or the arrow keys pick a day. */
export function DayChart({ rows, measure }: { rows: (UsageTotals & { day: string })[]; measure: Measure }): ReactNode {
  const [picked, setPicked] = useState<number>();
  const amounts = rows.map((row) => amountOf(measure, row));
  const step = stepFor(Math.max(...amounts), amounts.every(Number.isInteger));
  const scale = 100 / (step * (TICKS.length - 1));
  const slot = 100 / rows.length;
  const parts = Object.entries(measure.parts);
  const every = Math.ceil(rows.length / DAY_LABELS);
  const shown = rows[picked ?? -1];

  function move(event: KeyboardEvent): void {
    const by = STEPS[event.key];
    if (!by) return;
    event.preventDefault();
    setPicked(Math.max(0, Math.min(rows.length - 1, (picked ?? rows.length) + by)));
  }
  return (
    <figure className="day-chart">
      <figcaption className="row wrap numeric" aria-live="polite">
        <strong>{shown ? formatDay(shown.day) : `${formatDay(rows[0]!.day)} to ${formatDay(rows.at(-1)!.day)}`}</strong>
        {parts.map(([name, part], index) => (
          <span key={name} className="legend" data-part={index}>
            <span className="muted">{name}</span>{' '}
            {measure.format((shown ? [shown] : rows).reduce((sum, row) => sum + part(row), 0))}
          </span>
        ))}
      </figcaption>
      <svg
        role="img"
        tabIndex={0}
        aria-label={`${measure.label} by day. The arrow keys pick a day, and the table below has the same figures.`}
        onKeyDown={move}
        onBlur={() => setPicked(undefined)}
        onPointerLeave={() => setPicked(undefined)}
      >
        {TICKS.map((tick) => {
          const y = `${100 - tick * step * scale}%`;
          return (
            <g key={tick}>
              <line x2="100%" y1={y} y2={y} />
              <text x={-8} y={y} dy={4} textAnchor="end">
                {measure.format(tick * step)}
              </text>
            </g>
          );
        })}
        {rows.map((row, index) => {
          const heights = parts.map(([, part]) => part(row) * scale);
          const topOf = (part: number): number => heights.slice(0, part + 1).reduce((y, height) => y - height, 100);
          return (
            <g key={row.day} onPointerEnter={() => setPicked(index)}>
              <rect
                className="slot"
                data-picked={index === picked}
                x={`${index * slot}%`}
                width={`${slot}%`}
                height="100%"
              />
              {heights.map((height, part) => (
                <rect
                  key={part}
                  data-part={part}
                  rx={1.5}
                  x={`${(index + 0.16) * slot}%`}
                  width={`${slot * 0.68}%`}
                  y={`${topOf(part)}%`}
                  height={`${height}%`}
                />
              ))}
              {(rows.length - 1 - index) % every === 0 && (
                <text x={`${(index + 0.5) * slot}%`} y="100%" dy={18} textAnchor="middle">
                  {formatDay(row.day)}
                </text>
              )}
            </g>
          );
        })}
      </svg>
    </figure>
  );
}

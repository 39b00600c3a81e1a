import { useVirtualizer } from '@tanstack/react-virtual';
import { Bot, ChartGantt, FoldVertical, Hand, Play, Sparkles, Wrench } from 'lucide-react';
import { memo, type ReactNode, useEffect, useLayoutEffect, useMemo, useRef, useState } from 'react';
import type { WireEvent } from '#client/index';
import { Status } from '../design/badge.tsx';
import { formatCost, formatCount, formatDuration } from '../design/figures.tsx';
import { Empty } from '../design/states.tsx';
import { SpanDialog } from './span-dialog.tsx';
import { flatten, runsOf, scaleOf, type Span } from './spans.ts';
import './timeline.css';

const ROW_PX = 30;
const LOOKS = {
  run: { icon: Play, tone: 'neutral' },
  agent: { icon: Bot, tone: 'neutral' },
  model: { icon: Sparkles, tone: 'accent' },
  tool: { icon: Wrench, tone: 'success' },
  pause: { icon: Hand, tone: 'warning' },
  compaction: { icon: FoldVertical, tone: 'violet' },
};

/** Each run's steps as bars on that run's own scale. It opens at `runId`, or else at the latest run. */
export function Timeline({ events, runId }: { events: readonly WireEvent[]; runId?: string }): ReactNode {
  const rows = useMemo(() => runsOf(events).flatMap((run) => flatten(run).map((span) => ({ span, run }))), [events]);
  const [opened, setOpened] = useState<Span>();
  const scroller = useRef<HTMLDivElement>(null);
  const list = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_PX,
    overscan: 10,
    paddingEnd: 12,
  });
  const first = rows.findLastIndex(
    ({ span }) => span.kind === 'run' && (!runId || span.events[0]!.invocationId === runId),
  );
  const shown = useRef(-1);
  useLayoutEffect(() => {
    // A new run does not pull away one who has scrolled up to an older one.
    if (first >= 0 && (list.range?.endIndex ?? 0) >= shown.current) list.scrollToIndex(first, { align: 'start' });
    shown.current = first;
  }, [list, first]);
  const now = Math.max(useNow(rows.at(-1)?.run.end === undefined), events.at(-1)?.time ?? 0);

  if (rows.length === 0) {
    return (
      <Empty icon={ChartGantt} title="No runs yet">
        Each agent, model call and tool shows here with its time, tokens and cost.
      </Empty>
    );
  }
  return (
    <div className="timeline">
      <div className="span timeline-head" aria-hidden>
        <span>Step</span>
        <span />
        <span>Time</span>
        <span>Tokens</span>
        <span>Cost</span>
      </div>
      <div ref={scroller} role="region" aria-label="Timeline" tabIndex={0}>
        <div style={{ height: list.getTotalSize() }}>
          {list.getVirtualItems().map(({ index, start }) => {
            const { span, run } = rows[index]!;
            return (
              <SpanRow
                key={index}
                span={span}
                run={run}
                until={run.end ?? now}
                top={start}
                isMarked={!!runId && index === first}
                onOpen={setOpened}
              />
            );
          })}
        </div>
      </div>
      {opened && <SpanDialog span={opened} onClose={() => setOpened(undefined)} />}
    </div>
  );
}

function useNow(isTicking: boolean): number {
  const [now, setNow] = useState(() => Date.now() / 1000);
  useEffect(() => {
    const timer = isTicking ? setInterval(() => setNow(Date.now() / 1000), 500) : undefined;
    return () => clearInterval(timer);
  }, [isTicking]);
  return now;
}

interface SpanRowProps {
  span: Span;
  run: Span;
  /** The end of the scale. */
  until: number;
  top: number;
  isMarked: boolean;
  onOpen: (span: Span) => void;
}

const SpanRow = memo(({ span, run, until, top, isMarked, onOpen }: SpanRowProps): ReactNode => {
  const { kind, label, depth, start, end = until, status, usage } = span;
  const { icon: Icon, tone } = LOOKS[kind];
  const place = scaleOf(run, until);
  return (
    <button
      type="button"
      className={`span is-${kind}`}
      style={{ top }}
      data-tone={status === 'failed' ? 'danger' : tone}
      aria-current={isMarked}
      onClick={() => onOpen(span)}
    >
      <span className="row" style={{ paddingLeft: Math.max(0, depth - 1) * 12 }}>
        <Icon />
        <span className="truncate">{label}</span>
        {kind === 'run' && status !== 'completed' && <Status status={status} />}
      </span>
      <span className="span-track">
        <i
          data-open={span.end === undefined}
          style={{ left: `${100 * place(start)}%`, right: `${100 - 100 * place(end)}%` }}
        />
      </span>
      <span>{formatDuration(end - start)}</span>
      <span>{usage && formatCount(usage.inputTokens + usage.outputTokens)}</span>
      <span>{usage && formatCost(usage.cost)}</span>
    </button>
  );
});

import type { ReactNode } from 'react';
import type { WireEvent } from '#client/index';
import { Status } from '../design/badge.tsx';
import { JsonView } from '../design/code.tsx';
import { Dialog } from '../design/dialog.tsx';
import { formatCost, formatCount, formatDuration, Time } from '../design/figures.tsx';
import { Facts } from '../design/layout.tsx';
import { Note } from '../design/note.tsx';
import type { Span } from './spans.ts';

const SHOWN_ELSEWHERE = new Set(['id', 'type', 'seq', 'time', 'invocationId', 'branch', 'author', 'call']);

/** An event without what the dialog says already, and without the fields that are at their defaults. */
function gistOf({ actions, ...event }: WireEvent): object {
  const fields = Object.entries({ ...event, ...actions });
  return Object.fromEntries(
    fields.filter(([name, value]) => !SHOWN_ELSEWHERE.has(name) && value !== false && JSON.stringify(value) !== '{}'),
  );
}

export function SpanDialog({
  span: { label, status, start, end, usage, events },
  onClose,
}: {
  span: Span;
  onClose: () => void;
}): ReactNode {
  const { invocationId, branch, errorMessage } = events.at(-1)!;
  const part = (count: number | undefined, what: string): string => (count ? ` (${formatCount(count)} ${what})` : '');
  return (
    <Dialog title={label} onClose={onClose} isWide>
      <Facts
        facts={{
          Status: <Status status={status} />,
          Started: <Time at={start} />,
          Took: end === undefined ? undefined : formatDuration(end - start),
          'Tokens in': usage && formatCount(usage.inputTokens) + part(usage.cacheReadTokens, 'cached'),
          'Tokens out': usage && formatCount(usage.outputTokens) + part(usage.reasoningTokens, 'reasoning'),
          Cost: usage && (usage.cost === null ? 'Not known' : formatCost(usage.cost)),
          Agent: branch || undefined,
          Run: <code>{invocationId}</code>,
        }}
      />
      {errorMessage && <Note tone="danger">{errorMessage}</Note>}
      {events.map((event, index) => (
        <details key={event.seq} open={index === events.length - 1}>
          <summary className="mono muted">
            {event.seq} {event.type}
          </summary>
          <JsonView value={gistOf(event)} />
        </details>
      ))}
    </Dialog>
  );
}

import type { ReactNode } from 'react';

export type Tone = 'neutral' | 'accent' | 'success' | 'warning' | 'danger' | 'violet';

const TONES: Record<string, Tone> = {
  running: 'accent',
  waiting: 'warning',
  awaiting_approval: 'warning',
  completed: 'success',
  failed: 'danger',
  rejected: 'danger',
};

export function Badge({ tone = 'neutral', children }: { tone?: Tone; children: ReactNode }): ReactNode {
  return (
    <span className="badge" data-tone={tone}>
      {children}
    </span>
  );
}

/** The status of a run or a task. Any other needs its `tone`. */
export function Status({ status, tone = TONES[status] ?? 'neutral' }: { status: string; tone?: Tone }): ReactNode {
  return (
    <span className="badge status" data-tone={tone}>
      {status.replaceAll('_', ' ')}
    </span>
  );
}

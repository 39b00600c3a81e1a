import { type ReactNode, useSyncExternalStore } from 'react';
import type { Usage } from '#core';

const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 });
const dollars = new Intl.NumberFormat('en', { style: 'currency', currency: 'USD' });
const smallDollars = new Intl.NumberFormat('en', {
  style: 'currency',
  currency: 'USD',
  minimumSignificantDigits: 2,
  maximumSignificantDigits: 2,
});
const bytes = new Intl.NumberFormat('en', { notation: 'compact', style: 'unit', unit: 'byte', unitDisplay: 'narrow' });
const relative = new Intl.RelativeTimeFormat('en', { style: 'narrow' });
const exact = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' });
const UNITS = [
  ['year', 31_536_000],
  ['month', 2_592_000],
  ['day', 86_400],
  ['hour', 3600],
  ['minute', 60],
] as const;

export function formatCount(count: number): string {
  return count < 10_000 ? count.toLocaleString('en') : compact.format(count);
}

/** `null` is a cost that is not known, which must not read as free. */
export function formatCost(cost: number | null): string {
  if (cost === null) return '–';
  return (cost > 0 && cost < 0.1 ? smallDollars : dollars).format(cost);
}

export function formatBytes(size: number): string {
  return bytes.format(size);
}

export function formatDuration(seconds: number): string {
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 59.95) return `${seconds.toFixed(1)} s`;
  const whole = Math.round(seconds);
  const minutes = Math.floor(whole / 60);
  return minutes < 60 ? `${minutes}m ${whole % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

function everyHalfMinute(tick: () => void): () => void {
  const timer = setInterval(tick, 30_000);
  return () => clearInterval(timer);
}

function roughlyNow(): number {
  return Math.ceil(Date.now() / 1000);
}

/** Unix seconds, as "5m ago" or "in 2h". The exact time is its tooltip. */
export function Time({ at }: { at: number }): ReactNode {
  const date = new Date(at * 1000);
  const ahead = at - useSyncExternalStore(everyHalfMinute, roughlyNow);
  const unit = UNITS.find(([, size]) => Math.abs(ahead) >= size);
  return (
    <time dateTime={date.toISOString()} title={exact.format(date)}>
      {unit ? relative.format(Math.trunc(ahead / unit[1]), unit[0]) : ahead > 5 ? 'within a minute' : 'just now'}
    </time>
  );
}

export function formatUsage({ inputTokens, outputTokens, cost }: Usage): string {
  return `${formatCount(inputTokens)} in, ${formatCount(outputTokens)} out${cost === null ? '' : ` · ${formatCost(cost)}`}`;
}

import { faultAt, messageOf } from '#core';
import type { CronExpression } from 'cron-parser';

export interface Timing {
  /** The schedule's, which settles what `H` stands for. */
  name: string;
  cron: string;
  timezone: string;
}

const DAY = 86_400;
/** It bounds the search. Two leap days are at most eight years apart. */
const HORIZON_YEARS = 9;

/** The first tick after a time, both in unix seconds. Null if there is none within the horizon. */
export async function tickAfter(timing: Timing, after: number): Promise<number | null> {
  return nextOf(await parse(timing, after));
}

/** The same, for a timing that has yet to be judged. */
export async function firstTick(timing: Timing, after: number, minIntervalSeconds: number): Promise<number> {
  assertTimezone(timing.timezone);
  // The parser would take a short expression for the end of a whole one.
  if (!/^@[a-z]+$|^\S+(\s+\S+){4,5}$/i.test(timing.cron))
    throw refusal('Write five fields: minute, hour, day of the month, month and weekday, such as "0 9 * * MON-FRI".');
  const expression = await parse(timing, after).catch((error: unknown) => {
    throw refusal(`This is not a cron expression: ${messageOf(error)}`);
  });
  const gap = shortestGap(expression);
  if (gap < minIntervalSeconds)
    throw refusal(`Its ticks are as little as ${gap} s apart. The least that is allowed is ${minIntervalSeconds} s.`);
  const tick = nextOf(expression);
  if (tick === null) throw refusal(`It has no tick in the next ${HORIZON_YEARS} years. Check its days and months.`);
  return tick;
}

async function parse({ name, cron, timezone }: Timing, after: number): Promise<CronExpression> {
  const { CronExpressionParser } = await import('cron-parser');
  return CronExpressionParser.parse(cron.startsWith('@') ? cron.toLowerCase() : cron, {
    tz: timezone,
    hashSeed: name,
    currentDate: new Date(after * 1000),
    endDate: new Date((after + HORIZON_YEARS * 366 * DAY) * 1000),
  });
}

function nextOf(expression: CronExpression): number | null {
  const [tick] = expression.take(1);
  return tick ? tick.getTime() / 1000 : null;
}

/** By the clock on the wall, and as if it fired every day. */
function shortestGap({ fields }: CronExpression): number {
  let gap = Infinity;
  // From the first to the last tick within one unit of the field.
  let span = 0;
  for (const [{ values }, unit] of [
    [fields.second, 1],
    [fields.minute, 60],
    [fields.hour, 3600],
  ] as const) {
    const starts = [...new Set<number>(values)].map((value) => value * unit);
    for (let i = 1; i < starts.length; i++) gap = Math.min(gap, starts[i]! - starts[i - 1]! - span);
    span += starts.at(-1)! - starts[0]!;
  }
  return Math.min(gap, DAY - span);
}

function assertTimezone(timeZone: string): void {
  try {
    Intl.DateTimeFormat('en', { timeZone });
  } catch {
    throw faultAt('invalid_request', ['timezone'], 'Use an IANA name, such as "Europe/Lisbon" or "UTC".');
  }
}

function refusal(message: string): Error {
  return faultAt('invalid_request', ['cron'], message);
}

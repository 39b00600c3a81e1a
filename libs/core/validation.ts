import type { z } from 'zod';
import { KeelsonError } from './errors.ts';

export type Path = readonly PropertyKey[];

const ISSUES_SHOWN = 5;

/** `agents[1].tools[0]` */
export function formatPath(path: Path): string {
  return path.map((key, i) => (typeof key === 'number' ? `[${key}]` : `${i ? '.' : ''}${String(key)}`)).join('');
}

/** An error that points at one place in the user's input. */
export function faultAt(code: string, path: Path, problem: string): KeelsonError {
  const place = formatPath(path);
  return new KeelsonError(code, place ? `${place}: ${problem}` : problem, { details: { path: place } });
}

/** A union's own message is "Invalid input", so report the alternative that the input came closest to. */
export function leafIssues(
  issues: readonly z.core.$ZodIssue[],
  base: Path = [],
  most = ISSUES_SHOWN,
): z.core.$ZodIssue[] {
  return issues.slice(0, most).flatMap((issue) => {
    const path = [...base, ...issue.path];
    if (issue.code === 'invalid_key') return leafIssues(issue.issues, path);
    if (issue.code !== 'invalid_union') return [{ ...issue, path }];
    const closest = issue.errors.toSorted((a, b) => distance(a) - distance(b))[0];
    return closest ? leafIssues(closest, path, most) : [{ ...issue, path }];
  });
}

function distance(issues: readonly z.core.$ZodIssue[]): number {
  const isOtherShape = issues.some(
    ({ code, path }) => path.length === 0 && (code === 'invalid_type' || code === 'invalid_value'),
  );
  return isOtherShape ? Number.MAX_SAFE_INTEGER : issues.length;
}

export function parseWith<T>(schema: z.ZodType<T>, input: unknown, code = 'invalid_request'): T {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  const faults = leafIssues(result.error.issues).map((issue) =>
    issue.code === 'unrecognized_keys'
      ? faultAt(code, [...issue.path, issue.keys[0]?.slice(0, 80) ?? ''], 'Unknown field')
      : faultAt(code, issue.path, issue.message),
  );
  const message = faults.slice(0, ISSUES_SHOWN).map((fault) => fault.message);
  throw new KeelsonError(code, message.join('; '), { details: faults[0]?.details });
}

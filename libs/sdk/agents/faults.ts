import { formatPath, type KeelsonError, leafIssues } from '#core';
import type { AgentFault } from '#core/api/agents';
import type { z } from 'zod';

export function faultOf({ code, message, details }: KeelsonError): AgentFault {
  const path = typeof details?.['path'] === 'string' ? details['path'] : '';
  return { code, path, message: message.startsWith(`${path}: `) ? message.slice(path.length + 2) : message };
}

export function faultsOfForm(issues: readonly z.core.$ZodIssue[]): AgentFault[] {
  const code = 'invalid_request';
  return leafIssues(issues, [], Infinity).flatMap((issue) =>
    issue.code === 'unrecognized_keys'
      ? issue.keys.map((key) => ({
          code,
          path: formatPath([...issue.path, key.slice(0, 80)]),
          message: 'Unknown field',
        }))
      : { code, path: formatPath(issue.path), message: issue.message },
  );
}

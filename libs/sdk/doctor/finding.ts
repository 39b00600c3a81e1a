export interface Finding {
  part: string;
  /** A warning is something that works, but perhaps not as it was meant to. */
  status: 'ok' | 'warning' | 'failed';
  message: string;
  /** Absent where the message itself says what to do. */
  cure?: string;
}

export type Verdict = Omit<Finding, 'part'>;

export const CHECK_TIMEOUT_MS = 5000;

export function ok(message: string): Verdict {
  return { status: 'ok', message };
}

export function warning(message: string, cure?: string): Verdict {
  return { status: 'warning', message, cure };
}

export function failed(message: string, cure?: string): Verdict {
  return { status: 'failed', message, cure };
}

// OpenAI takes ids of up to 40 characters, and these go on to it in the next prompt.

/** In a session, the id leads back to the pause that the result answers. */
export function idOfPause(pauseId: string): string {
  return `call_${pauseId.replaceAll('-', '')}`;
}

/** Without a session, it also has to lead back to the run that waits. */
export function idInRun(runId: string, pauseId: string): string {
  return `run_${Buffer.from(runId.replaceAll('-', ''), 'hex').toString('base64url')}${pauseId.slice(-12)}`;
}

export function runOfCall(id: string): string | undefined {
  const packed = /^run_([\w-]{22})[0-9a-f]{12}$/.exec(id)?.[1];
  const hex = packed && Buffer.from(packed, 'base64url').toString('hex');
  return hex?.replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

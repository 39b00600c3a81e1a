import type { Run } from '#core';
import { EXIT } from '../../process/exit.ts';
import { shellWord, tell } from '../output.ts';
import { describePause } from './questions.ts';

/** Says how a run ended, unless it simply completed, and gives the exit status that means the same. */
export function reportOutcome({ status, error, pauses, invocationId, sessionId, artifacts }: Run): number {
  for (const { name, version } of artifacts) tell(`Saved ${name}, version ${version}.`, 'dim');
  if (status === 'completed') return 0;
  if (status === 'cancelled') {
    tell('Cancelled.', 'yellow');
    return EXIT.cancelled;
  }
  if (status === 'failed' || status === 'rejected') {
    tell(
      `The run ${status === 'failed' ? 'failed' : 'was rejected'}${error ? ` (${error.code}): ${error.message}` : '.'}`,
      'red',
    );
    return EXIT.failed;
  }
  pauses.forEach(describePause);
  const approve = pauses.some(({ kind }) => kind === 'approval') ? `keelson runs approve ${invocationId}, or ` : '';
  tell(`The run waits. To go on: ${approve}keelson chat --session ${shellWord(sessionId)}`);
  return EXIT.waiting;
}

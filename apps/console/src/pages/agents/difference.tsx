import { structuredPatch } from 'diff';
import { Fragment, type ReactNode, useMemo } from 'react';
import { Note } from '../../design/note.tsx';

const TIMEOUT_MS = 500;

export function Difference({ before, after }: { before: string; after: string }): ReactNode {
  const patch = useMemo(
    () => structuredPatch('', '', before, after, '', '', { context: 4, timeout: TIMEOUT_MS }),
    [before, after],
  );
  if (!patch) return <Note>These two differ too much to be compared line by line.</Note>;
  if (patch.hunks.length === 0) return <Note>These two are the same.</Note>;
  return (
    <div className="card difference mono" role="group" aria-label="Difference">
      {patch.hunks.map(({ oldStart, newStart, lines }, index) => (
        <Fragment key={oldStart}>
          {index > 0 && <hr />}
          {linesOf(lines, oldStart, newStart)}
        </Fragment>
      ))}
    </div>
  );
}

function linesOf(lines: string[], oldNumber: number, newNumber: number): ReactNode {
  return lines.map((line, index) => {
    const sign = line[0];
    const Line = sign === '+' ? 'ins' : sign === '-' ? 'del' : 'div';
    return (
      <Line key={index}>
        <span aria-hidden>{sign !== '+' && oldNumber++}</span>
        <span aria-hidden>{sign !== '-' && newNumber++}</span>
        <span>{sign}</span>
        <span>{line.slice(1)}</span>
      </Line>
    );
  });
}

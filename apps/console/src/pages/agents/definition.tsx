import { CircleAlert, CircleCheck, LoaderCircle, Undo2 } from 'lucide-react';
import { lazy, type ReactNode, Suspense, useRef, useState } from 'react';
import type { AgentSummary } from '#core/api/agents';
import { ConfirmButton } from '../../design/actions.tsx';
import { Button } from '../../design/button.tsx';
import { Select } from '../../design/fields.tsx';
import { Note } from '../../design/note.tsx';
import { ErrorNote, Loaded, Loading } from '../../design/states.tsx';
import { WorkflowDiagram } from '../../workflow/workflow-diagram.tsx';
import { type Editing, useEditing } from './editing.ts';
import type { EditorHandle } from './editor.tsx';
import { useDirectory, useShelf } from './shelf.ts';
import type { Format } from './source.ts';

const Editor = lazy(() => import('./editor.tsx'));

/** The editor, and beside it the diagram of what is typed. */
export function Definition({ name, agent }: { name: string; agent?: AgentSummary }): ReactNode {
  const { canEdit } = useShelf();
  const directory = useDirectory();
  const editing = useEditing(name, agent);
  const { text, format, source, problems, saving, isChanged } = editing;
  const editor = useRef<EditorHandle>(null);
  // The diagram stays while a half-typed line cannot be read.
  const [drawn, setDrawn] = useState(source.value);
  if (source.value !== undefined && source.value !== drawn) setDrawn(source.value);

  function save(over?: number): void {
    if (isChanged && !saving.isPending) saving.mutate({ over });
  }
  return (
    <>
      <section className="definition" aria-label="Editor">
        <div className="definition-bar row">
          <Select aria-label="Format" value={format} onChange={({ target }) => editing.convert(target.value as Format)}>
            <option value="yaml">YAML</option>
            <option value="json">JSON</option>
          </Select>
          <span className="verdict grow row" role="status">
            {canEdit ? <Verdict editing={editing} /> : 'This key can only read'}
          </span>
          {isChanged && (
            <ConfirmButton
              label="Discard changes"
              icon={Undo2}
              title="Discard your changes?"
              action="Discard"
              onConfirm={async () => editing.discard()}
            >
              {agent ? `The editor goes back to version ${agent.version}.` : 'This agent has never been saved.'}
            </ConfirmButton>
          )}
          {canEdit && (
            <Button
              variant="primary"
              disabled={!isChanged}
              isBusy={saving.isPending}
              aria-keyshortcuts="Control+S Meta+S"
              onClick={() => save()}
            >
              Save
            </Button>
          )}
        </div>
        <ErrorNote error={saving.error ?? editing.checkError} />
        {isChanged && saving.data !== undefined && (
          <Note tone="warning" action={<Button onClick={() => save(saving.data)}>Save anyway</Button>}>
            Not saved: someone else saved version {saving.data} while you were editing, and yours would undo their
            changes.
          </Note>
        )}
        <Suspense fallback={<Loading />}>
          <Editor
            ref={editor}
            text={text}
            format={format}
            problems={problems}
            isReadOnly={!canEdit}
            onChange={editing.type}
            onSave={() => save()}
          />
        </Suspense>
        {!!problems?.length && (
          <ul className="problems" aria-label="Faults">
            {problems.map(({ from, line, message }) => (
              <li key={`${from} ${message}`}>
                <button type="button" onClick={() => editor.current?.reveal(from)}>
                  <span className="numeric">Line {line}</span> {message}
                </button>
              </li>
            ))}
          </ul>
        )}
      </section>
      <div className="drawing">
        <Loaded query={directory}>
          {(stored) => (
            <WorkflowDiagram
              name={name}
              definition={drawn}
              directory={stored}
              onPick={(path) => editor.current?.reveal(source.offsetOf(path))}
            />
          )}
        </Loaded>
      </div>
    </>
  );
}

function Verdict({ editing: { problems, checkError } }: { editing: Editing }): ReactNode {
  if (checkError) return 'Not checked';
  if (!problems) return <LoaderCircle className="spin" />;
  const { length } = problems;
  return length === 0 ? (
    <>
      <CircleCheck data-tone="success" />
      No faults
    </>
  ) : (
    <>
      <CircleAlert data-tone="danger" />
      {length === 1 ? '1 fault' : `${length} faults`}
    </>
  );
}

import { type ReactNode, useState } from 'react';
import { Button } from './button.tsx';
import { Code } from './code.tsx';
import { Dialog } from './dialog.tsx';
import { Note } from './note.tsx';

/** A dialog for a credential that the server gives once, and the function that opens it. */
export function useShownOnce(): [dialog: ReactNode, show: (title: string, secret: string) => void] {
  const [shown, setShown] = useState<{ title: string; secret: string }>();
  const close = (): void => setShown(undefined);
  const dialog = shown && (
    <Dialog title={shown.title} onClose={close}>
      <Note tone="warning">Copy it now. It is not shown again.</Note>
      <Code text={shown.secret} />
      <div className="row form-actions">
        <Button variant="primary" onClick={close}>
          Done
        </Button>
      </div>
    </Dialog>
  );
  return [dialog, (title, secret) => setShown({ title, secret })];
}

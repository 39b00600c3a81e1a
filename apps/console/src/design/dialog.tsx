import { X } from 'lucide-react';
import { type ReactNode, useId, useLayoutEffect, useRef } from 'react';
import { Button, IconButton } from './button.tsx';
import { Form } from './form.tsx';

interface DialogProps {
  title: string;
  onClose: () => void;
  isWide?: boolean;
  children: ReactNode;
}

/** Open for as long as it is rendered. The browser keeps the focus inside, and gives it back afterwards. */
export function Dialog({ title, onClose, isWide, children }: DialogProps): ReactNode {
  const id = useId();
  const ref = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = ref.current!;
    dialog.showModal();
    dialog.querySelector<HTMLElement>('input, textarea, select')?.focus();
    return () => dialog.close();
  }, []);
  return (
    <dialog ref={ref} className={isWide ? 'dialog wide' : 'dialog'} aria-labelledby={id} onCancel={onClose}>
      <header className="row">
        <h2 id={id} className="grow truncate">
          {title}
        </h2>
        <IconButton label="Close" icon={X} onClick={onClose} />
      </header>
      <div className="stack">{children}</div>
    </dialog>
  );
}

interface ConfirmProps extends DialogProps {
  /** The button's label. */
  action: string;
  onConfirm: () => Promise<unknown>;
}

/** Asks before something that cannot be undone, and closes once it is done. */
export function Confirm({ action, onConfirm, children, ...dialog }: ConfirmProps): ReactNode {
  return (
    <Dialog {...dialog}>
      <Form
        submit={action}
        variant="danger"
        onSubmit={() => onConfirm().then(dialog.onClose)}
        actions={<Button onClick={dialog.onClose}>Cancel</Button>}
      >
        <p className="muted">{children}</p>
      </Form>
    </Dialog>
  );
}

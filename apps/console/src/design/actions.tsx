import { useMutation, useQueryClient } from '@tanstack/react-query';
import { type LucideIcon, Trash2 } from 'lucide-react';
import { type ComponentProps, type ReactNode, useState } from 'react';
import { Button, IconButton } from './button.tsx';
import { Confirm, Dialog } from './dialog.tsx';
import { Form } from './form.tsx';
import { toast, toastError } from './toast.tsx';

interface TriggerProps {
  label: string;
  icon: LucideIcon;
  /** `icon` shows no text, which suits a table's row. */
  variant?: 'icon' | 'plain' | 'primary' | 'danger';
}

/** What to call after a change: it reads the resource's queries anew, and says what was done. */
export function useChanged(resource: string): (news?: string) => Promise<void> {
  const queries = useQueryClient();
  return async (news) => {
    await queries.invalidateQueries({ queryKey: [resource] });
    if (news) toast(news);
  };
}

function Trigger({
  label,
  variant = 'icon',
  ...button
}: TriggerProps & { isBusy?: boolean; onClick: () => void }): ReactNode {
  return variant === 'icon' ? (
    <IconButton label={label} {...button} />
  ) : (
    <Button variant={variant} {...button}>
      {label}
    </Button>
  );
}

/** Acts at once, and is busy until that is done. */
export function ActionButton({ act, ...trigger }: TriggerProps & { act: () => Promise<unknown> }): ReactNode {
  const action = useMutation({ mutationFn: act, onError: toastError });
  return <Trigger {...trigger} isBusy={action.isPending} onClick={() => action.mutate()} />;
}

function Opener({ children, ...trigger }: TriggerProps & { children: (close: () => void) => ReactNode }): ReactNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <Trigger {...trigger} onClick={() => setOpen(true)} />
      {isOpen && children(() => setOpen(false))}
    </>
  );
}

export function ConfirmButton({
  label,
  icon,
  variant,
  ...confirm
}: TriggerProps & Omit<ComponentProps<typeof Confirm>, 'onClose'>): ReactNode {
  return (
    <Opener label={label} icon={icon} variant={variant}>
      {(close) => <Confirm {...confirm} onClose={close} />}
    </Opener>
  );
}

interface FormButtonProps extends TriggerProps {
  /** The dialog's, if not the button's label. */
  title?: string;
  submit: string;
  isWide?: boolean;
  onSubmit: (fields: FormData) => Promise<unknown>;
  children: ReactNode;
}

/** Opens a form in a dialog, which closes once the form has been taken. */
export function FormButton({ title, submit, isWide, onSubmit, children, ...trigger }: FormButtonProps): ReactNode {
  return (
    <Opener {...trigger}>
      {(close) => (
        <Dialog title={title ?? trigger.label} isWide={isWide} onClose={close}>
          <Form
            submit={submit}
            variant={trigger.variant === 'danger' ? 'danger' : 'primary'}
            onSubmit={(fields) => onSubmit(fields).then(close)}
            actions={<Button onClick={close}>Cancel</Button>}
          >
            {children}
          </Form>
        </Dialog>
      )}
    </Opener>
  );
}

/** Its children say what is lost. */
export function DeleteButton({
  name,
  ...confirm
}: {
  name: string;
  onConfirm: () => Promise<unknown>;
  children: ReactNode;
}): ReactNode {
  return (
    <ConfirmButton label={`Delete ${name}`} icon={Trash2} title={`Delete ${name}?`} action="Delete" {...confirm} />
  );
}

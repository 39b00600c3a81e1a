import { useMutation } from '@tanstack/react-query';
import type { MouseEvent, ReactNode } from 'react';
import { Button } from './button.tsx';
import { ErrorNote } from './states.tsx';

interface FormProps {
  /** What it throws is shown above the buttons, and what was typed stays. */
  onSubmit: (fields: FormData) => Promise<unknown>;
  submit: string;
  variant?: 'primary' | 'danger';
  /** Buttons that stand before the one that submits. */
  actions?: ReactNode;
  children?: ReactNode;
}

export function Form({ onSubmit, submit, variant = 'primary', actions, children }: FormProps): ReactNode {
  const sending = useMutation({ mutationFn: onSubmit });
  return (
    <form
      className="stack"
      onSubmit={(event) => {
        event.preventDefault();
        sending.mutate(new FormData(event.currentTarget));
      }}
    >
      {children}
      <ErrorNote error={sending.error} />
      <div className="row wrap form-actions">
        {actions}
        <Button type="submit" variant={variant} isBusy={sending.isPending} onClick={ignoreRepeat}>
          {submit}
        </Button>
      </div>
    </form>
  );
}

/** When an answered form leaves a list, the next one's button slides under the second half of a double click. */
function ignoreRepeat(event: MouseEvent): void {
  if (event.detail > 1) event.preventDefault();
}

export function textIn(fields: FormData, name: string): string {
  const value = fields.get(name);
  return typeof value === 'string' ? value.trim() : '';
}

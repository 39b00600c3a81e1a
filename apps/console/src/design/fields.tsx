import { ChevronsUpDown, Search } from 'lucide-react';
import { type ComponentProps, createContext, type ReactNode, use, useId } from 'react';

/** Ties the control inside a `Field` to its label and hint. */
const Control = createContext<{ id?: string; 'aria-describedby'?: string; 'aria-invalid'?: boolean }>({});

interface FieldProps {
  label: string;
  hint?: ReactNode;
  error?: string;
  children: ReactNode;
}

export function Field({ label, hint, error, children }: FieldProps): ReactNode {
  const id = useId();
  const note = error ?? hint;
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      <Control value={{ id, 'aria-describedby': note ? `${id}note` : undefined, 'aria-invalid': error !== undefined }}>
        {children}
      </Control>
      {note && (
        <small id={`${id}note`} role={error ? 'alert' : undefined}>
          {note}
        </small>
      )}
    </div>
  );
}

export function Input({ className = '', ...input }: ComponentProps<'input'>): ReactNode {
  return <input autoComplete="off" spellCheck={false} {...use(Control)} {...input} className={`input ${className}`} />;
}

export function Textarea({ className = '', ...textarea }: ComponentProps<'textarea'>): ReactNode {
  return <textarea {...use(Control)} {...textarea} className={`input ${className}`} />;
}

export function Select(select: ComponentProps<'select'>): ReactNode {
  return (
    <span className="select">
      <select {...use(Control)} {...select} className="input" />
      <ChevronsUpDown />
    </span>
  );
}

export function SearchInput({ label, ...input }: ComponentProps<'input'> & { label: string }): ReactNode {
  return (
    <span className="search">
      <Search />
      <Input type="search" aria-label={label} placeholder={label} {...input} />
    </span>
  );
}

export function Checkbox({ label, ...input }: ComponentProps<'input'> & { label: ReactNode }): ReactNode {
  return (
    <label className="checkbox">
      <input type="checkbox" {...input} />
      {label}
    </label>
  );
}

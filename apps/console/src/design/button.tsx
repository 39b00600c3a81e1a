import { Check, Copy, LoaderCircle, type LucideIcon } from 'lucide-react';
import { type ComponentProps, type ReactNode, useState } from 'react';
import { toastError } from './toast.tsx';

interface ButtonProps extends ComponentProps<'button'> {
  variant?: 'plain' | 'primary' | 'danger' | 'ghost';
  icon?: LucideIcon;
  isBusy?: boolean;
}

export function Button({
  variant = 'plain',
  icon: Icon,
  isBusy,
  className = '',
  children,
  ...button
}: ButtonProps): ReactNode {
  return (
    <button type="button" {...button} className={`button ${variant} ${className}`} disabled={button.disabled || isBusy}>
      {isBusy ? <LoaderCircle className="spin" /> : Icon && <Icon />}
      {children}
    </button>
  );
}

export function IconButton({
  label,
  className = '',
  ...button
}: ButtonProps & { label: string; icon: LucideIcon }): ReactNode {
  return <Button variant="ghost" aria-label={label} title={label} {...button} className={`icon ${className}`} />;
}

export function CopyButton({ text, label = 'Copy' }: { text: string; label?: string }): ReactNode {
  const [isCopied, setCopied] = useState(false);
  async function copy(): Promise<void> {
    if (!isSecureContext) throw new Error('Browsers let a page copy only over HTTPS. Select the text instead.');
    await navigator.clipboard.writeText(text);
    setCopied(true);
    setTimeout(() => setCopied(false), 1500);
  }
  return (
    <IconButton
      label={isCopied ? 'Copied' : label}
      icon={isCopied ? Check : Copy}
      onClick={() => void copy().catch(toastError)}
    />
  );
}

import { type ReactNode, useSyncExternalStore } from 'react';
import { Note } from './note.tsx';
import { Watched } from './watched.ts';

const SHOWN_MS = 5000;
const current = new Watched<{ text: string; tone: 'success' | 'danger' } | undefined>(undefined);
let timer: number | undefined;

/** Says for a moment that something was done. */
export function toast(text: string, tone: 'success' | 'danger' = 'success'): void {
  current.set({ text, tone });
  clearTimeout(timer);
  timer = window.setTimeout(() => current.set(undefined), SHOWN_MS);
}

export function toastError(error: Error): void {
  toast(error.message, 'danger');
}

export function Toasts(): ReactNode {
  const shown = useSyncExternalStore(current.subscribe, current.get);
  return (
    <div aria-live="polite">
      {shown && (
        <div className="toast">
          <Note tone={shown.tone}>{shown.text}</Note>
        </div>
      )}
    </div>
  );
}

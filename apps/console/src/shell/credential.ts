import { isApiError } from '#client/index';
import { Watched } from '../design/watched.ts';

const STORED = 'keelson.credential';

/** `reason` says why the last one was dropped. */
export const credential = new Watched<{ apiKey?: string; reason?: string }>({
  apiKey: sessionStorage.getItem(STORED) ?? localStorage.getItem(STORED) ?? undefined,
});

/** Unless it is `remembered`, the key is gone with the tab. */
export function signIn(apiKey: string, { remembered }: { remembered: boolean }): void {
  forget();
  (remembered ? localStorage : sessionStorage).setItem(STORED, apiKey);
  credential.set({ apiKey });
}

export function signOut(reason?: string): void {
  forget();
  credential.set({ reason });
}

export function signOutIfRefused(error: unknown): void {
  if (isApiError(error, 'unauthorized')) signOut(error.message);
}

function forget(): void {
  sessionStorage.removeItem(STORED);
  localStorage.removeItem(STORED);
}

// Signing out in one tab signs out the others that share the key.
addEventListener('storage', ({ key, oldValue, newValue }) => {
  if (key === STORED && oldValue === credential.get().apiKey) credential.set({ apiKey: newValue ?? undefined });
});

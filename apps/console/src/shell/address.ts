import { useParams } from 'wouter';

/** Where Keelson is, without a last slash. Read once, since the page's `<base>` is relative to the first address. */
export const ROOT = document.baseURI.replace(/\/$/, '');

/** An id as one step of a path. The router decodes a path once by itself, which an id's own `%` has to survive. */
export function segment(id: string): string {
  return encodeURIComponent(id).replaceAll('%25', '%2525');
}

/** A parameter of the current route, or `''`. */
export function useSegment(name: string): string {
  return decodeURIComponent(useParams()[name] ?? '');
}

export function sessionHref(sessionId: string): string {
  return `/sessions/${segment(sessionId)}`;
}

export function playgroundHref(sessionId: string): string {
  return `/playground/${segment(sessionId)}`;
}

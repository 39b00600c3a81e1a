import { faultAt, type Path, UserPart } from '#core';

/** The type may have parameters, such as a charset or a file's name. */
const HEADER = /^data:([^;,]+)(?:;[^,]{0,1000})?;base64,/i;

export function isDataUrl(url: string): boolean {
  return /^data:/i.test(url);
}

/** Nothing is fetched on a client's word, so a file has to come with the request. */
export function filePart(url: string, path: Path): UserPart {
  const header = HEADER.exec(url);
  const part = header && UserPart.safeParse({ inlineData: { mimeType: header[1], data: url.slice(header[0].length) } });
  if (part?.success) return part.data;
  throw faultAt('invalid_request', path, 'Send the file itself, as a URL of the form "data:TYPE;base64,…".');
}

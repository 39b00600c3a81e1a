import { useQuery } from '@tanstack/react-query';
import { MousePointerClick, Paperclip } from 'lucide-react';
import { type ReactNode, useEffect, useState } from 'react';
import type { KeelsonClient, Message } from '#client/index';
import { valueAt } from '#core/json-values';
import { JsonView } from '../design/code.tsx';
import { toastError } from '../design/toast.tsx';
import { useClient } from '../shell/account.ts';
import { useScene } from './scene.ts';

type Part = Message['attachments'][number];
type FilePart = Exclude<Part, { data: unknown }>;

/** Not SVG, which can hold a script. */
const PICTURE = /^image\/(png|jpeg|gif|webp|avif)$/;

export function Attachment({ part }: { part: Part }): ReactNode {
  if (!('data' in part)) return <FileAttachment part={part} />;
  const action = valueAt(part.data, ['action', 'name']);
  if (typeof action !== 'string') return <JsonView value={part.data} />;
  return (
    <span className="chip" title={JSON.stringify(valueAt(part.data, ['action', 'context']))}>
      <MousePointerClick />
      {action}
    </span>
  );
}

function FileAttachment({ part }: { part: FilePart }): ReactNode {
  const client = useClient();
  const { sessionId } = useScene();
  const { mimeType = '' } = 'fileData' in part ? part.fileData : part.inlineData;
  const name = 'fileData' in part ? part.fileData.artifact : mimeType;
  const load = (): Promise<Blob> => blobOf(client, sessionId, part);
  const picture = useQuery({
    queryKey: ['picture', sessionId, part],
    queryFn: load,
    enabled: PICTURE.test(mimeType),
    staleTime: Infinity,
    gcTime: 30_000,
  });
  if (picture.data) return <Picture blob={picture.data} name={name} />;
  return (
    <button
      type="button"
      className="chip"
      title="Download"
      onClick={() => void load().then((blob) => saveAs(blob, name), toastError)}
    >
      <Paperclip />
      <span className="truncate">{name}</span>
    </button>
  );
}

function Picture({ blob, name }: { blob: Blob; name: string }): ReactNode {
  const [url, setUrl] = useState<string>();
  useEffect(() => {
    const made = URL.createObjectURL(inert(blob));
    setUrl(made);
    return () => URL.revokeObjectURL(made);
  }, [blob]);
  return <img className="picture" src={url} alt={name} />;
}

async function blobOf(client: KeelsonClient, sessionId: string, part: FilePart): Promise<Blob> {
  if ('inlineData' in part) return new Blob([Uint8Array.fromBase64(part.inlineData.data)]);
  return client.artifacts.download(sessionId, part.fileData.artifact, { version: part.fileData.version });
}

/** A blob's address has the console's origin, so nothing behind one may pass for a page. */
function inert(blob: Blob): Blob {
  return new Blob([blob], { type: 'application/octet-stream' });
}

export function saveAs(blob: Blob, name: string): void {
  const href = URL.createObjectURL(inert(blob));
  Object.assign(document.createElement('a'), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

import { type ReactNode, useState } from 'react';
import { Button, CopyButton } from './button.tsx';

/** A browser takes seconds to lay out megabytes, so more than this is shown only on request. */
const SHOWN_CHARS = 20_000;
const TOKEN = /("[^"\\]*(?:\\.[^"\\]*)*":?|-?\d[\d.e+-]*|true|false|null)/;

export function Code({ text, paint }: { text: string; paint?: (text: string) => ReactNode }): ReactNode {
  const [isWhole, setWhole] = useState(false);
  const isLong = text.length > SHOWN_CHARS;
  return (
    <div className="code">
      <pre>{isLong ? (isWhole ? text : text.slice(0, SHOWN_CHARS)) : (paint?.(text) ?? text)}</pre>
      <CopyButton text={text} />
      {isLong && !isWhole && (
        <Button variant="ghost" onClick={() => setWhole(true)}>
          Show all {text.length.toLocaleString()} characters
        </Button>
      )}
    </div>
  );
}

export function JsonView({ value }: { value: unknown }): ReactNode {
  return typeof value === 'string' ? (
    <Code text={value} />
  ) : (
    <Code text={JSON.stringify(value ?? null, null, 2)} paint={paintJson} />
  );
}

function paintJson(text: string): ReactNode {
  return text.split(TOKEN).map((piece, index) =>
    index % 2 === 0 ? (
      piece
    ) : (
      <span key={index} data-tone={piece.endsWith(':') ? 'neutral' : piece.startsWith('"') ? 'success' : 'accent'}>
        {piece}
      </span>
    ),
  );
}

import { useMutation } from '@tanstack/react-query';
import { ArrowUp, Paperclip, Square, X } from 'lucide-react';
import { type ReactNode, useRef, useState } from 'react';
import { IconButton } from '../../design/button.tsx';
import { formatBytes } from '../../design/figures.tsx';
import { ErrorNote } from '../../design/states.tsx';

interface ComposerProps {
  placeholder: string;
  /** If it throws, what was written stays. */
  onSend: (text: string, files: File[]) => Promise<unknown>;
  /** Given while there is a run to stop. */
  onStop?: () => Promise<unknown>;
  /** Stands beside the buttons. */
  children?: ReactNode;
}

export function Composer({ placeholder, onSend, onStop, children }: ComposerProps): ReactNode {
  const [text, setText] = useState('');
  const [files, setFiles] = useState<File[]>([]);
  const picker = useRef<HTMLInputElement>(null);
  const stop = useMutation({ mutationFn: async () => onStop?.() });
  const send = useMutation({
    mutationFn: async () => {
      await onSend(text.trim(), files);
      // The next message may have been begun meanwhile.
      setText((now) => (now.startsWith(text) ? now.slice(text.length) : now));
      setFiles((now) => now.filter((file) => !files.includes(file)));
    },
  });
  const isEmpty = !text.trim() && files.length === 0;

  function submit(event: { preventDefault(): void }): void {
    event.preventDefault();
    if (!isEmpty && !send.isPending) send.mutate();
  }

  function attach(added: FileList | null, event?: { preventDefault(): void }): void {
    if (!added?.length) return;
    event?.preventDefault();
    setFiles([...files, ...added]);
  }

  return (
    <form
      className="composer stack"
      onSubmit={submit}
      onDragOver={(event) => event.preventDefault()}
      onDrop={(event) => attach(event.dataTransfer.files, event)}
    >
      <ErrorNote error={send.error ?? stop.error} />
      <div className="composer-box">
        {files.length > 0 && (
          <div className="row wrap">
            {files.map((file, index) => (
              <span key={index} className="chip">
                <span className="truncate">{file.name}</span>
                <span className="faint">{formatBytes(file.size)}</span>
                <IconButton
                  label={`Remove ${file.name}`}
                  icon={X}
                  onClick={() => setFiles(files.toSpliced(index, 1))}
                />
              </span>
            ))}
          </div>
        )}
        <textarea
          aria-label="Message"
          placeholder={placeholder}
          rows={1}
          autoFocus
          value={text}
          onChange={({ target }) => setText(target.value)}
          onPaste={(event) => attach(event.clipboardData.files, event)}
          onKeyDown={(event) => {
            // While a word is being composed, as in Japanese, Enter is the input method's.
            if (event.key === 'Enter' && !event.shiftKey && !event.nativeEvent.isComposing) submit(event);
          }}
        />
        <div className="row">
          <input
            ref={picker}
            type="file"
            multiple
            hidden
            onChange={({ target }) => {
              attach(target.files);
              target.value = '';
            }}
          />
          <IconButton label="Attach files" icon={Paperclip} onClick={() => picker.current!.click()} />
          <div className="grow row faint">{children}</div>
          {onStop && (
            <IconButton
              label="Stop"
              variant="plain"
              className="stop"
              icon={Square}
              isBusy={stop.isPending}
              onClick={() => stop.mutate()}
            />
          )}
          <IconButton
            type="submit"
            label="Send"
            variant="primary"
            icon={ArrowUp}
            disabled={isEmpty}
            isBusy={send.isPending}
          />
        </div>
      </div>
    </form>
  );
}

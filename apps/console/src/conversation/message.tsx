import { useMutation } from '@tanstack/react-query';
import { Bot, ChevronRight, GitFork, Globe } from 'lucide-react';
import type { ReactNode } from 'react';
import { useLocation } from 'wouter';
import type { Message } from '#client/index';
import { Badge } from '../design/badge.tsx';
import { CopyButton, IconButton } from '../design/button.tsx';
import { JsonView } from '../design/code.tsx';
import { formatUsage, Time } from '../design/figures.tsx';
import { Note } from '../design/note.tsx';
import { toast, toastError } from '../design/toast.tsx';
import { can, useClient, useMe } from '../shell/account.ts';
import { playgroundHref } from '../shell/address.ts';
import { Attachment } from './attachment.tsx';
import { Markdown, RemoteMedia } from './markdown.tsx';
import { forkPointOf } from './rows.ts';
import { useScene, useUnfolded } from './scene.ts';
import { ToolCallView } from './tool-call.tsx';

export function MessageView({ message, isSequel }: { message: Message; isSequel: boolean }): ReactNode {
  return message.role === 'user' ? (
    <UserMessage message={message} />
  ) : (
    <ModelMessage message={message} isSequel={isSequel} />
  );
}

function UserMessage({ message }: { message: Message }): ReactNode {
  return (
    <article className="message user" aria-label="User">
      <div className="message-actions row">
        <Time at={message.time} />
        <ForkButton message={message} />
      </div>
      <div className="stack">
        <Attachments message={message} />
        {message.text && <p className="verbatim bubble">{message.text}</p>}
      </div>
    </article>
  );
}

function ModelMessage({ message, isSequel }: { message: Message; isSequel: boolean }): ReactNode {
  const { id, author, text, reasoning, toolCalls, output, rejected, sources = [], status, model, usage } = message;
  return (
    <article className="message model" aria-label={author} data-status={status} data-sequel={isSequel}>
      {!isSequel && (
        <header className="row">
          <Bot />
          <strong className="truncate" title={message.branch}>
            {author}
          </strong>
        </header>
      )}
      {reasoning && <Reasoning message={message} />}
      {output === undefined ? text && <Markdown text={text} /> : <JsonView value={output} />}
      {rejected && <Note tone="warning">{rejected}</Note>}
      <Attachments message={message} />
      {sources.length > 0 && (
        <div className="row wrap">
          {sources.map(({ url, title }, index) => (
            <RemoteMedia key={index} url={url} label={title} icon={Globe} />
          ))}
        </div>
      )}
      {toolCalls.map((call) => (
        <ToolCallView
          key={call.id}
          call={call}
          messageId={id}
          action={toolCalls[0] === call && status !== 'streaming' && <ForkButton message={message} />}
        />
      ))}
      {status !== 'streaming' && toolCalls.length === 0 && (
        <footer className="row">
          {status === 'interrupted' && <Badge>Cut short</Badge>}
          <div className="message-actions row">
            <CopyButton text={text} />
            <ForkButton message={message} />
            <span className="truncate">{[model, usage && formatUsage(usage)].filter(Boolean).join(' · ')}</span>
          </div>
        </footer>
      )}
    </article>
  );
}

function Reasoning({ message: { id, reasoning, text, status } }: { message: Message }): ReactNode {
  const isUnderWay = status === 'streaming' && !text;
  const [isToggled, toggle] = useUnfolded(id);
  const isOpen = isToggled || isUnderWay;
  return (
    <div className="reasoning">
      <button type="button" className="row disclosure" aria-expanded={isOpen} onClick={toggle}>
        {isUnderWay ? 'Thinking…' : 'Reasoning'}
        <ChevronRight />
      </button>
      {isOpen && <Markdown text={reasoning} />}
    </div>
  );
}

function Attachments({ message: { attachments } }: { message: Message }): ReactNode {
  return (
    attachments.length > 0 && (
      <div className="row wrap attachments">
        {attachments.map((part, index) => (
          <Attachment key={index} part={part} />
        ))}
      </div>
    )
  );
}

function ForkButton({ message }: { message: Message }): ReactNode {
  const client = useClient();
  const { sessionId, events } = useScene();
  const [, navigate] = useLocation();
  const fork = useMutation({
    mutationFn: () => client.sessions.fork(sessionId, { seq: forkPointOf(message, events) }),
    onSuccess: (copy) => {
      navigate(playgroundHref(copy.sessionId));
      toast('Forked. The first session is unchanged.');
    },
    onError: toastError,
  });
  return (
    can(useMe(), 'run') && (
      <IconButton label="Fork from here" icon={GitFork} isBusy={fork.isPending} onClick={() => fork.mutate()} />
    )
  );
}

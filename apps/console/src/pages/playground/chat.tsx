import { useQueryClient } from '@tanstack/react-query';
import { Clock, Layers, MessagesSquare, PanelRight, Plus } from 'lucide-react';
import { type ReactNode, useCallback, useEffect, useState } from 'react';
import { Link } from 'wouter';
import type { JsonObject } from '#client/index';
import { type SessionLog, useSession, useSessionLog } from '../../conversation/session-log.ts';
import { Transcript } from '../../conversation/transcript.tsx';
import { Status } from '../../design/badge.tsx';
import { IconButton } from '../../design/button.tsx';
import { formatUsage } from '../../design/figures.tsx';
import { Page } from '../../design/layout.tsx';
import { Empty, Loaded } from '../../design/states.tsx';
import { toastError } from '../../design/toast.tsx';
import { PAUSES } from '../../pauses/open-pauses.ts';
import { useClient } from '../../shell/account.ts';
import { sessionHref } from '../../shell/address.ts';
import { Composer } from './composer.tsx';
import { Inspector } from './inspector.tsx';
import { sendMessage, sendParts, usePlayer } from './sending.ts';

/** It draws only what the session's log says, so a reload or a second tab shows the same. */
export function Chat({ sessionId }: { sessionId: string }): ReactNode {
  const { appName = '', userId = '' } = useSession(sessionId).data ?? {};
  const log = useSessionLog(sessionId);
  const [isInspecting, setInspecting] = useState(() => matchMedia('(min-width: 1100px)').matches);
  const status = log.data?.conversation.status;
  return (
    <Page
      title={appName || 'Chat'}
      parent={{ label: 'Playground', href: '/playground' }}
      aside={(status === 'running' || status === 'waiting') && <Status status={status} />}
      actions={
        <>
          <Link href={sessionHref(sessionId)} className="button ghost wide-only">
            <Layers />
            Session
          </Link>
          <Link
            href={`/playground?${new URLSearchParams({ agent: appName })}`}
            className="button"
            aria-label="New chat"
          >
            <Plus />
            <span className="wide-only">New chat</span>
          </Link>
          <IconButton
            label="Inspector"
            icon={PanelRight}
            aria-pressed={isInspecting}
            onClick={() => setInspecting(!isInspecting)}
          />
        </>
      }
      layout="fill"
    >
      <Loaded query={log}>
        {(data) => (
          <div className="chat">
            <Talk sessionId={sessionId} appName={appName} userId={userId} log={data} />
            {isInspecting && <Inspector sessionId={sessionId} appName={appName} log={data} />}
          </div>
        )}
      </Loaded>
    </Page>
  );
}

function Talk({
  sessionId,
  appName,
  userId,
  log,
}: {
  sessionId: string;
  appName: string;
  userId: string;
  log: SessionLog;
}): ReactNode {
  const client = useClient();
  const queries = useQueryClient();
  const { status, usage, pauses } = log.conversation;
  const isOwn = usePlayer() === userId;
  const isLive = status === 'running' || status === 'waiting';
  const [sentCount, setSentCount] = useState(0);
  const [sent, setSent] = useState<{ invocationId: string; text: string }[]>([]);
  const queued =
    status === 'running'
      ? sent.filter(({ invocationId }) => !log.events.some((event) => event.invocationId === invocationId))
      : [];
  useEffect(() => void queries.invalidateQueries({ queryKey: PAUSES }), [queries, pauses.length]);

  async function send(text: string, files: File[]): Promise<void> {
    const { invocationId } = await sendMessage(client, sessionId, text, files);
    setSentCount(sentCount + 1);
    if (status === 'running') setSent([...queued, { invocationId, text }]);
  }
  const stop = (): Promise<void> => client.sessions.cancel(sessionId).then(() => setSent([]));
  const act = useCallback(
    (action: JsonObject) => void sendParts(client, sessionId, [{ data: { action } }]).catch(toastError),
    [client, sessionId],
  );

  return (
    <div className="talk">
      <Transcript
        sessionId={sessionId}
        log={log}
        onAction={act}
        sentCount={sentCount}
        empty={<Empty icon={MessagesSquare} title="No messages yet" />}
      />
      {queued.map(({ invocationId, text }) => (
        <p key={invocationId} className="queued row muted">
          <Clock />
          <span className="truncate">Queued: {text}</span>
        </p>
      ))}
      <Composer
        placeholder={`Message ${appName}${isOwn ? '' : ` as ${userId}`}…`}
        onSend={send}
        onStop={isLive ? stop : undefined}
      >
        <small className="numeric truncate">{usage.inputTokens > 0 && formatUsage(usage)}</small>
      </Composer>
    </div>
  );
}

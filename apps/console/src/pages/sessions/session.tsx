import { MessagesSquare, Trash2 } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { Link, useLocation } from 'wouter';
import { type SessionLog, useSession, useSessionLog } from '../../conversation/session-log.ts';
import { Transcript } from '../../conversation/transcript.tsx';
import { Status } from '../../design/badge.tsx';
import { CopyButton, IconButton } from '../../design/button.tsx';
import { Confirm } from '../../design/dialog.tsx';
import { formatUsage } from '../../design/figures.tsx';
import { Page } from '../../design/layout.tsx';
import { useParameter } from '../../design/query-string.ts';
import { Empty, Loaded } from '../../design/states.tsx';
import { Tabs } from '../../design/tabs.tsx';
import { can, useClient, useMe } from '../../shell/account.ts';
import { playgroundHref, useSegment } from '../../shell/address.ts';
import { Timeline } from '../../timeline/timeline.tsx';
import { Artifacts, State, Tasks } from './belongings.tsx';
import './session.css';

const TABS = {
  conversation: 'Conversation',
  timeline: 'Timeline',
  state: 'State',
  artifacts: 'Artifacts',
  tasks: 'Tasks',
};
type Tab = keyof typeof TABS;

export function SessionRoute(): ReactNode {
  const id = useSegment('id');
  return <Session key={id} sessionId={id} />;
}

function Session({ sessionId }: { sessionId: string }): ReactNode {
  const session = useSession(sessionId).data;
  const log = useSessionLog(sessionId);
  const mayRun = can(useMe(), 'run');
  const [named, setTab] = useParameter('tab');
  const tab = Object.hasOwn(TABS, named) ? (named as Tab) : 'conversation';
  const conversation = log.data?.conversation;
  return (
    <Page
      title={session?.title ?? sessionId}
      parent={{ label: 'Sessions', href: '/sessions' }}
      aside={conversation && conversation.status !== 'idle' && <Status status={conversation.status} />}
      actions={session && mayRun && <Actions sessionId={sessionId} />}
      layout="fill"
    >
      <div className="session-bar">
        <Tabs label="Views of the session" tabs={TABS} value={tab} onChange={setTab} />
        {session && conversation && (
          <p className="row faint numeric wide-only">
            <span className="truncate">
              {session.appName} · {session.userId} · {formatUsage(conversation.usage)}
            </span>
            <CopyButton text={sessionId} label="Copy the session's id" />
          </p>
        )}
      </div>
      <Loaded query={log}>{(data) => <View tab={tab} sessionId={sessionId} log={data} />}</Loaded>
    </Page>
  );
}

function View({ tab, ...props }: { tab: Tab; sessionId: string; log: SessionLog }): ReactNode {
  const [runId] = useParameter('run');
  if (tab === 'conversation')
    return <Transcript {...props} empty={<Empty icon={MessagesSquare} title="No messages yet" />} />;
  if (tab === 'timeline') return <Timeline events={props.log.events} runId={runId} />;
  const Belongings = { state: State, artifacts: Artifacts, tasks: Tasks }[tab];
  return (
    <div className="page-scroll">
      <div className="page-content stack">
        <Belongings {...props} />
      </div>
    </div>
  );
}

function Actions({ sessionId }: { sessionId: string }): ReactNode {
  const client = useClient();
  const [, navigate] = useLocation();
  const [isDeleting, setDeleting] = useState(false);
  return (
    <>
      <IconButton label="Delete the session" icon={Trash2} onClick={() => setDeleting(true)} />
      <Link href={playgroundHref(sessionId)} className="button">
        <MessagesSquare />
        Open in playground
      </Link>
      {isDeleting && (
        <Confirm
          title="Delete this session?"
          action="Delete"
          onClose={() => setDeleting(false)}
          onConfirm={() => client.sessions.delete(sessionId).then(() => navigate('/sessions'))}
        >
          Its runs and tasks are stopped, and its messages, state and artifacts are gone for good.
        </Confirm>
      )}
    </>
  );
}

import { useQuery } from '@tanstack/react-query';
import { Bot, MessageSquare } from 'lucide-react';
import { type ReactNode, useRef } from 'react';
import { Link, useLocation } from 'wouter';
import type { SessionIdentity } from '#core/api/sessions';
import { Input, Select } from '../../design/fields.tsx';
import { Time } from '../../design/figures.tsx';
import { Page } from '../../design/layout.tsx';
import { useParameter } from '../../design/query-string.ts';
import { Empty, Loading } from '../../design/states.tsx';
import { useClient } from '../../shell/account.ts';
import { playgroundHref } from '../../shell/address.ts';
import { useAgents } from '../../shell/agent-list.ts';
import { Composer } from './composer.tsx';
import { sendMessage, usePlayer } from './sending.ts';

export function NewChat(): ReactNode {
  const client = useClient();
  const userId = usePlayer();
  const [, navigate] = useLocation();
  const { data: agents, isLoading } = useAgents();
  const [named, setAgent] = useParameter('agent');
  const appName = named || (agents?.[0]?.name ?? '');
  const made = useRef<SessionIdentity>(undefined);

  async function start(text: string, files: File[]): Promise<void> {
    // A message that is refused and sent again must not leave an empty session each time.
    if (made.current?.appName !== appName) made.current = await client.sessions.create({ appName, userId });
    await sendMessage(client, made.current.sessionId, text, files);
    navigate(playgroundHref(made.current.sessionId));
  }

  return (
    <Page title="Playground" layout="fill">
      {isLoading ? (
        <Loading />
      ) : agents?.length === 0 ? (
        <Empty icon={Bot} title="No agents yet">
          Create one under Agents, or with <code>keelson apply</code>, and talk to it here.
        </Empty>
      ) : (
        <div className="new-chat">
          <header>
            <h2 className="truncate">{appName ? `Talk to ${appName}` : 'Talk to an agent'}</h2>
            <p className="muted">{agents?.find(({ name }) => name === appName)?.description}</p>
          </header>
          <Composer placeholder="Write a message…" onSend={start}>
            {agents ? (
              <Select aria-label="Agent" value={appName} onChange={({ target }) => setAgent(target.value)}>
                {Array.from(new Set([...agents.map(({ name }) => name), appName]), (name) => (
                  <option key={name}>{name}</option>
                ))}
              </Select>
            ) : (
              // Not every credential that may run an agent may list them.
              <Input
                aria-label="Agent"
                placeholder="The agent's name"
                defaultValue={named}
                onChange={({ target }) => setAgent(target.value.trim())}
              />
            )}
          </Composer>
          <Recent userId={userId} />
        </div>
      )}
    </Page>
  );
}

function Recent({ userId }: { userId: string }): ReactNode {
  const client = useClient();
  const { data } = useQuery({
    queryKey: ['sessions', 'recent', userId],
    queryFn: ({ signal }) => client.sessions.list({ userId, limit: 6 }, { signal }),
  });
  return (
    !!data?.items.length && (
      <nav className="recent" aria-label="Recent chats">
        <h3 className="faint">Recent</h3>
        {data.items.map(({ sessionId, title = 'No messages', appName, updatedAt }) => (
          <Link key={sessionId} href={playgroundHref(sessionId)} className="row">
            <MessageSquare className="faint" />
            <span className="grow truncate">{title}</span>
            <span className="faint truncate">
              {appName} · <Time at={updatedAt} />
            </span>
          </Link>
        ))}
      </nav>
    )
  );
}

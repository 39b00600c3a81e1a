import { Layers, SearchX } from 'lucide-react';
import type { ReactNode } from 'react';
import type { SessionSummary } from '#client/index';
import { Badge } from '../../design/badge.tsx';
import { SearchInput } from '../../design/fields.tsx';
import { formatCount, Time } from '../../design/figures.tsx';
import { Page } from '../../design/layout.tsx';
import { Paged } from '../../design/paged.tsx';
import { useParameter, useSettled } from '../../design/query-string.ts';
import { Empty } from '../../design/states.tsx';
import { type Column, Table } from '../../design/table.tsx';
import { useClient } from '../../shell/account.ts';
import { sessionHref } from '../../shell/address.ts';
import { AgentFilter } from './agent-filter.tsx';

const COLUMNS: Column<SessionSummary>[] = [
  {
    header: 'Session',
    className: 'fills',
    cell: ({ title, sessionId, activeInvocationId }) => (
      <span className="row">
        <span className="truncate">{title ?? <code>{sessionId}</code>}</span>
        {activeInvocationId && <Badge tone="accent">Active</Badge>}
      </span>
    ),
  },
  { header: 'Agent', className: 'muted', cell: ({ appName }) => appName },
  { header: 'User', className: 'clipped muted wide-only', cell: ({ userId }) => userId },
  { header: 'Events', className: 'muted end wide-only', cell: ({ seq }) => formatCount(seq) },
  { header: 'Last active', className: 'muted end', cell: ({ updatedAt }) => <Time at={updatedAt} /> },
];

export function Sessions(): ReactNode {
  const client = useClient();
  const [typed, setTyped] = useParameter('query');
  const [agent, setAgent] = useParameter('agent');
  const filter = { query: useSettled(typed.trim()) || undefined, appName: agent || undefined };
  return (
    <Page title="Sessions">
      <div className="row wrap">
        <SearchInput
          label="Search by title, user or id"
          maxLength={256}
          defaultValue={typed}
          onChange={({ target }) => setTyped(target.value)}
        />
        <AgentFilter value={agent} onChange={setAgent} />
      </div>
      <Paged
        queryKey={['sessions', 'list', filter]}
        load={(cursor) => client.sessions.list({ ...filter, cursor, limit: 50 })}
        empty={
          filter.query || agent ? (
            <Empty icon={SearchX} title="No session matches">
              Try other words, or all agents.
            </Empty>
          ) : (
            <Empty icon={Layers} title="No sessions yet">
              A session is one conversation with an agent. Start one in the playground or through the API.
            </Empty>
          )
        }
      >
        {(sessions) => (
          <Table
            label="Sessions"
            items={sessions}
            columns={COLUMNS}
            keyOf={({ sessionId }) => sessionId}
            hrefOf={({ sessionId }) => sessionHref(sessionId)}
          />
        )}
      </Paged>
    </Page>
  );
}

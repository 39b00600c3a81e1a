import { Activity } from 'lucide-react';
import type { ReactNode } from 'react';
import type { RunStatus, RunSummary } from '#client/index';
import { Status } from '../../design/badge.tsx';
import { SearchInput, Select } from '../../design/fields.tsx';
import { formatDuration, Time } from '../../design/figures.tsx';
import { Page } from '../../design/layout.tsx';
import { Paged } from '../../design/paged.tsx';
import { useParameter, useSettled } from '../../design/query-string.ts';
import { Empty } from '../../design/states.tsx';
import { type Column, Table } from '../../design/table.tsx';
import { useClient, useMe } from '../../shell/account.ts';
import { sessionHref } from '../../shell/address.ts';
import { AgentFilter } from '../sessions/agent-filter.tsx';

const LIVE: RunStatus[] = ['queued', 'running', 'waiting'];
const STATUSES: RunStatus[] = [...LIVE, 'completed', 'failed', 'cancelled', 'rejected'];

const COLUMNS: Column<RunSummary>[] = [
  { header: 'Agent', cell: ({ appName }) => appName },
  { header: 'Status', cell: ({ status }) => <Status status={status} /> },
  { header: 'Session', className: 'muted clipped wide-only', cell: ({ sessionId }) => <code>{sessionId}</code> },
  { header: 'User', className: 'clipped muted wide-only', cell: ({ userId }) => userId },
  {
    header: 'Took',
    className: 'muted end wide-only',
    cell: ({ status, createdAt, updatedAt }) => !LIVE.includes(status) && formatDuration(updatedAt - createdAt),
  },
  { header: 'Started', className: 'muted end', cell: ({ createdAt }) => <Time at={createdAt} /> },
];

function hrefOf({ sessionId, invocationId }: RunSummary): string {
  return `${sessionHref(sessionId)}?${new URLSearchParams({ tab: 'timeline', run: invocationId })}`;
}

export function Runs(): ReactNode {
  const client = useClient();
  const [user, setUser] = useParameter('user');
  const [agent, setAgent] = useParameter('agent');
  const [status, setStatus] = useParameter('status');
  const filter = {
    userId: useSettled(user.trim()) || undefined,
    appName: agent || undefined,
    status: STATUSES.find((each) => each === status),
  };
  return (
    <Page title="Runs">
      <div className="row wrap">
        {useMe().kind === 'key' && (
          <SearchInput
            label="Filter by user id"
            maxLength={256}
            defaultValue={user}
            onChange={({ target }) => setUser(target.value)}
          />
        )}
        <AgentFilter value={agent} onChange={setAgent} />
        <Select aria-label="Status" value={status} onChange={({ target }) => setStatus(target.value)}>
          <option value="">Any status</option>
          {STATUSES.map((each) => (
            <option key={each}>{each}</option>
          ))}
        </Select>
      </div>
      <Paged
        queryKey={['runs', filter]}
        load={(cursor) => client.runs.list({ ...filter, cursor, limit: 50 })}
        refreshMs={10_000}
        empty={
          <Empty icon={Activity} title={user || agent || status ? 'No run matches' : 'No runs yet'}>
            A run is all that an agent does to answer one message.
          </Empty>
        }
      >
        {(runs) => (
          <Table
            label="Runs"
            items={runs}
            columns={COLUMNS}
            keyOf={({ invocationId }) => invocationId}
            hrefOf={hrefOf}
          />
        )}
      </Paged>
    </Page>
  );
}

import { useQuery } from '@tanstack/react-query';
import { Pause, Pencil, Play, RefreshCw, Send } from 'lucide-react';
import type { ReactNode } from 'react';
import { useLocation } from 'wouter';
import type { Delivery, NewWebhook, Webhook } from '#core/api/webhooks';
import { ActionButton, DeleteButton, FormButton, useChanged } from '../../design/actions.tsx';
import { Status } from '../../design/badge.tsx';
import { formatDuration, Time } from '../../design/figures.tsx';
import { GraceField, graceIn } from '../../design/form-fields.tsx';
import { Card, Facts, Page } from '../../design/layout.tsx';
import { Paged } from '../../design/paged.tsx';
import { actionsColumn } from '../../design/row-actions.tsx';
import { useShownOnce } from '../../design/shown-once.tsx';
import { Empty, Loaded } from '../../design/states.tsx';
import { type Column, Table } from '../../design/table.tsx';
import { hasScope, useClient, useMe } from '../../shell/account.ts';
import { useSegment } from '../../shell/address.ts';
import { WebhookFields, webhookIn, WebhookStatus } from './webhook-fields.tsx';

const TONES = { delivered: 'success', retrying: 'warning', dropped: 'danger' } as const;

const COLUMNS: Column<Delivery>[] = [
  { header: 'Outcome', cell: ({ outcome }) => <Status status={outcome} tone={TONES[outcome]} /> },
  { header: 'Event', className: 'wide-only', cell: ({ event }) => <code>{event}</code> },
  {
    header: 'Answer',
    className: 'muted fills',
    cell: ({ status, problem }) => <span title={problem}>{problem ?? `HTTP ${status}`}</span>,
  },
  { header: 'Run', className: 'muted wide-only', cell: ({ invocationId }) => <code>{invocationId}</code> },
  { header: 'Attempt', className: 'muted end wide-only', cell: ({ attempt }) => attempt },
  { header: 'Took', className: 'muted end wide-only', cell: ({ durationMs }) => formatDuration(durationMs / 1000) },
  { header: 'Sent', className: 'muted end', cell: ({ time }) => <Time at={time} /> },
];

export default function WebhookPage(): ReactNode {
  const { webhooks } = useClient();
  const name = useSegment('name');
  const canManage = hasScope(useMe(), 'manage');
  const changed = useChanged('webhooks');
  const query = useQuery({
    queryKey: ['webhooks', 'one', name],
    queryFn: ({ signal }) => webhooks.get(name, { signal }),
  });
  const resend = ({ id }: Delivery): ReactNode => (
    <ActionButton
      label="Send again"
      icon={Send}
      act={() => webhooks.resend(name, id).then(() => changed('Queued to be sent again'))}
    />
  );
  return (
    <Page
      title={name}
      parent={{ label: 'Webhooks', href: '/webhooks' }}
      aside={query.data && <WebhookStatus paused={query.data.paused} />}
      actions={canManage && query.data && <Buttons webhook={query.data} />}
    >
      <Loaded query={query}>
        {({ origin, events, agents, createdAt, paused }) => (
          <>
            <Card>
              <Facts
                facts={{
                  Receiver: <code>{origin}</code>,
                  Events: events.join(', '),
                  Agents: agents?.join(', ') ?? 'All',
                  Created: <Time at={createdAt} />,
                }}
              />
            </Card>
            <h2>Deliveries</h2>
            <Paged
              queryKey={['webhooks', 'deliveries', name]}
              load={(cursor) => webhooks.deliveries(name, { cursor, limit: 50 })}
              refreshMs={5000}
              empty={
                <Empty icon={Send} title="Nothing sent yet">
                  Each attempt appears here, with the receiver's answer.
                </Empty>
              }
            >
              {(items) => (
                <Table
                  label="Deliveries"
                  items={items}
                  keyOf={({ id }) => id}
                  columns={[...COLUMNS, ...actionsColumn(canManage && !paused, resend)]}
                />
              )}
            </Paged>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Buttons({ webhook }: { webhook: Webhook }): ReactNode {
  const { webhooks } = useClient();
  const changed = useChanged('webhooks');
  const [, navigate] = useLocation();
  const [dialog, showOnce] = useShownOnce();
  const { name, events, agents, paused } = webhook;
  const save = (changes: Partial<NewWebhook>): Promise<void> =>
    webhooks.put(name, { events, agents, paused, ...changes }).then(() => changed(`Saved ${name}`));
  return (
    <>
      <ActionButton
        label={paused ? 'Resume' : 'Pause'}
        icon={paused ? Play : Pause}
        variant="plain"
        act={() => save({ paused: !paused })}
      />
      <FormButton
        label="Edit"
        title={`Edit ${name}`}
        icon={Pencil}
        variant="plain"
        submit="Save"
        onSubmit={(fields) => save(webhookIn(fields))}
      >
        <WebhookFields webhook={webhook} />
      </FormButton>
      <FormButton
        label="Rotate secret"
        icon={RefreshCw}
        variant="plain"
        submit="Rotate"
        onSubmit={async (fields) =>
          showOnce(`The signing secret of ${name}`, (await webhooks.rotate(name, graceIn(fields))).secret)
        }
      >
        <GraceField label="The old secret also signs for" />
      </FormButton>
      <DeleteButton name={name} onConfirm={() => webhooks.delete(name).then(() => navigate('/webhooks'))}>
        Its log goes too, and messages that it is still owed are not sent.
      </DeleteButton>
      {dialog}
    </>
  );
}

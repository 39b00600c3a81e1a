import { Plus, Webhook as WebhookIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Webhook } from '#core/api/webhooks';
import { FormButton, useChanged } from '../../design/actions.tsx';
import { Badge } from '../../design/badge.tsx';
import { assertFree, NameField } from '../../design/form-fields.tsx';
import { textIn } from '../../design/form.tsx';
import { Page } from '../../design/layout.tsx';
import { Paged } from '../../design/paged.tsx';
import { useShownOnce } from '../../design/shown-once.tsx';
import { Empty } from '../../design/states.tsx';
import { type Column, Table } from '../../design/table.tsx';
import { hasScope, useClient, useMe } from '../../shell/account.ts';
import { WebhookFields, webhookIn, WebhookStatus } from './webhook-fields.tsx';

const COLUMNS: Column<Webhook>[] = [
  { header: 'Name', cell: ({ name }) => name },
  { header: 'Receiver', className: 'muted fills', cell: ({ origin }) => <code>{origin}</code> },
  {
    header: 'Events',
    className: 'wide-only',
    cell: ({ events }) => (
      <span className="row">
        {events.map((event) => (
          <Badge key={event}>{event}</Badge>
        ))}
      </span>
    ),
  },
  { header: 'Status', cell: ({ paused }) => <WebhookStatus paused={paused} /> },
];

export default function Webhooks(): ReactNode {
  const { webhooks } = useClient();
  const changed = useChanged('webhooks');
  const [dialog, showOnce] = useShownOnce();

  async function create(fields: FormData): Promise<void> {
    const name = textIn(fields, 'name');
    await assertFree(name, webhooks.get(name));
    const { secret } = await webhooks.put(name, webhookIn(fields));
    if (secret) showOnce(`The signing secret of ${name}`, secret);
    void changed();
  }
  return (
    <Page
      title="Webhooks"
      actions={
        hasScope(useMe(), 'manage') && (
          <FormButton label="New webhook" icon={Plus} variant="primary" submit="Create webhook" onSubmit={create}>
            <NameField example="billing" />
            <WebhookFields />
          </FormButton>
        )
      }
    >
      <Paged
        queryKey={['webhooks', 'list']}
        load={(cursor) => webhooks.list({ cursor })}
        empty={
          <Empty icon={WebhookIcon} title="No webhooks yet">
            A webhook sends your server a signed request when a run ends or waits for a person.
          </Empty>
        }
      >
        {(items) => (
          <Table
            label="Webhooks"
            items={items}
            columns={COLUMNS}
            keyOf={({ name }) => name}
            hrefOf={({ name }) => `/webhooks/${name}`}
          />
        )}
      </Paged>
      {dialog}
    </Page>
  );
}

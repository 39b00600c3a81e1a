import { Building2, Plus } from 'lucide-react';
import type { ReactNode } from 'react';
import type { TenantRecord } from '#core/api/tenants';
import { FormButton, useChanged } from '../../design/actions.tsx';
import { formatCost, formatCount } from '../../design/figures.tsx';
import { NameField, NumberFields, numbersIn } from '../../design/form-fields.tsx';
import { textIn } from '../../design/form.tsx';
import { Page } from '../../design/layout.tsx';
import { Paged } from '../../design/paged.tsx';
import { useShownOnce } from '../../design/shown-once.tsx';
import { Empty } from '../../design/states.tsx';
import { type Column, Table } from '../../design/table.tsx';
import { useClient } from '../../shell/account.ts';
import { BUDGET } from '../settings/setting.tsx';
import { GrantFields, grantsIn } from './grant-fields.tsx';
import { TenantStatus } from './tenant-status.tsx';

const COLUMNS: Column<TenantRecord>[] = [
  { header: 'Name', cell: ({ id }) => id },
  { header: 'Status', cell: ({ suspended }) => <TenantStatus suspended={suspended} /> },
  {
    header: 'Model providers',
    className: 'muted fills wide-only',
    cell: ({ grants: { providers } }) => (providers.includes('*') ? 'All' : providers.join(', ') || 'Only its own'),
  },
  {
    header: 'Tokens a day',
    className: 'muted end wide-only',
    cell: ({ budget: { tokensPerDay } }) => (tokensPerDay === undefined ? 'No limit' : formatCount(tokensPerDay)),
  },
  {
    header: 'Cost a month',
    className: 'muted end',
    cell: ({ budget: { costPerMonth } }) => (costPerMonth === undefined ? 'No limit' : formatCost(costPerMonth)),
  },
];

export default function Tenants(): ReactNode {
  const { tenants } = useClient();
  const changed = useChanged('tenants');
  const [dialog, showOnce] = useShownOnce();
  async function create(fields: FormData): Promise<void> {
    const { id, apiKey } = await tenants.create({
      id: textIn(fields, 'name'),
      grants: grantsIn(fields),
      budget: numbersIn(fields, BUDGET, undefined),
    });
    showOnce(`The first key of ${id}`, apiKey);
    void changed();
  }
  return (
    <Page
      title="Tenants"
      actions={
        <FormButton label="New tenant" icon={Plus} variant="primary" isWide submit="Create tenant" onSubmit={create}>
          <NameField example="acme" />
          <GrantFields grants={{}} />
          <NumberFields specs={BUDGET} unset="No limit" />
        </FormButton>
      }
    >
      <Paged
        queryKey={['tenants', 'list']}
        load={(cursor) => tenants.list({ cursor })}
        empty={
          <Empty icon={Building2} title="No tenants yet">
            A tenant has its own agents, sessions, keys and budget, and sees no other's.
          </Empty>
        }
      >
        {(items) => (
          <Table
            label="Tenants"
            items={items}
            columns={COLUMNS}
            keyOf={({ id }) => id}
            hrefOf={({ id }) => `/tenants/${id}`}
          />
        )}
      </Paged>
      {dialog}
    </Page>
  );
}

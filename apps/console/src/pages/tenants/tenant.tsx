import { useQuery } from '@tanstack/react-query';
import { Ban, Play, Trash2 } from 'lucide-react';
import type { ReactNode } from 'react';
import { useLocation } from 'wouter';
import type { TenantChanges, TenantLimits, TenantRecord } from '#core/api/tenants';
import { ActionButton, ConfirmButton, FormButton, useChanged } from '../../design/actions.tsx';
import { Field, Input } from '../../design/fields.tsx';
import { NumberFields, numbersIn, type NumberSpecs } from '../../design/form-fields.tsx';
import { textIn } from '../../design/form.tsx';
import { Page } from '../../design/layout.tsx';
import { Note } from '../../design/note.tsx';
import { useParameter } from '../../design/query-string.ts';
import { Loaded } from '../../design/states.tsx';
import { Tabs } from '../../design/tabs.tsx';
import { toast } from '../../design/toast.tsx';
import { useClient } from '../../shell/account.ts';
import { useSegment } from '../../shell/address.ts';
import { KeyList } from '../keys/key-list.tsx';
import { BUDGET, Setting } from '../settings/setting.tsx';
import { Report } from '../usage/report.tsx';
import { GrantFields, grantsIn } from './grant-fields.tsx';
import { TenantStatus } from './tenant-status.tsx';

const TABS = { setup: 'Grants and limits', keys: 'Keys', usage: 'Usage' };
const LIMITS: NumberSpecs<keyof TenantLimits> = {
  requestsPerMinute: { label: 'Requests a minute', min: 1 },
  requestsPerSecond: { label: 'Requests a second', min: 1 },
  userRequestsPerMinute: { label: 'Requests a minute of each end user', min: 1 },
  liveRuns: { label: 'Runs at work at once', min: 1 },
};

export default function Tenant(): ReactNode {
  const { tenants } = useClient();
  const id = useSegment('id');
  const [asked, setTab] = useParameter('tab');
  const tab = Object.hasOwn(TABS, asked) ? asked : 'setup';
  const query = useQuery({ queryKey: ['tenants', 'one', id], queryFn: ({ signal }) => tenants.get(id, { signal }) });
  return (
    <Page
      title={id}
      parent={{ label: 'Tenants', href: '/tenants' }}
      aside={query.data && <TenantStatus suspended={query.data.suspended} />}
      actions={query.data && <Buttons tenant={query.data} />}
    >
      <Loaded query={query}>
        {(tenant) => (
          <>
            <Tabs<string> label="Views of the tenant" tabs={TABS} value={tab} onChange={setTab} />
            <div className="stack" hidden={tab !== 'setup'}>
              <Setup key={id} tenant={tenant} />
            </div>
            {tab === 'keys' && <KeyList tenant={id} />}
            {tab === 'usage' && <Report tenant={id} />}
          </>
        )}
      </Loaded>
    </Page>
  );
}

function useUpdate(id: string): (changes: TenantChanges) => Promise<void> {
  const { tenants } = useClient();
  const changed = useChanged('tenants');
  return (changes) => tenants.update(id, changes).then(() => changed(`Saved ${id}`));
}

function Setup({ tenant: { id, grants, budget, limits } }: { tenant: TenantRecord }): ReactNode {
  const update = useUpdate(id);
  return (
    <>
      <Setting
        title="Grants"
        description="What the tenant may use of the operator's."
        onSave={(fields) => update({ grants: grantsIn(fields) })}
      >
        <GrantFields grants={grants} />
      </Setting>
      <Setting
        title="Budget"
        description="Once it is spent, model calls are refused until the next day or month, in UTC."
        onSave={(fields) => update({ budget: numbersIn(fields, BUDGET, null) })}
      >
        <NumberFields specs={BUDGET} values={budget} unset="No limit" />
      </Setting>
      <Setting
        title="Limits"
        description="An empty field takes its value from [limits] in config.toml."
        onSave={(fields) => update({ limits: numbersIn(fields, LIMITS, null) })}
      >
        <NumberFields specs={LIMITS} values={limits} unset="Default" />
      </Setting>
    </>
  );
}

function Buttons({ tenant: { id, suspended } }: { tenant: TenantRecord }): ReactNode {
  const { data } = useClient();
  const update = useUpdate(id);
  const [, navigate] = useLocation();
  async function erase(fields: FormData): Promise<void> {
    if (textIn(fields, 'name') !== id) throw new Error(`That is not "${id}". Nothing was erased.`);
    const { status } = await data.eraseTenant(id, { wait: 5 });
    navigate('/tenants');
    toast(status === 'erased' ? `Erased ${id}` : `Erasing ${id}. It goes on in the background.`);
  }
  return (
    <>
      {suspended ? (
        <ActionButton label="Resume" icon={Play} variant="plain" act={() => update({ suspended: false })} />
      ) : (
        <ConfirmButton
          label="Suspend"
          icon={Ban}
          variant="plain"
          title={`Suspend ${id}?`}
          action="Suspend"
          onConfirm={() => update({ suspended: true })}
        >
          Its runs are stopped, and its keys and tokens are refused until you resume it. Nothing is deleted.
        </ConfirmButton>
      )}
      <FormButton
        label="Erase"
        title={`Erase ${id}?`}
        icon={Trash2}
        variant="danger"
        submit="Erase for good"
        onSubmit={erase}
      >
        <Note tone="warning">
          This deletes the tenant with all its agents, sessions, files, secrets, keys and its audit log. It cannot be
          undone.
        </Note>
        <Field label={`Type ${id} to confirm`}>
          <Input name="name" required />
        </Field>
      </FormButton>
    </>
  );
}

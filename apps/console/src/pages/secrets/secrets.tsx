import { LockKeyhole, Pencil, Plus } from 'lucide-react';
import type { ReactNode } from 'react';
import type { SecretSummary } from '#core/api/secrets';
import { DeleteButton, FormButton, useChanged } from '../../design/actions.tsx';
import { Field, SearchInput, Textarea } from '../../design/fields.tsx';
import { Time } from '../../design/figures.tsx';
import { assertFree, NameField } from '../../design/form-fields.tsx';
import { textIn } from '../../design/form.tsx';
import { Page } from '../../design/layout.tsx';
import { Paged } from '../../design/paged.tsx';
import { useParameter, useSettled } from '../../design/query-string.ts';
import { actionsColumn } from '../../design/row-actions.tsx';
import { Empty } from '../../design/states.tsx';
import { type Column, Table } from '../../design/table.tsx';
import { hasScope, useClient, useMe } from '../../shell/account.ts';
import './secrets.css';

export default function Secrets(): ReactNode {
  const { secrets } = useClient();
  const canManage = hasScope(useMe(), 'manage');
  const changed = useChanged('secrets');
  const [user, setUser] = useParameter('user');
  const userId = useSettled(user.trim()) || undefined;

  async function save(name: string, fields: FormData): Promise<void> {
    await secrets.save(name, { value: textIn(fields, 'value'), userId });
    await changed(`Stored ${name}`);
  }
  async function create(fields: FormData): Promise<void> {
    const name = textIn(fields, 'name');
    const stored = Array.fromAsync(secrets.list({ userId, limit: 1000 }));
    await assertFree(
      name,
      stored.then((all) => all.find((secret) => secret.name === name)),
    );
    await save(name, fields);
  }
  const columns: Column<SecretSummary>[] = [
    { header: 'Name', cell: ({ name }) => <strong>{name}</strong> },
    {
      header: 'In a definition',
      className: 'muted fills wide-only',
      cell: ({ name }) => <code>{`{ secret: ${name}${userId ? ', scope: user' : ''} }`}</code>,
    },
    { header: 'Changed', className: 'muted', cell: ({ updatedAt }) => <Time at={updatedAt} /> },
    ...actionsColumn<SecretSummary>(canManage, ({ name }) => (
      <>
        <FormButton label={`Replace ${name}`} icon={Pencil} submit="Replace" onSubmit={(fields) => save(name, fields)}>
          <ValueField />
        </FormButton>
        <DeleteButton
          name={name}
          onConfirm={() => secrets.delete(name, { userId }).then(() => changed(`Deleted ${name}`))}
        >
          Its value cannot be brought back, and tools and providers that use it will fail.
        </DeleteButton>
      </>
    )),
  ];

  return (
    <Page
      title="Secrets"
      actions={
        canManage && (
          <FormButton
            label="New secret"
            title={userId && `New secret of ${userId}`}
            icon={Plus}
            variant="primary"
            submit="Store secret"
            onSubmit={create}
          >
            <NameField example="crm_token" />
            <ValueField />
          </FormButton>
        )
      }
    >
      <div className="row wrap">
        <SearchInput
          label="A user's exact id, for their own secrets"
          maxLength={256}
          defaultValue={user}
          onChange={({ target }) => setUser(target.value)}
        />
      </div>
      <Paged
        queryKey={['secrets', userId]}
        load={(cursor) => secrets.list({ userId, cursor })}
        empty={
          <Empty icon={LockKeyhole} title={userId ? 'This user has no secrets' : 'No secrets yet'}>
            Tools and providers name a secret in place of a credential. Models never see its value.
          </Empty>
        }
      >
        {(items) => <Table label="Secrets" items={items} keyOf={({ name }) => name} columns={columns} />}
      </Paged>
    </Page>
  );
}

/** Not a password input, which would drop the line breaks of a private key. */
function ValueField(): ReactNode {
  return (
    <Field label="Value" hint="It is stored encrypted, and can be replaced but never read.">
      <Textarea name="value" className="mono masked" required autoComplete="off" spellCheck={false} />
    </Field>
  );
}

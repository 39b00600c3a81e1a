import { KeyRound, Plus, RefreshCw, Trash2 } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { ApiKey, IssuedKey, Me, Scope } from '#core/api/keys';
import { ConfirmButton, FormButton, useChanged } from '../../design/actions.tsx';
import { Badge } from '../../design/badge.tsx';
import { Field, Input, Select } from '../../design/fields.tsx';
import { Time } from '../../design/figures.tsx';
import { Choices, chosenIn, GraceField, graceIn } from '../../design/form-fields.tsx';
import { textIn } from '../../design/form.tsx';
import { Paged } from '../../design/paged.tsx';
import { actionsColumn } from '../../design/row-actions.tsx';
import { useShownOnce } from '../../design/shown-once.tsx';
import { Empty } from '../../design/states.tsx';
import { type Column, Table } from '../../design/table.tsx';
import { hasScope, useClient, useMe } from '../../shell/account.ts';

const DAY_SECONDS = 86_400;
const LIFETIME_DAYS = [1, 7, 30, 90, 365];
const SCOPES: [Scope, string][] = [
  ['run', 'Run agents, and answer approvals'],
  ['read', 'Read everything but keys'],
  ['manage', 'Change agents, secrets, keys and settings'],
];

function holds(me: Me, scope: Scope): boolean {
  return me.kind === 'admin' || hasScope(me, scope);
}

/** The credential's own tenant's keys, or for the admin those of `tenant`. */
export function KeyList({ tenant }: { tenant?: string }): ReactNode {
  const me = useMe();
  const client = useClient();
  const keys = tenant ? client.keys.of(tenant) : client.keys;
  const changed = useChanged('keys');
  const [dialog, showOnce] = useShownOnce();

  function issued({ name, apiKey }: IssuedKey): void {
    showOnce(`The key "${name}"`, apiKey);
    void changed();
  }
  async function create(fields: FormData): Promise<void> {
    const ttlSeconds = Number(textIn(fields, 'days')) * DAY_SECONDS || undefined;
    issued(await keys.create({ name: textIn(fields, 'name'), scopes: chosenIn(fields, 'scopes'), ttlSeconds }));
  }
  function buttons({ id, name, scopes, replacedBy, expiresAt = Infinity }: ApiKey): ReactNode {
    if (!scopes.every((scope) => holds(me, scope))) return null;
    return (
      <>
        {!replacedBy && expiresAt <= (me.expiresAt ?? Infinity) && (
          <FormButton
            label={`Rotate ${name}`}
            icon={RefreshCw}
            submit="Rotate"
            onSubmit={(fields) => keys.rotate(id, graceIn(fields)).then(issued)}
          >
            <p className="muted">You get a new key with the same name, scopes and expiry.</p>
            <GraceField label="The old key works for" mayBeNone={id !== me.keyId} />
          </FormButton>
        )}
        <ConfirmButton
          label={`Revoke ${name}`}
          icon={Trash2}
          title={`Revoke ${name}?`}
          action="Revoke"
          onConfirm={() => keys.delete(id).then(() => changed(`Revoked ${name}`))}
        >
          It stops working within a second, with the tokens that it issued. Keys that it made stay valid.
          {id === me.keyId && <strong> You are signed in with this key.</strong>}
        </ConfirmButton>
      </>
    );
  }

  return (
    <>
      <div className="row">
        <p className="muted grow">A key is for a backend. Give a browser a token, never a key.</p>
        <FormButton label="New key" icon={Plus} variant="primary" submit="Create key" onSubmit={create}>
          <KeyFields />
        </FormButton>
      </div>
      <Paged
        queryKey={['keys', tenant]}
        load={(cursor) => keys.list({ cursor })}
        empty={
          <Empty icon={KeyRound} title="No keys">
            Nothing can call this tenant's API until it has one.
          </Empty>
        }
      >
        {(items) => (
          <Table
            label="Keys"
            items={items}
            keyOf={({ id }) => id}
            columns={[...columnsFor(me), ...actionsColumn(true, buttons)]}
          />
        )}
      </Paged>
      {dialog}
    </>
  );
}

function columnsFor(me: Me): Column<ApiKey>[] {
  return [
    {
      header: 'Name',
      className: 'fills',
      cell: ({ id, name, replacedBy }) => (
        <span className="row">
          <strong className="truncate">{name}</strong>
          {id === me.keyId && <Badge tone="accent">You</Badge>}
          {replacedBy && <Badge tone="warning">Rotated</Badge>}
        </span>
      ),
    },
    { header: 'Id', className: 'muted wide-only', cell: ({ id }) => <code>{id}</code> },
    {
      header: 'Scopes',
      cell: ({ scopes }) => (
        <span className="row">
          {scopes.map((scope) => (
            <Badge key={scope}>{scope}</Badge>
          ))}
        </span>
      ),
    },
    { header: 'Created', className: 'muted wide-only', cell: ({ createdAt }) => <Time at={createdAt} /> },
    {
      header: 'Expires',
      className: 'muted wide-only',
      cell: ({ expiresAt }) => (expiresAt ? <Time at={expiresAt} /> : 'Never'),
    },
  ];
}

/** A key neither outranks nor outlives the one that makes it, so no more is offered. */
function KeyFields(): ReactNode {
  const me = useMe();
  const [daysLeft] = useState(() => ((me.expiresAt ?? Infinity) - Date.now() / 1000) / DAY_SECONDS);
  return (
    <>
      <Field label="Name" hint="What it is for. The audit log shows it.">
        <Input name="name" required maxLength={256} placeholder="backend" />
      </Field>
      <Choices name="scopes" label="Scopes" choices={SCOPES.filter(([scope]) => holds(me, scope))} chosen={['run']} />
      <Field label="Expires">
        <Select name="days" defaultValue={daysLeft > 90 ? 90 : 0}>
          {LIFETIME_DAYS.filter((days) => days < daysLeft).map((days) => (
            <option key={days} value={days}>
              {days === 1 ? 'In 1 day' : `In ${days} days`}
            </option>
          ))}
          <option value={0}>{me.expiresAt ? 'With the key that you are using' : 'Never'}</option>
        </Select>
      </Field>
    </>
  );
}

import { Eye, ScrollText } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { AuditEntry } from '#core/api/audit';
import { Badge, type Tone } from '../../design/badge.tsx';
import { IconButton } from '../../design/button.tsx';
import { JsonView } from '../../design/code.tsx';
import { Dialog } from '../../design/dialog.tsx';
import { SearchInput, Select } from '../../design/fields.tsx';
import { Time } from '../../design/figures.tsx';
import { Page } from '../../design/layout.tsx';
import { Paged } from '../../design/paged.tsx';
import { useParameter, useSettled } from '../../design/query-string.ts';
import { actionsColumn } from '../../design/row-actions.tsx';
import { Empty } from '../../design/states.tsx';
import { type Column, Table } from '../../design/table.tsx';
import { useClient } from '../../shell/account.ts';

const VERBS: Record<string, [word: string, tone: Tone]> = {
  GET: ['Read', 'neutral'],
  PUT: ['Saved', 'accent'],
  PATCH: ['Changed', 'accent'],
  POST: ['Created', 'success'],
  DELETE: ['Deleted', 'danger'],
  approve: ['Approved', 'success'],
  deny: ['Denied', 'danger'],
};
/** Routes whose last step says more than their method. */
const DEEDS: Record<string, string> = {
  rotate: 'Rotated',
  pause: 'Paused',
  resume: 'Resumed',
  run: 'Started',
  resend: 'Sent again',
};

const COLUMNS: Column<AuditEntry>[] = [
  { header: 'Action', cell: (entry) => <Action entry={entry} /> },
  { header: 'Target', className: 'fills', cell: ({ target }) => <code>{target}</code> },
  { header: 'Details', className: 'muted wide-only', cell: summaryOf },
  {
    header: 'By',
    className: 'wide-only',
    cell: ({ actor: { kind, id, name } }) => (
      <span title={id}>
        {name ?? id} <span className="faint">{kind}</span>
      </span>
    ),
  },
  { header: 'When', className: 'muted end', cell: ({ time }) => <Time at={time} /> },
];

/** The details that the target does not already give. */
function summaryOf({ details, target }: AuditEntry): string {
  const text = Object.entries(details)
    .filter(([key, value]) => key !== 'expiresAt' && !target.split('/').some((step) => step === value))
    .map(
      ([key, value]) =>
        `${key}: ${[value]
          .flat()
          .map((each) => (typeof each === 'string' ? each : JSON.stringify(each)))
          .join(', ')}`,
    )
    .join(' · ');
  return text.length > 48 ? `${text.slice(0, 47)}…` : text;
}

function Action({ entry: { action, outcome } }: { entry: AuditEntry }): ReactNode {
  const deed = DEEDS[action.split('/').at(-1)!];
  const [word, tone] = deed ? [deed, 'violet' as const] : (VERBS[action.split(' ')[0]!] ?? [action]);
  return (
    <span className="row" title={action}>
      <Badge tone={tone}>{word}</Badge>
      {outcome === 'unknown' && <Badge tone="warning">Outcome unknown</Badge>}
    </span>
  );
}

export default function Audit(): ReactNode {
  const { audit } = useClient();
  const [target, setTarget] = useParameter('target');
  const [actor, setActor] = useParameter('actor');
  const [days, setDays] = useParameter('days');
  const [opened, setOpened] = useState<AuditEntry>();
  const filter = { target: useSettled(target.trim()) || undefined, actor: useSettled(actor.trim()) || undefined };
  const inspect = (entry: AuditEntry): ReactNode => (
    <IconButton label="Show the whole entry" icon={Eye} onClick={() => setOpened(entry)} />
  );
  return (
    <Page title="Audit log">
      <div className="row wrap">
        <SearchInput
          label="Target, such as agents/desk"
          maxLength={256}
          defaultValue={target}
          onChange={(event) => setTarget(event.target.value)}
        />
        <SearchInput
          label="The id of a key or user"
          maxLength={256}
          defaultValue={actor}
          onChange={(event) => setActor(event.target.value)}
        />
        <Select aria-label="Period" value={days} onChange={(event) => setDays(event.target.value)}>
          <option value="">All time</option>
          <option value="1">Last 24 hours</option>
          <option value="7">Last 7 days</option>
          <option value="30">Last 30 days</option>
        </Select>
      </div>
      <Paged
        queryKey={['audit', filter, days]}
        load={(cursor) =>
          audit.list({
            ...filter,
            from: days ? Date.now() / 1000 - Number(days) * 86_400 : undefined,
            cursor,
            limit: 50,
          })
        }
        empty={
          <Empty icon={ScrollText} title={target || actor || days ? 'No entry matches' : 'No entries yet'}>
            Every change to the setup is recorded here, and every approval.
          </Empty>
        }
      >
        {(items) => (
          <Table
            label="Audit log"
            items={items}
            keyOf={({ id }) => id}
            columns={[...COLUMNS, ...actionsColumn(true, inspect)]}
          />
        )}
      </Paged>
      {opened && (
        <Dialog title={opened.action} isWide onClose={() => setOpened(undefined)}>
          <JsonView value={opened} />
        </Dialog>
      )}
    </Page>
  );
}

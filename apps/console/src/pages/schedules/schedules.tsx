import { CalendarClock, Pause, Pencil, Play, Plus, Zap } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { Firing, Schedule } from '#core/api/schedules';
import { ActionButton, DeleteButton, FormButton, useChanged } from '../../design/actions.tsx';
import { Badge, Status } from '../../design/badge.tsx';
import { Time } from '../../design/figures.tsx';
import { assertFree, NameField } from '../../design/form-fields.tsx';
import { textIn } from '../../design/form.tsx';
import { Page } from '../../design/layout.tsx';
import { Paged } from '../../design/paged.tsx';
import { actionsColumn } from '../../design/row-actions.tsx';
import { Empty } from '../../design/states.tsx';
import { type Column, Table } from '../../design/table.tsx';
import { can, hasScope, useClient, useMe } from '../../shell/account.ts';
import { sessionHref } from '../../shell/address.ts';
import { ScheduleFields, scheduleIn } from './schedule-fields.tsx';
import './schedules.css';

const COLUMNS: Column<Schedule>[] = [
  { header: 'Name', cell: ({ name }) => <strong>{name}</strong> },
  { header: 'Agent', className: 'muted wide-only', cell: ({ agent }) => agent },
  {
    header: 'When',
    className: 'wide-only',
    cell: ({ cron, timezone }) => (
      <>
        <code>{cron}</code> <span className="faint">{timezone}</span>
      </>
    ),
  },
  {
    header: 'Next',
    className: 'muted wide-only',
    cell: ({ nextAt, timezone }) =>
      nextAt === null ? (
        <Badge>Paused</Badge>
      ) : (
        <>
          {formatTick(nextAt, timezone)} · <Time at={nextAt} />
        </>
      ),
  },
  {
    header: 'Last run',
    className: 'muted fills last-run',
    cell: ({ lastFiring }) => (lastFiring ? <LastRun firing={lastFiring} /> : 'None yet'),
  },
];

function formatTick(at: number, timeZone: string): string {
  return new Date(at * 1000).toLocaleString(undefined, {
    timeZone,
    weekday: 'short',
    month: 'short',
    day: 'numeric',
    hour: 'numeric',
    minute: '2-digit',
  });
}

export default function Schedules(): ReactNode {
  const { schedules } = useClient();
  const canManage = hasScope(useMe(), 'manage');
  const changed = useChanged('schedules');

  async function create(fields: FormData): Promise<void> {
    const name = textIn(fields, 'name');
    await assertFree(name, schedules.get(name));
    await schedules.put(name, scheduleIn(fields));
    await changed(`Created ${name}`);
  }
  return (
    <Page
      title="Schedules"
      actions={
        canManage && (
          <FormButton label="New schedule" icon={Plus} variant="primary" submit="Create schedule" onSubmit={create}>
            <NameField example="morning-digest" />
            <ScheduleFields />
          </FormButton>
        )
      }
    >
      <Paged
        queryKey={['schedules']}
        load={(cursor) => schedules.list({ cursor })}
        refreshMs={5000}
        empty={
          <Empty icon={CalendarClock} title="No schedules yet">
            A schedule sends an agent a message at set times, such as each weekday at nine.
          </Empty>
        }
      >
        {(items) => (
          <Table
            label="Schedules"
            items={items}
            keyOf={({ name }) => name}
            columns={[...COLUMNS, ...actionsColumn<Schedule>(canManage, (schedule) => <Buttons schedule={schedule} />)]}
          />
        )}
      </Paged>
    </Page>
  );
}

function LastRun({ firing: { outcome, status, sessionId, firedAt, error } }: { firing: Firing }): ReactNode {
  const canOpen = can(useMe(), 'read', 'run');
  const badge = <Status status={status ?? outcome} />;
  return (
    <span className="row">
      {canOpen && sessionId && status ? (
        <Link href={sessionHref(sessionId)} className="row" title="Open its session">
          {badge}
        </Link>
      ) : (
        badge
      )}
      <Time at={firedAt} />
      <span className="truncate" title={error?.message}>
        {error?.message}
      </span>
    </span>
  );
}

function Buttons({ schedule }: { schedule: Schedule }): ReactNode {
  const { schedules } = useClient();
  const changed = useChanged('schedules');
  const { name, paused } = schedule;
  async function run(): Promise<void> {
    const { error } = await schedules.run(name);
    await changed(error ? undefined : `Started ${name}`);
    if (error) throw new Error(error.message);
  }
  return (
    <>
      <ActionButton label={`Run ${name} now`} icon={Zap} act={run} />
      <ActionButton
        label={`${paused ? 'Resume' : 'Pause'} ${name}`}
        icon={paused ? Play : Pause}
        act={() => (paused ? schedules.resume(name) : schedules.pause(name)).then(() => changed())}
      />
      <FormButton
        label={`Edit ${name}`}
        icon={Pencil}
        submit="Save"
        onSubmit={(fields) => schedules.put(name, scheduleIn(fields, schedule)).then(() => changed(`Saved ${name}`))}
      >
        <ScheduleFields schedule={schedule} />
      </FormButton>
      <DeleteButton name={name} onConfirm={() => schedules.delete(name).then(() => changed(`Deleted ${name}`))}>
        It starts no more runs. Its sessions stay.
      </DeleteButton>
    </>
  );
}

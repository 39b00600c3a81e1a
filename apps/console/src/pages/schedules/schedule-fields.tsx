import { type ReactNode, useId } from 'react';
import type { NewSchedule, Schedule } from '#core/api/schedules';
import { Checkbox, Field, Input, Select, Textarea } from '../../design/fields.tsx';
import { textIn } from '../../design/form.tsx';
import { ErrorNote } from '../../design/states.tsx';
import { useAgents } from '../../shell/agent-list.ts';

const ZONES = ['UTC', ...Intl.supportedValuesOf('timeZone')];

export function ScheduleFields({ schedule }: { schedule?: Schedule }): ReactNode {
  const zones = useId();
  const agents = useAgents();
  const names = new Set([...(schedule ? [schedule.agent] : []), ...(agents.data ?? []).map(({ name }) => name)]);
  const { message = '', timezone = Intl.DateTimeFormat().resolvedOptions().timeZone } = schedule ?? {};
  return (
    <>
      <ErrorNote error={agents.error} retry={agents.refetch} />
      <Field label="Agent">
        <Select name="agent" required>
          {Array.from(names, (name) => (
            <option key={name}>{name}</option>
          ))}
        </Select>
      </Field>
      <div className="pairs">
        <Field label="Cron expression" hint="Minute, hour, day, month, weekday.">
          <Input name="cron" className="mono" required defaultValue={schedule?.cron ?? '0 9 * * 1-5'} />
        </Field>
        <Field label="Time zone">
          <Input name="timezone" required list={zones} defaultValue={timezone} />
          <datalist id={zones}>
            {ZONES.map((zone) => (
              <option key={zone} value={zone} />
            ))}
          </datalist>
        </Field>
      </div>
      {typeof message === 'string' ? (
        <Field label="Message" hint="Each run begins with it, in a new session.">
          <Textarea name="message" required defaultValue={message} />
        </Field>
      ) : (
        <p className="muted">Its message has several parts, and stays as it is.</p>
      )}
      <Checkbox
        name="overlap"
        label="Start a run even while the last one is at work"
        defaultChecked={schedule?.overlap === 'allow'}
      />
    </>
  );
}

/** What the form does not show stays as it was. */
export function scheduleIn(fields: FormData, before?: Schedule): NewSchedule {
  return {
    agent: textIn(fields, 'agent'),
    cron: textIn(fields, 'cron'),
    timezone: textIn(fields, 'timezone'),
    message: before && !fields.has('message') ? before.message : textIn(fields, 'message'),
    overlap: fields.has('overlap') ? 'allow' : 'skip',
    state: before?.state,
    userId: before?.userId,
  };
}

import type { ReactNode } from 'react';
import type { NewWebhook, Webhook, WebhookEventType } from '#core/api/webhooks';
import { Status } from '../../design/badge.tsx';
import { Field, Input } from '../../design/fields.tsx';
import { Choices, chosenIn, ListField, listIn } from '../../design/form-fields.tsx';
import { textIn } from '../../design/form.tsx';

const EVENTS: [WebhookEventType, string][] = [
  ['run.finished', 'A run has ended, in any way'],
  ['run.waiting', 'A run waits for a person'],
];

export function WebhookFields({ webhook }: { webhook?: Webhook }): ReactNode {
  return (
    <>
      <Field label="URL">
        <Input
          name="url"
          type="url"
          required={!webhook}
          placeholder={webhook ? `Unchanged, at ${webhook.origin}` : 'https://example.com/hooks/keelson'}
        />
      </Field>
      <Choices name="events" label="Events" choices={EVENTS} chosen={webhook?.events ?? ['run.finished']} />
      <ListField
        name="agents"
        label="Agents"
        hint="One name on each line. Empty for every agent."
        values={webhook?.agents}
      />
    </>
  );
}

export function webhookIn(fields: FormData): NewWebhook {
  const agents = listIn(fields, 'agents');
  return {
    url: textIn(fields, 'url') || undefined,
    events: chosenIn(fields, 'events'),
    agents: agents.length > 0 ? agents : undefined,
  };
}

export function WebhookStatus({ paused }: { paused: boolean }): ReactNode {
  return paused ? <Status status="paused" /> : <Status status="active" tone="success" />;
}

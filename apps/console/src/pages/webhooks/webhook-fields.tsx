import type { ReactNode } from 'react';
import type { NewWebhook, Webhook, WebhookEventType } from '#core/api/webhooks';
import { Status } from '../../design/badge.tsx';
import { Checkbox, Field, Input } from '../../design/fields.tsx';
import { Choices, chosenIn, ListField, listIn } from '../../design/form-fields.tsx';
import { textIn } from '../../design/form.tsx';

const EVENTS: [WebhookEventType, string][] = [
  ['run.finished', 'A run has ended, in any way'],
  ['run.waiting', 'A run waits for a person'],
];

export function WebhookFields({ webhook }: { webhook?: Webhook }): ReactNode {
  return (
    <>
      <Field
        label="URL"
        hint={
          webhook && `Its path may be secret, so only ${webhook.origin} can be read back. Give the whole URL again.`
        }
      >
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
      {webhook && (
        <Checkbox name="paused" label="Paused: nothing is sent, or kept for later" defaultChecked={webhook.paused} />
      )}
    </>
  );
}

export function webhookIn(fields: FormData): NewWebhook {
  const agents = listIn(fields, 'agents');
  return {
    url: textIn(fields, 'url') || undefined,
    events: chosenIn(fields, 'events'),
    agents: agents.length > 0 ? agents : undefined,
    paused: fields.has('paused'),
  };
}

export function WebhookStatus({ paused }: { paused: boolean }): ReactNode {
  return paused ? <Status status="paused" /> : <Status status="active" tone="success" />;
}

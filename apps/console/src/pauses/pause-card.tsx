import { useQueryClient } from '@tanstack/react-query';
import { ExternalLink, KeyRound, MessageCircleQuestion, MonitorSmartphone, ShieldCheck } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { Answer, JsonObject, Pause } from '#core';
import { isJsonObject } from '#core/json-values';
import { Markdown, SafeLink } from '../conversation/markdown.tsx';
import { Button } from '../design/button.tsx';
import { JsonView } from '../design/code.tsx';
import { Field, Input, Textarea } from '../design/fields.tsx';
import { Time } from '../design/figures.tsx';
import { Form, textIn } from '../design/form.tsx';
import { useClient, useMe } from '../shell/account.ts';
import { answerPause, PAUSES } from './open-pauses.ts';
import { parseJson, SchemaFields, valueIn } from './schema-fields.tsx';
import './pauses.css';

type Reply = Omit<Answer, 'pauseId'>;

const KINDS = {
  approval: { icon: ShieldCheck, title: 'Approval needed', submit: 'Approve', refuse: 'Deny' },
  input: { icon: MessageCircleQuestion, title: 'Question', submit: 'Answer', refuse: 'Decline' },
  client_tool: { icon: MonitorSmartphone, title: 'Client tool', submit: 'Send result', refuse: 'Decline' },
  auth: { icon: KeyRound, title: 'Sign-in needed', submit: 'Continue', refuse: 'Decline' },
};

interface PauseCardProps {
  pause: Pause;
  invocationId: string;
  /** Says where it is from, when that is not plain from its place. */
  origin?: ReactNode;
}

/** Something that waits for a person, and the form that answers it. */
export function PauseCard({ pause, invocationId, origin }: PauseCardProps): ReactNode {
  const client = useClient();
  const queries = useQueryClient();
  const isForOthers = useMe().kind === 'user' && pause.by === 'staff';
  const [isRefusing, setRefusing] = useState(false);
  const { icon: Icon, title, submit, refuse } = KINDS[pause.kind];

  async function send(fields: FormData): Promise<void> {
    const reply: Reply = isRefusing
      ? { decision: 'deny', reason: textIn(fields, 'reason') || undefined }
      : replyIn(fields, pause);
    await answerPause(client, invocationId, { pauseId: pause.id, ...reply });
    await queries.invalidateQueries({ queryKey: PAUSES });
  }

  return (
    <section className="card pause" aria-label={`${title}: ${pause.call.name}`}>
      <header className="row wrap">
        <Icon />
        <h3>{title}</h3>
        <code className="muted truncate">{pause.call.name}</code>
        <span className="row faint">
          {pause.expiresAt !== undefined && (
            <span>
              Expires <Time at={pause.expiresAt} />
            </span>
          )}
          {origin}
        </span>
      </header>
      <div className="card-body stack">
        {pause.message && <Markdown text={pause.message} />}
        {isForOthers ? (
          <p className="muted">This waits for a member of staff.</p>
        ) : (
          <Form
            onSubmit={send}
            submit={isRefusing ? refuse : submit}
            variant={isRefusing ? 'danger' : 'primary'}
            actions={<Button onClick={() => setRefusing(!isRefusing)}>{isRefusing ? 'Back' : `${refuse}…`}</Button>}
          >
            <fieldset className="stack" disabled={isRefusing}>
              <Request pause={pause} />
            </fieldset>
            {isRefusing && (
              <Field label="Reason (optional)" hint="The model is told.">
                <Input name="reason" autoFocus />
              </Field>
            )}
          </Form>
        )}
      </div>
    </section>
  );
}

function Request({ pause }: { pause: Pause }): ReactNode {
  const schema = schemaOf(pause);
  return (
    <>
      {pause.kind === 'approval' && (
        <Field label="Arguments">
          <Textarea name="args" className="mono" spellCheck={false} defaultValue={spelledOut(pause.call.args)} />
        </Field>
      )}
      {pause.kind === 'client_tool' && <JsonView value={pause.call.args} />}
      {pause.url && (
        <p>
          <SafeLink href={pause.url} className="button">
            <ExternalLink />
            Open {URL.parse(pause.url)?.host}
          </SafeLink>
        </p>
      )}
      {schema && <SchemaFields schema={schema} />}
    </>
  );
}

/** Characters that are invisible or turn text around are escaped, so that what is approved is what was read. */
function spelledOut(args: JsonObject): string {
  const escape = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(args, null, 2).replace(/\p{Cf}/gu, (hidden) => hidden.split('').map(escape).join(''));
}

function schemaOf({ kind, schema }: Pause): JsonObject | undefined {
  if (kind === 'client_tool') return { title: 'Result', ...schema };
  return kind === 'input' ? (schema ?? { type: 'string' }) : schema;
}

function replyIn(fields: FormData, pause: Pause): Reply {
  const schema = schemaOf(pause);
  if (pause.kind !== 'approval') return { value: schema && valueIn(fields, schema) };
  const args = parseJson(textIn(fields, 'args'), 'Arguments');
  if (!isJsonObject(args)) throw new Error('Arguments: Write them as an object, in braces.');
  return { decision: 'approve', args: JSON.stringify(args) === JSON.stringify(pause.call.args) ? undefined : args };
}

import { Bot, Plus } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import type { AgentSummary } from '#core/api/agents';
import { FormButton } from '../../design/actions.tsx';
import { Badge } from '../../design/badge.tsx';
import { SearchInput } from '../../design/fields.tsx';
import { Time } from '../../design/figures.tsx';
import { assertFree, NameField } from '../../design/form-fields.tsx';
import { textIn } from '../../design/form.tsx';
import { Page } from '../../design/layout.tsx';
import { Note } from '../../design/note.tsx';
import { useParameter } from '../../design/query-string.ts';
import { Empty, Loaded } from '../../design/states.tsx';
import { type Column, Table } from '../../design/table.tsx';
import { kindOf } from '../../workflow/kinds.ts';
import { useDrafts } from './drafts.ts';
import { useDirectory, useShelf } from './shelf.ts';
import { TEMPLATES } from './templates.ts';
import './agents.css';

export default function Agents(): ReactNode {
  const { label, href, tenant, canEdit } = useShelf();
  const directory = useDirectory();
  const [drafts] = useDrafts();
  const [search, setSearch] = useParameter('q');
  const matches = ({ name, description = '' }: AgentSummary): boolean =>
    `${name} ${description}`.toLowerCase().includes(search.trim().toLowerCase());
  return (
    <Page title={label} actions={canEdit && <NewAgent />}>
      {Array.from(drafts.keys(), (name) => (
        <Note
          key={name}
          tone="warning"
          action={
            <Link href={`${href}/${name}`} className="button">
              Go on editing
            </Link>
          }
        >
          <strong>{name}</strong> has unsaved changes. They are kept until you close or reload this tab.
        </Note>
      ))}
      <Loaded query={directory}>
        {(all) => {
          if (all.size === 0)
            return (
              <Empty icon={Bot} title="No agents yet">
                {tenant
                  ? 'An agent is a model with an instruction and tools, or a workflow of other agents.'
                  : 'Publish an agent here once, and grant it to any tenant.'}
              </Empty>
            );
          const found = [...all.values()].filter(matches);
          return (
            <>
              <div className="row">
                <SearchInput
                  label="Search agents"
                  defaultValue={search}
                  onChange={({ target }) => setSearch(target.value)}
                />
              </div>
              {found.length > 0 ? (
                <Table
                  label={label}
                  items={found}
                  columns={COLUMNS}
                  keyOf={({ name }) => name}
                  hrefOf={({ name }) => `${href}/${name}`}
                />
              ) : (
                <Empty icon={Bot} title="No agent matches" />
              )}
            </>
          );
        }}
      </Loaded>
    </Page>
  );
}

const COLUMNS: Column<AgentSummary>[] = [
  { header: 'Name', cell: ({ name }) => name },
  { header: 'Kind', className: 'muted', cell: ({ type }) => <Kind type={type} /> },
  { header: 'Description', className: 'muted fills wide-only', cell: ({ description }) => description },
  {
    header: 'Access',
    className: 'wide-only',
    cell: ({ shared, endUsers }) => (
      <span className="row">
        {shared && <Badge tone="violet">Shared</Badge>}
        {endUsers && <Badge>End users</Badge>}
      </span>
    ),
  },
  { header: 'Version', className: 'muted end', cell: ({ version }) => version || '–' },
  {
    header: 'Saved',
    className: 'muted end wide-only',
    cell: ({ version, createdAt }) => version > 0 && <Time at={createdAt} />,
  },
];

function Kind({ type }: { type: string }): ReactNode {
  const { label, icon: Icon } = kindOf(type);
  return (
    <span className="row">
      <Icon />
      {label}
    </span>
  );
}

function NewAgent(): ReactNode {
  const { agents, href } = useShelf();
  const [drafts, keep] = useDrafts();
  const [, navigate] = useLocation();
  async function begin(fields: FormData): Promise<void> {
    const name = textIn(fields, 'name');
    await assertFree(name, drafts.has(name) ? Promise.resolve(true) : agents.get(name));
    const { write } = await import('./source.ts');
    keep(name, { text: write(TEMPLATES[Number(textIn(fields, 'template'))]!.definition, 'yaml'), format: 'yaml' });
    navigate(`${href}/${name}`);
  }
  return (
    <FormButton label="New agent" icon={Plus} variant="primary" isWide submit="Open in the editor" onSubmit={begin}>
      <NameField example="support-desk" />
      <fieldset>
        <legend>Start from</legend>
        <div className="grid">
          {TEMPLATES.map(({ label, definition: { type, description } }, index) => {
            const { icon: Icon } = kindOf(type);
            return (
              <label key={label} className="template">
                <span className="row">
                  <Icon />
                  <strong className="grow">{label}</strong>
                  <input type="radio" name="template" value={index} defaultChecked={index === 0} />
                </span>
                <span className="muted">{description}</span>
              </label>
            );
          })}
        </div>
      </fieldset>
    </FormButton>
  );
}

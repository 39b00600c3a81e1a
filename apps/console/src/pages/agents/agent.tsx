import { useQuery } from '@tanstack/react-query';
import { Bot, Play } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import type { AgentSummary } from '#core/api/agents';
import { DeleteButton } from '../../design/actions.tsx';
import { Badge } from '../../design/badge.tsx';
import { unlessMissing } from '../../design/form-fields.tsx';
import { Card, Facts, Page } from '../../design/layout.tsx';
import { Note } from '../../design/note.tsx';
import { useParameter } from '../../design/query-string.ts';
import { Empty, Loaded } from '../../design/states.tsx';
import { Tabs } from '../../design/tabs.tsx';
import { can, useMe } from '../../shell/account.ts';
import { useSegment } from '../../shell/address.ts';
import { kindOf } from '../../workflow/kinds.ts';
import { Definition } from './definition.tsx';
import { useDrafts } from './drafts.ts';
import { useShelf } from './shelf.ts';
import { Versions } from './versions.tsx';
import './agents.css';

const TABS = { definition: 'Definition', versions: 'Versions' };

export default function Agent(): ReactNode {
  const { agents, label, href } = useShelf();
  const name = useSegment('name');
  const [drafts] = useDrafts();
  const query = useQuery({
    queryKey: ['agents', 'one', name],
    queryFn: ({ signal }) => unlessMissing<AgentSummary>(agents.get(name, { signal })),
    gcTime: 0,
  });
  const agent = query.data;
  const isReadOnly = agent && !agent.definition;
  return (
    <Page
      title={name}
      parent={{ label, href }}
      layout={isReadOnly ? 'slim' : 'fill'}
      aside={
        <>
          {!!agent?.version && <Badge>Version {agent.version}</Badge>}
          {agent?.shared && <Badge tone="violet">Shared</Badge>}
          {drafts.has(name) && <Badge tone="warning">Unsaved</Badge>}
        </>
      }
      actions={agent && <Buttons agent={agent} />}
    >
      <Loaded query={query}>
        {(found) => {
          if (isReadOnly) return <SharedAgent agent={agent} />;
          return found || drafts.has(name) ? (
            <Views key={name} name={name} agent={found ?? undefined} />
          ) : (
            <Empty icon={Bot} title="No such agent">
              It may have been deleted, or never saved.
            </Empty>
          );
        }}
      </Loaded>
    </Page>
  );
}

function Views({ name, agent }: { name: string; agent?: AgentSummary }): ReactNode {
  const [asked, setTab] = useParameter('tab');
  const tab = agent && asked === 'versions' ? asked : 'definition';
  return (
    <div className="agent">
      {agent && <Tabs label="Views of the agent" tabs={TABS} value={tab} onChange={setTab} />}
      {/* Hidden and not removed, so that the editor keeps what can be undone. */}
      <div className="agent-view" hidden={tab !== 'definition'}>
        <Definition name={name} agent={agent} />
      </div>
      {agent && tab === 'versions' && <Versions key={agent.version} agent={agent} />}
    </div>
  );
}

function Buttons({ agent: { name, definition } }: { agent: AgentSummary }): ReactNode {
  const { agents, href, canEdit } = useShelf();
  const [, keep] = useDrafts();
  const [, navigate] = useLocation();
  async function remove(): Promise<void> {
    await agents.delete(name);
    keep(name, undefined);
    navigate(href);
  }
  return (
    <>
      {can(useMe(), 'run') && (
        <Link href={`/playground?agent=${name}`} className="button">
          <Play />
          Try it
        </Link>
      )}
      {canEdit && definition && (
        <DeleteButton name={name} onConfirm={remove}>
          No new run can use it. Its sessions stay readable.
        </DeleteButton>
      )}
    </>
  );
}

function SharedAgent({ agent: { type, description, endUsers, secrets = [] } }: { agent: AgentSummary }): ReactNode {
  const needed = secrets.map(({ secret, scope }) => (scope ? `${secret} (each user's own)` : secret));
  return (
    <>
      <Note>
        The operator shares this agent with you. You can run it and name it in your own workflows, but not read or
        change its definition.
      </Note>
      <Card>
        <Facts
          facts={{
            Kind: kindOf(type).label,
            Description: description,
            'End users': endUsers ? 'May run it' : 'May not run it',
            'Your secrets that it uses': needed.join(', ') || 'None',
          }}
        />
      </Card>
    </>
  );
}

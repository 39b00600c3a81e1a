import { useQuery } from '@tanstack/react-query';
import { History } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { AgentSummary, AgentVersion } from '#core/api/agents';
import { ConfirmButton, useChanged } from '../../design/actions.tsx';
import { Badge } from '../../design/badge.tsx';
import { Select } from '../../design/fields.tsx';
import { Time } from '../../design/figures.tsx';
import { unlessMissing } from '../../design/form-fields.tsx';
import { Paged } from '../../design/paged.tsx';
import { Loaded } from '../../design/states.tsx';
import { Difference } from './difference.tsx';
import { useShelf } from './shelf.ts';
import { write } from './source.ts';

export function Versions({ agent }: { agent: AgentSummary }): ReactNode {
  const { agents } = useShelf();
  const [picked, setPicked] = useState(agent as AgentVersion);
  return (
    <div className="agent-view">
      <div className="version-list" role="group" aria-label="Versions">
        <Paged
          queryKey={['agents', 'versions', agent.name]}
          load={(cursor) => agents.versions(agent.name, { cursor, limit: 30 })}
          empty={null}
        >
          {(versions) =>
            versions.map((each) => (
              <button
                key={each.version}
                type="button"
                className="row"
                aria-current={each.version === picked.version}
                onClick={() => setPicked(each)}
              >
                <strong>Version {each.version}</strong>
                {each.version === agent.version && <Badge tone="success">Current</Badge>}
                <span className="grow faint">
                  <Time at={each.createdAt} />
                </span>
              </button>
            ))
          }
        </Paged>
      </div>
      <Version key={picked.version} picked={picked} current={agent} />
    </div>
  );
}

function Version({
  picked: { name, version, definition },
  current,
}: {
  picked: AgentVersion;
  current: AgentSummary;
}): ReactNode {
  const { agents, canEdit } = useShelf();
  const changed = useChanged('agents');
  const [against, setAgainst] = useState(version - 1);
  const other = useQuery({
    queryKey: ['agents', 'version', name, against],
    queryFn: async ({ signal }) => (against > 0 ? unlessMissing(agents.version(name, against, { signal })) : null),
  });
  const isCurrent = version === current.version;
  async function rollBack(): Promise<void> {
    const saved = await agents.save(name, definition);
    await changed(`Version ${saved.version} is now the same as version ${version}`);
  }
  return (
    <div className="version stack">
      <div className="row wrap">
        <h2 className="grow">Version {version}</h2>
        <Select aria-label="Compare" value={against} onChange={({ target }) => setAgainst(Number(target.value))}>
          {version > 1 && <option value={version - 1}>What it changed</option>}
          {!isCurrent && <option value={current.version}>What a roll-back would change</option>}
          <option value={0}>The whole definition</option>
        </Select>
        {canEdit && !isCurrent && (
          <ConfirmButton
            label="Roll back"
            icon={History}
            variant="plain"
            title={`Roll back to version ${version}?`}
            action="Roll back"
            onConfirm={rollBack}
          >
            Its definition is saved as a new version, which new runs use. Runs that have begun keep theirs.
          </ConfirmButton>
        )}
      </div>
      <Loaded query={other}>
        {(before) => (
          <Difference before={before ? write(before.definition, 'yaml') : ''} after={write(definition, 'yaml')} />
        )}
      </Loaded>
    </div>
  );
}

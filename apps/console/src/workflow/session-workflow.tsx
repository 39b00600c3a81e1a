import { Workflow } from 'lucide-react';
import { type ReactNode, useMemo } from 'react';
import type { WireEvent } from '#client/index';
import { Empty, Loaded } from '../design/states.tsx';
import { useAgents } from '../shell/agent-list.ts';
import { WorkflowDiagram } from './workflow-diagram.tsx';

/** The diagram of a session's agent as it is stored now, lit by the session's latest run. */
export function SessionWorkflow({ appName, events }: { appName: string; events: readonly WireEvent[] }): ReactNode {
  const agents = useAgents();
  const directory = useMemo(() => new Map(agents.data?.map((agent) => [agent.name, agent])), [agents.data]);
  const definition = directory.get(appName)?.definition;
  return (
    <Loaded query={agents}>
      {() =>
        definition ? (
          <WorkflowDiagram name={appName} definition={definition} directory={directory} events={events} />
        ) : (
          <Empty icon={Workflow} title="No definition to draw">
            This agent is the operator's, or has been deleted.
          </Empty>
        )
      }
    </Loaded>
  );
}

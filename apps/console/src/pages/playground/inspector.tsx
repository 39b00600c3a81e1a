import { type ReactNode, useState } from 'react';
import type { SessionLog } from '../../conversation/session-log.ts';
import { Tabs } from '../../design/tabs.tsx';
import { hasScope, useMe } from '../../shell/account.ts';
import { useAgents } from '../../shell/agent-list.ts';
import { Timeline } from '../../timeline/timeline.tsx';
import { SessionWorkflow } from '../../workflow/session-workflow.tsx';
import { State } from '../sessions/belongings.tsx';

const TABS = { timeline: 'Timeline', state: 'State' };

interface InspectorProps {
  sessionId: string;
  appName: string;
  log: SessionLog;
}

export function Inspector({ sessionId, appName, log }: InspectorProps): ReactNode {
  const [chosen, setTab] = useState<string>();
  const type = useAgents().data?.find(({ name }) => name === appName)?.definition?.type;
  const tab = chosen ?? (type === undefined || type === 'llm' ? 'timeline' : 'workflow');
  // Only these scopes can read a definition.
  const tabs: Record<string, string> = hasScope(useMe(), 'manage', 'read') ? { workflow: 'Workflow', ...TABS } : TABS;
  return (
    <aside className="inspector" aria-label="Inspector">
      <Tabs label="Views of the session" tabs={tabs} value={tab} onChange={setTab} />
      {tab === 'workflow' && <SessionWorkflow appName={appName} events={log.events} />}
      {tab !== 'state' && <Timeline events={log.events} />}
      {tab === 'state' && (
        <div className="inspector-body stack">
          <State sessionId={sessionId} log={log} />
        </div>
      )}
    </aside>
  );
}

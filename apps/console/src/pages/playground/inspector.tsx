import { type ReactNode, useState } from 'react';
import type { SessionLog } from '../../conversation/session-log.ts';
import { Tabs } from '../../design/tabs.tsx';
import { Timeline } from '../../timeline/timeline.tsx';
import { State } from '../sessions/belongings.tsx';

const TABS = { timeline: 'Timeline', state: 'State' };

export function Inspector({ sessionId, log }: { sessionId: string; appName: string; log: SessionLog }): ReactNode {
  const [tab, setTab] = useState<keyof typeof TABS>('timeline');
  return (
    <aside className="inspector" aria-label="Inspector">
      <Tabs label="Views of the session" tabs={TABS} value={tab} onChange={setTab} />
      {tab === 'timeline' && <Timeline events={log.events} />}
      {tab === 'state' && (
        <div className="inspector-body stack">
          <State sessionId={sessionId} log={log} />
        </div>
      )}
    </aside>
  );
}

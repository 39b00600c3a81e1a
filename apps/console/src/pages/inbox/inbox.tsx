import { Inbox } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { OpenPause } from '#client/index';
import { Page } from '../../design/layout.tsx';
import { Paged } from '../../design/paged.tsx';
import { Empty } from '../../design/states.tsx';
import { PAUSES, PAUSES_REFRESH_MS } from '../../pauses/open-pauses.ts';
import { PauseCard } from '../../pauses/pause-card.tsx';
import { useClient, useMe } from '../../shell/account.ts';
import { sessionHref } from '../../shell/address.ts';

export function InboxPage(): ReactNode {
  const client = useClient();
  return (
    <Page title="Inbox" layout="slim">
      <Paged
        queryKey={[...PAUSES, 'all']}
        load={(cursor) => client.pauses.list({ cursor, limit: 20 })}
        refreshMs={PAUSES_REFRESH_MS}
        empty={
          <Empty icon={Inbox} title="Nothing is waiting">
            Approvals, questions and sign-ins from all sessions gather here, oldest first.
          </Empty>
        }
      >
        {(pauses) =>
          pauses.map((pause) => (
            <PauseCard
              key={pause.id}
              pause={pause}
              invocationId={pause.invocationId}
              origin={<Origin pause={pause} />}
            />
          ))
        }
      </Paged>
    </Page>
  );
}

/** An approver answers for sessions that they may not read. */
function Origin({ pause: { appName, userId, sessionId } }: { pause: OpenPause }): ReactNode {
  const isReadable = (useMe().userId ?? userId) === userId;
  const label = `${appName} · ${userId}`;
  return isReadable ? (
    <Link href={sessionHref(sessionId)} className="link truncate">
      {label}
    </Link>
  ) : (
    label
  );
}

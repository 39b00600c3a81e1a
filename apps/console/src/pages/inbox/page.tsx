import { Inbox } from 'lucide-react';
import type { ReactNode } from 'react';
import { Badge } from '../../design/badge.tsx';
import { useFirstPauses } from '../../pauses/open-pauses.ts';
import { can } from '../../shell/account.ts';
import type { Section } from '../../shell/section.ts';
import { InboxPage } from './inbox.tsx';

function Count(): ReactNode {
  const { data } = useFirstPauses();
  return (
    data && data.items.length > 0 && <Badge tone="warning">{`${data.items.length}${data.nextCursor ? '+' : ''}`}</Badge>
  );
}

export const section: Section = {
  label: 'Inbox',
  icon: Inbox,
  href: '/inbox',
  group: 'Run',
  order: 2,
  isFor: (me) => can(me, 'run'),
  routes: { '/inbox': InboxPage },
  Count,
};

import { Layers } from 'lucide-react';
import { can } from '../../shell/account.ts';
import type { Section } from '../../shell/section.ts';
import { Sessions } from './sessions.tsx';
import { SessionRoute } from './session.tsx';

export const section: Section = {
  label: 'Sessions',
  icon: Layers,
  href: '/sessions',
  group: 'Run',
  order: 3,
  isFor: (me) => can(me, 'read', 'run'),
  routes: { '/sessions': Sessions, '/sessions/:id': SessionRoute },
};

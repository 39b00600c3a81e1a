import { Layers } from 'lucide-react';
import { lazy } from 'react';
import { can } from '../../shell/account.ts';
import type { Section } from '../../shell/section.ts';

export const section: Section = {
  label: 'Sessions',
  icon: Layers,
  href: '/sessions',
  group: 'Run',
  order: 3,
  isFor: (me) => can(me, 'read', 'run'),
  routes: { '/sessions': lazy(() => import('./sessions.tsx')), '/sessions/:id': lazy(() => import('./session.tsx')) },
};

import { MessagesSquare } from 'lucide-react';
import { lazy } from 'react';
import { can } from '../../shell/account.ts';
import type { Section } from '../../shell/section.ts';

export const section: Section = {
  label: 'Playground',
  icon: MessagesSquare,
  href: '/playground',
  group: 'Run',
  order: 1,
  isFor: (me) => can(me, 'run'),
  routes: { '/playground/:id?': lazy(() => import('./playground.tsx')) },
};

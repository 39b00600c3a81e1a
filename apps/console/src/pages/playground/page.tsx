import { MessagesSquare } from 'lucide-react';
import { can } from '../../shell/account.ts';
import type { Section } from '../../shell/section.ts';
import { Playground } from './playground.tsx';

export const section: Section = {
  label: 'Playground',
  icon: MessagesSquare,
  href: '/playground',
  group: 'Run',
  order: 1,
  isFor: (me) => can(me, 'run'),
  routes: { '/playground/:id?': Playground },
};

import { Activity } from 'lucide-react';
import { can } from '../../shell/account.ts';
import type { Section } from '../../shell/section.ts';
import { Runs } from './runs.tsx';

export const section: Section = {
  label: 'Runs',
  icon: Activity,
  href: '/runs',
  group: 'Run',
  order: 4,
  isFor: (me) => can(me, 'read', 'run'),
  routes: { '/runs': Runs },
};

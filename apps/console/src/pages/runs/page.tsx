import { Activity } from 'lucide-react';
import { lazy } from 'react';
import { can } from '../../shell/account.ts';
import type { Section } from '../../shell/section.ts';

export const section: Section = {
  label: 'Runs',
  icon: Activity,
  href: '/runs',
  group: 'Run',
  order: 4,
  isFor: (me) => can(me, 'read', 'run'),
  routes: { '/runs': lazy(() => import('./runs.tsx')) },
};

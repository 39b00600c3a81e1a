import { CalendarClock } from 'lucide-react';
import { lazy } from 'react';
import { hasScope } from '../../shell/account.ts';
import type { Section } from '../../shell/section.ts';

export const section: Section = {
  label: 'Schedules',
  icon: CalendarClock,
  href: '/schedules',
  group: 'Build',
  order: 2,
  isFor: (me) => hasScope(me, 'manage', 'read'),
  routes: { '/schedules': lazy(() => import('./schedules.tsx')) },
};

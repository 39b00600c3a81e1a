import { ChartColumn } from 'lucide-react';
import { lazy } from 'react';
import { hasScope } from '../../shell/account.ts';
import type { Section } from '../../shell/section.ts';

export const section: Section = {
  label: 'Usage',
  icon: ChartColumn,
  href: '/usage',
  group: 'Manage',
  order: 3,
  isFor: (me) => hasScope(me, 'manage', 'read'),
  routes: { '/usage': lazy(() => import('./usage.tsx')) },
};

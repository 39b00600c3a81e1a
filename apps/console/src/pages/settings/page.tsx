import { Settings } from 'lucide-react';
import { lazy } from 'react';
import { hasScope } from '../../shell/account.ts';
import type { Section } from '../../shell/section.ts';

export const section: Section = {
  label: 'Settings',
  icon: Settings,
  href: '/settings',
  group: 'Manage',
  order: 6,
  isFor: (me) => hasScope(me, 'manage', 'read'),
  routes: { '/settings': lazy(() => import('./settings.tsx')) },
};

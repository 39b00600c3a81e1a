import { KeyRound } from 'lucide-react';
import { lazy } from 'react';
import { hasScope } from '../../shell/account.ts';
import type { Section } from '../../shell/section.ts';

export const section: Section = {
  label: 'Keys',
  icon: KeyRound,
  href: '/keys',
  group: 'Manage',
  order: 4,
  isFor: (me) => hasScope(me, 'manage'),
  routes: { '/keys': lazy(() => import('./keys.tsx')) },
};

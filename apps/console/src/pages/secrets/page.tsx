import { LockKeyhole } from 'lucide-react';
import { lazy } from 'react';
import { hasScope } from '../../shell/account.ts';
import type { Section } from '../../shell/section.ts';

export const section: Section = {
  label: 'Secrets',
  icon: LockKeyhole,
  href: '/secrets',
  group: 'Build',
  order: 4,
  isFor: (me) => hasScope(me, 'manage', 'read'),
  routes: { '/secrets': lazy(() => import('./secrets.tsx')) },
};

import { ScrollText } from 'lucide-react';
import { lazy } from 'react';
import { hasScope } from '../../shell/account.ts';
import type { Section } from '../../shell/section.ts';

export const section: Section = {
  label: 'Audit log',
  icon: ScrollText,
  href: '/audit',
  group: 'Manage',
  order: 5,
  isFor: (me) => me.kind === 'admin' || hasScope(me, 'manage', 'read'),
  routes: { '/audit': lazy(() => import('./audit.tsx')) },
};

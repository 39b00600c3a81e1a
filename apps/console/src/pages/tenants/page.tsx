import { Building2 } from 'lucide-react';
import { lazy } from 'react';
import type { Section } from '../../shell/section.ts';

export const section: Section = {
  label: 'Tenants',
  icon: Building2,
  href: '/tenants',
  group: 'Manage',
  order: 1,
  isFor: (me) => me.kind === 'admin',
  routes: { '/tenants': lazy(() => import('./tenants.tsx')), '/tenants/:id': lazy(() => import('./tenant.tsx')) },
};

import { Bot } from 'lucide-react';
import { lazy } from 'react';
import { hasScope } from '../../shell/account.ts';
import type { Section } from '../../shell/section.ts';

export const section: Section = {
  label: 'Agents',
  icon: Bot,
  href: '/agents',
  group: 'Build',
  order: 1,
  isFor: (me) => hasScope(me, 'manage', 'read'),
  routes: { '/agents': lazy(() => import('./agents.tsx')), '/agents/:name': lazy(() => import('./agent.tsx')) },
};

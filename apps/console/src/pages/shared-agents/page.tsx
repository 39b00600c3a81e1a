import { Bot } from 'lucide-react';
import { lazy } from 'react';
import type { Section } from '../../shell/section.ts';

export const section: Section = {
  label: 'Shared agents',
  icon: Bot,
  href: '/shared-agents',
  group: 'Manage',
  order: 2,
  isFor: (me) => me.kind === 'admin',
  routes: {
    '/shared-agents': lazy(() => import('../agents/agents.tsx')),
    '/shared-agents/:name': lazy(() => import('../agents/agent.tsx')),
  },
};

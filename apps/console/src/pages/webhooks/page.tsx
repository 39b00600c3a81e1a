import { Webhook } from 'lucide-react';
import { lazy } from 'react';
import { hasScope } from '../../shell/account.ts';
import type { Section } from '../../shell/section.ts';

export const section: Section = {
  label: 'Webhooks',
  icon: Webhook,
  href: '/webhooks',
  group: 'Build',
  order: 3,
  isFor: (me) => hasScope(me, 'manage', 'read'),
  routes: { '/webhooks': lazy(() => import('./webhooks.tsx')), '/webhooks/:name': lazy(() => import('./webhook.tsx')) },
};

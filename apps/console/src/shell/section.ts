import type { LucideIcon } from 'lucide-react';
import type { ComponentType } from 'react';
import type { Me } from '#core/api/keys';

export const GROUPS = ['Run', 'Build', 'Manage'] as const;

/** An entry of the navigation with its pages: what each `pages/NAME/page.tsx` exports as `section`. */
export interface Section {
  label: string;
  icon: LucideIcon;
  href: string;
  group: (typeof GROUPS)[number];
  /** Its place in the group. */
  order: number;
  /** Whether the credential can use it. If not, it has neither an entry nor routes. */
  isFor(me: Me): boolean;
  /** By wouter pattern. `lazy` keeps a page out of the first load, but React then shows it 300 ms late, once. */
  routes: Record<string, ComponentType>;
  /** Stands after the label. */
  Count?: ComponentType;
}

const SECTIONS = Object.values(import.meta.glob<Section>('../pages/*/page.tsx', { eager: true, import: 'section' }));

export function sectionsFor(me: Me): Section[] {
  return SECTIONS.filter((section) => section.isFor(me)).sort(
    (a, b) => GROUPS.indexOf(a.group) - GROUPS.indexOf(b.group) || a.order - b.order,
  );
}

import {
  BookOpen,
  Bot,
  Braces,
  CircleHelp,
  Columns3,
  Globe,
  Layers,
  ListOrdered,
  type LucideIcon,
  Repeat,
  Split,
  Wrench,
} from 'lucide-react';
import type { AgentDefinition } from '#core';
import type { Tone } from '../design/badge.tsx';

interface Kind {
  label: string;
  icon: LucideIcon;
  tone: Tone;
}

const KINDS: Record<AgentDefinition['type'] | 'skill', Kind> = {
  llm: { label: 'LLM', icon: Bot, tone: 'accent' },
  sequential: { label: 'Sequence', icon: ListOrdered, tone: 'neutral' },
  parallel: { label: 'Parallel', icon: Columns3, tone: 'neutral' },
  loop: { label: 'Loop', icon: Repeat, tone: 'neutral' },
  map: { label: 'Map', icon: Layers, tone: 'neutral' },
  router: { label: 'Router', icon: Split, tone: 'violet' },
  skill: { label: 'Skill', icon: BookOpen, tone: 'violet' },
  tool: { label: 'Tool', icon: Wrench, tone: 'warning' },
  code: { label: 'Code', icon: Braces, tone: 'warning' },
  remote: { label: 'Remote', icon: Globe, tone: 'warning' },
};

export function isKind(type: unknown): type is keyof typeof KINDS {
  return typeof type === 'string' && Object.hasOwn(KINDS, type);
}

export function kindOf(type: string | undefined): Kind {
  return isKind(type) ? KINDS[type] : { label: 'Unknown', icon: CircleHelp, tone: 'neutral' };
}

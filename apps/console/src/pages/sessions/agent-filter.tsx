import type { ReactNode } from 'react';
import { Select } from '../../design/fields.tsx';
import { useAgents } from '../../shell/agent-list.ts';

export function AgentFilter({ value, onChange }: { value: string; onChange: (name: string) => void }): ReactNode {
  const names = new Set([...(useAgents().data ?? []).map(({ name }) => name), value].filter(Boolean));
  if (names.size === 0) return null;
  return (
    <Select aria-label="Agent" value={value} onChange={({ target }) => onChange(target.value)}>
      <option value="">All agents</option>
      {Array.from(names, (name) => (
        <option key={name}>{name}</option>
      ))}
    </Select>
  );
}

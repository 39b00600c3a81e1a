import { useMutation, type UseMutationResult, useQuery } from '@tanstack/react-query';
import { useMemo, useState } from 'react';
import type { AgentDefinition } from '#core';
import type { AgentSummary } from '#core/api/agents';
import { useChanged } from '../../design/actions.tsx';
import { useSettled } from '../../design/query-string.ts';
import { type Draft, useDrafts } from './drafts.ts';
import { useShelf } from './shelf.ts';
import { type Format, type Problem, read, type Source, write } from './source.ts';

export interface Editing extends Draft {
  isChanged: boolean;
  /** The text as it was when typing last paused. */
  source: Source;
  /** Absent until the present text has been checked. */
  problems?: Problem[];
  checkError: Error | null;
  /** Its result is the version that someone else saved meanwhile, in which case nothing was stored. */
  saving: UseMutationResult<number | undefined, Error, { over?: number }>;
  type(this: void, text: string): void;
  convert(this: void, format: Format): void;
  discard(this: void): void;
}

/** The text of one agent's editor, with the server's opinion of it. */
export function useEditing(name: string, agent: AgentSummary | undefined): Editing {
  const { agents, canEdit } = useShelf();
  const changed = useChanged('agents');
  const [drafts, keep] = useDrafts();
  const draft = drafts.get(name);
  const [preferred, setPreferred] = useState<Format>(draft?.format ?? 'yaml');
  const stored = useMemo(() => agent && write(agent.definition, preferred), [agent, preferred]);
  const current = draft ?? { text: stored ?? '', format: preferred, base: agent?.version };
  const { text, format, base } = current;

  const settled = useSettled(useMemo(() => ({ text, format }), [text, format]));
  const source = useMemo(() => read(settled.text, settled.format), [settled]);
  const isChecked = canEdit && source.value !== undefined;
  const check = useQuery({
    queryKey: ['agent-check', name, settled],
    queryFn: ({ signal }) => agents.check(name, source.value, { signal }),
    enabled: isChecked,
    gcTime: 0,
  });
  const problems = useMemo(
    () => (isChecked ? check.data?.faults.map((fault) => source.place(fault)) : source.problems),
    [isChecked, check.data, source],
  );

  const saving = useMutation({
    mutationFn: async ({ over = base }: { over?: number }) => {
      const {
        value,
        problems: [problem],
      } = read(text, format);
      if (problem) throw new Error(`Line ${problem.line}: ${problem.message}`);
      const latest = (await agents.check(name, value)).version;
      if (latest !== undefined && latest !== over) return latest;
      const { version } = await agents.save(name, value as AgentDefinition);
      await changed(version === latest ? `Nothing has changed since version ${version}` : `Saved version ${version}`);
      // What was typed while the request was under way stays.
      keep(name, (now) => (now && now.text !== text ? { ...now, base: version } : undefined));
      return undefined;
    },
  });

  return {
    ...current,
    isChanged: draft !== undefined,
    source,
    problems: settled.text === text ? problems : undefined,
    checkError: check.error,
    saving,
    type(typed) {
      if (saving.isError) saving.reset();
      keep(name, typed === stored ? undefined : { ...current, text: typed });
    },
    convert(to) {
      const { value } = read(text, format);
      if (draft) keep(name, { base, format: to, text: value === undefined ? text : write(value, to) });
      setPreferred(to);
    },
    discard() {
      saving.reset();
      keep(name, undefined);
    },
  };
}

import type { RunOptions } from '#core';

type Paragraph = string | false | null | undefined;

/** What a request adds to a run's prompts. Only the operator's words may join an agent's instruction. */
export function briefingOf(
  operators: readonly Paragraph[],
  users: readonly Paragraph[],
): Pick<RunOptions, 'briefing' | 'userBriefing'> {
  const added = joined(users);
  return { briefing: joined(operators), userBriefing: added && `My application adds the following.\n\n${added}` };
}

function joined(paragraphs: readonly Paragraph[]): string | undefined {
  return paragraphs.filter(Boolean).join('\n\n') || undefined;
}

import { isDeepStrictEqual } from 'node:util';
import {
  type Action,
  type AgentPolicy,
  type Approval,
  type JsonObject,
  KeelsonError,
  type Tool,
  type ToolContext,
  type Verdict,
} from '#core';
import { withinCpuBudget } from '#platform/cpu-budget';
import { re2 } from '#platform/linear-pattern';
import { paced } from '#platform/pacing';
import { compileRule, type Proposal, type RuleMatcher } from './rules.ts';

type Decision = Verdict['decision'];

/** `isExplicit` is false where the fallback decided. */
interface Ruling {
  verdict: Verdict;
  isExplicit: boolean;
}

const PRECEDENCE = ['deny', 'ask', 'allow'] as const;
const ALLOW: Verdict = { decision: 'allow' };
const STAFF: Approval = { by: 'staff' };
const JUDGING_MS = 250;

export class CompiledPolicy {
  readonly approval: Approval;
  /** It has no rule and allows everything. */
  readonly isEmpty: boolean;
  readonly #owner: string;
  readonly #fallback: Decision;
  readonly #rules: { decision: Decision; reason: string | undefined; matches: RuleMatcher }[];

  constructor(owner: 'operator' | 'agent', policy: AgentPolicy = {}) {
    this.approval = policy.approval ?? STAFF;
    this.#owner = owner;
    this.#fallback = policy.fallback ?? 'allow';
    this.#rules = PRECEDENCE.flatMap((decision) =>
      (policy[decision] ?? []).map((rule) => ({
        decision,
        reason: rule.reason,
        matches: compileRule(rule, { restricts: decision !== 'allow', trustsNames: owner === 'agent' }),
      })),
    );
    this.isEmpty = this.#rules.length === 0 && this.#fallback === 'allow';
    // Loaded here, since a CPU budget that ran out during the load would leave half a module.
    if (this.#rules.length > 0) re2();
  }

  rule(proposal: Proposal): Ruling {
    const rule = this.#rules.find(({ matches }) => matches(proposal));
    const decision = rule?.decision ?? this.#fallback;
    const isExplicit = rule !== undefined;
    if (decision === 'allow') return { verdict: ALLOW, isExplicit };
    const stance = decision === 'deny' ? 'does not allow' : 'wants approval for';
    const reason = `The ${this.#owner}'s policy ${stance} ${describe(proposal)}. ${rule?.reason ?? ''}`.trim();
    return { verdict: decision === 'deny' ? { decision, reason } : { decision, reason, ...this.approval }, isExplicit };
  }
}

function describe({ toolNames, action }: Proposal): string {
  switch (action?.kind) {
    case 'path':
      return `${action.access} access to "${action.path}"`;
    case 'command':
      return `running "${action.executable}" in "${action.cwd}"${action.env.length > 0 ? ` with ${action.env.join(', ')}` : ''}`;
    case 'url':
      // The query may hold a key.
      return `${action.method} ${action.url.replace(/[?#].*/s, '')}`;
    case 'custom':
      return `${action.name}${action.value === undefined ? '' : ` of "${action.value}"`}`;
    case 'mcp':
    case undefined:
      return `the tool ${toolNames[0]}`;
  }
}

/** Of two questions, the one for staff counts. */
function strictest(verdicts: readonly Verdict[]): Verdict {
  return (
    verdicts.find(({ decision }) => decision === 'deny') ??
    verdicts.find((verdict) => verdict.decision === 'ask' && verdict.by === 'staff') ??
    verdicts.find(({ decision }) => decision === 'ask') ??
    ALLOW
  );
}

/**
 * Puts a tool under both policies. Each judges every action, and the strictest verdict holds, so an agent's policy can
 * only tighten the operator's. A tool that no policy concerns is returned as it is.
 */
export function govern(
  tool: Tool,
  ownName: string,
  operator: CompiledPolicy,
  agent: CompiledPolicy,
  tenantId: string,
): Tool {
  const asksByDefault = tool.destructive === true && tool.needsApproval === undefined;
  const hasRules = !operator.isEmpty || !agent.isEmpty;
  if (!hasRules && !asksByDefault) return tool;
  const toolNames = [tool.name, ownName] as const;
  const caution: Verdict = { decision: 'ask', reason: `${tool.name} can destroy data.`, ...agent.approval };

  function judge(actions: readonly Action[], isCautious: boolean): Verdict {
    const proposals = actions.length > 0 ? actions.map((action) => ({ toolNames, action })) : [{ toolNames }];
    const judged = withinCpuBudget(JUDGING_MS, () =>
      proposals.flatMap((proposal) => {
        const { verdict, isExplicit } = agent.rule(proposal);
        return [operator.rule(proposal).verdict, verdict, isCautious && !isExplicit ? caution : ALLOW];
      }),
    );
    return judged
      ? strictest(judged.result)
      : { decision: 'deny', reason: 'This call does too much to be checked at once.' };
  }

  async function execute(args: JsonObject, context: ToolContext): Promise<unknown> {
    // Time may have passed since the call was cleared, in a pause or a queue, so a denial is looked for again.
    const stated = (await tool.actions?.(args, context)) ?? [];
    const verdict = await paced(tenantId, () => judge(stated, false));
    if (verdict.decision === 'deny') throw new KeelsonError('denied', verdict.reason);
    const permit = (action: Action): void => {
      if (stated.some((cleared) => isDeepStrictEqual(cleared, action))) return;
      const further = judge([action], false);
      if (further.decision !== 'allow') throw new KeelsonError('denied', further.reason ?? '');
    };
    return tool.execute(args, { ...context, permit });
  }

  return {
    ...tool,
    async authorize(args, context) {
      let actions: readonly Action[];
      try {
        actions = (await tool.actions?.(args, context)) ?? [];
      } catch (error) {
        // Nobody should be asked to approve a call that cannot say what it would do.
        if (error instanceof KeelsonError && error.code !== 'unavailable')
          return { decision: 'deny', reason: error.message };
        throw error;
      }
      const verdict = await paced(tenantId, () => judge(actions, asksByDefault));
      return strictest([verdict, (await tool.authorize?.(args, context)) ?? ALLOW]);
    },
    ...(hasRules && { execute }),
  };
}

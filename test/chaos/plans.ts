// What the agents do. Every call has a purpose, such as `t7/clerk1/0.1/charge`: the ticket (one user's message), the
// agent and its round, the step and the place in it, and the tool. Nothing may be done twice for one purpose.

export interface ToolOptions {
  type?: 'client';
  idempotent?: true;
  needsApproval?: true;
  execution?: 'worker' | 'background' | { detachAfterMs: number };
  notify?: 'new_turn';
}

export const TOOLS: Record<string, ToolOptions> = {
  charge: {},
  upsert: { idempotent: true },
  ship: { execution: 'worker' },
  reindex: { execution: 'worker', idempotent: true },
  mail: { execution: 'background' },
  sync: { execution: 'background', idempotent: true, notify: 'new_turn' },
  render: { execution: { detachAfterMs: 150 } },
  refund: { needsApproval: true },
  locate: { type: 'client', idempotent: true },
  payout: { needsApproval: true, execution: 'worker' },
};

/** A step's calls are made at once. A plan among them is an agent used as a tool. */
export type Step = (string | Plan)[];

export type Plan =
  | { type: 'llm'; name: string; steps: Step[] }
  | { type: 'sequential' | 'parallel' | 'loop'; name: string; agents: Plan[] };

export const LOOP_ROUNDS = 2;

const llm = (name: string, ...steps: Step[]): Plan => ({ type: 'llm', name, steps });
const flow = (type: 'sequential' | 'parallel' | 'loop', name: string, ...agents: Plan[]): Plan => ({
  type,
  name,
  agents,
});

export const PLANS: Plan[] = [
  llm('chat'),
  llm('clerk', ['charge', 'upsert'], ['charge']),
  llm('depot', ['ship', 'reindex', 'charge']),
  llm('office', ['mail', 'render'], ['upsert']),
  llm('mirror', ['sync', 'charge']),
  llm('support', ['refund', 'charge', 'payout']),
  llm('browser', ['locate', 'charge'], ['locate', 'ship']),
  llm('manager', [llm('deputy', ['charge'], ['ship']), 'upsert']),
  flow('sequential', 'line', llm('first', ['charge']), llm('second', ['reindex'])),
  flow('parallel', 'team', llm('left', ['charge'], ['upsert']), llm('right', ['ship'])),
  flow('loop', 'cycle', llm('drafter', ['charge']), llm('critic')),
  flow(
    'sequential',
    'firm',
    flow('parallel', 'floor', flow('loop', 'shift', llm('hand', ['charge'])), llm('boss', [llm('teller', ['refund'])])),
    llm('closer', ['mail']),
  ),
];

export function nameOf(callee: string | Plan): string {
  return typeof callee === 'string' ? callee : callee.name;
}

export function purposeOf(
  ticket: string,
  agent: string,
  round: number,
  step: number,
  index: number,
  callee: string | Plan,
): string {
  return `${ticket}/${agent}${round}/${step}.${index}/${nameOf(callee)}`;
}

export function toolFor(purpose: string): ToolOptions {
  return TOOLS[purpose.slice(purpose.lastIndexOf('/') + 1)];
}

/** Those of all the tool calls that an unbroken run makes. */
export function purposesOf(plan: Plan, ticket: string, round = 1): string[] {
  if (plan.type === 'llm') {
    return plan.steps.flatMap((calls, step) =>
      calls.flatMap((callee, index) => {
        const purpose = purposeOf(ticket, plan.name, round, step, index, callee);
        return typeof callee === 'string' ? purpose : purposesOf(callee, purpose);
      }),
    );
  }
  const rounds = plan.type === 'loop' ? Array.from({ length: LOOP_ROUNDS }, (_, i) => i + 1) : [round];
  return rounds.flatMap((each) => plan.agents.flatMap((agent) => purposesOf(agent, ticket, each)));
}

/** An answer lists `purpose=outcome` for each call that its agent made or heard of. */
export function outcomesIn(text: string): [purpose: string, outcome: string][] {
  return [...text.matchAll(/(t\d+\/[\w/.]+)=(\w+)/g)].map(([, purpose, outcome]) => [purpose, outcome]);
}

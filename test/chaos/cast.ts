import { setTimeout as sleep } from 'node:timers/promises';
import { call, type Mind, type startPuppets } from '../support/puppets.ts';
import type { Dice } from './dice.ts';
import type { Delivery } from './evidence.ts';
import { LOOP_ROUNDS, nameOf, outcomesIn, type Plan, purposeOf, type Step, TOOLS } from './plans.ts';

const LONGEST_CALL_MS = 300;
const PIECE_MS = 15;
const ASKING = /^t\d+\S*$/;

/** The models and tools that play the plans. */
export class Cast {
  private readonly puppets;
  private readonly tools;

  constructor(puppets: Awaited<ReturnType<typeof startPuppets>>, dice: Dice) {
    const act = ({ purpose }: { purpose: string }) =>
      sleep(dice.fork(purpose).below(LONGEST_CALL_MS), { did: purpose });
    this.puppets = puppets;
    this.tools = new Map(Object.entries(TOOLS).map(([name, options]) => [name, puppets.tool(name, options, act)]));
  }

  /** Every request that reached a tool, answered or not. */
  deliveries(): Delivery[] {
    return [...this.tools.values()].flatMap(({ calls }) =>
      calls.map(({ args, headers }) => ({ purpose: args.purpose, key: String(headers['idempotency-key']) })),
    );
  }

  definitionOf(plan: Plan, rounds = 1): object {
    const { type, name } = plan;
    if (plan.type !== 'llm') {
      const maxIterations = type === 'loop' ? LOOP_ROUNDS : undefined;
      const agents = plan.agents.map((agent) => this.definitionOf(agent, maxIterations ?? rounds));
      return { type, name, maxIterations, agents };
    }
    const tools = [...new Set(plan.steps.flat())].map((callee) =>
      typeof callee === 'string' ? this.entryOf(callee) : { type: 'agent', agent: callee.name },
    );
    return this.puppets.llm(mindOf(name, plan.steps, rounds), { name, tools });
  }

  private entryOf(name: string): object {
    return TOOLS[name].type === 'client' ? { type: 'client', name } : this.tools.get(name)!;
  }
}

/** The agents that `plan` uses as tools, which must be saved before it. */
export function helpersOf(plan: Plan): Plan[] {
  if (plan.type !== 'llm') return plan.agents.flatMap(helpersOf);
  return plan.steps.flat().flatMap((callee) => (typeof callee === 'string' ? [] : [...helpersOf(callee), callee]));
}

/** It knows only its prompt, so a history that is wrong shows as a wrong answer or a repeated call. */
function mindOf(name: string, steps: Step[], rounds: number): Mind {
  return ({ messages }) => {
    const asked = messages.findLastIndex(({ role, content }) => role === 'user' && ASKING.test(content));
    const ticket = messages[asked].content;
    const turn = messages.slice(asked + 1);
    const own = turn.filter(({ role }) => role === 'assistant');
    const round = own.filter((message) => !message.tool_calls).length + 1;
    const step = own.length - 1 - own.findLastIndex((message) => !message.tool_calls);
    if (round > rounds) return 'Noted.';
    if (step < steps.length) {
      return steps[step].map((callee, index) => {
        const purpose = purposeOf(ticket, name, round, step, index, callee);
        return call(nameOf(callee), typeof callee === 'string' ? { purpose } : { request: purpose });
      });
    }
    const words = new Set([`${ticket}:`, ...heardIn(turn)]);
    return [...words, 'Done.'].flatMap((word, i) => [sleep(i * PIECE_MS), `${word} `]);
  };
}

function heardIn(turn: any[]): string[] {
  const calls = turn.flatMap((message) => message.tool_calls ?? []);
  return turn.flatMap(({ tool_call_id: id, content }) => {
    const purpose = id && JSON.parse(calls.find((made) => made.id === id).function.arguments).purpose;
    if (!purpose) return outcomesIn(content ?? '').map((pair) => pair.join('='));
    const { did, taskId, code } = JSON.parse(content);
    return `${purpose}=${did === purpose ? 'done' : taskId ? 'later' : code}`;
  });
}

import type { Dice } from './dice.ts';
import type { Ticket } from './evidence.ts';
import type { Network } from './network.ts';
import { type Plan, PLANS, purposesOf, toolFor } from './plans.ts';
import { Sender } from './sender.ts';

const USERS = 48;
const MOST_MESSAGES = 4;

/** Users who each hold one conversation after another. */
export class Crowd {
  readonly tickets: Ticket[] = [];
  private readonly network: Network;
  private readonly dice: Dice;
  private sessions = 0;

  constructor(network: Network, dice: Dice) {
    this.network = network;
    this.dice = dice;
  }

  /** Begins conversations for as long as `trouble` lasts, and sees each to its end. */
  async during(trouble: Promise<void>): Promise<void> {
    let isOver = false;
    const user = async () => {
      while (!isOver) await this.converse(`s${this.sessions++}`);
    };
    await Promise.all([trouble.finally(() => (isOver = true)), ...Array.from({ length: USERS }, user)]);
  }

  private async converse(session: string): Promise<void> {
    const dice = this.dice.fork(session);
    const plan = dice.pick(PLANS);
    // A message to a run that waits for an answer would rightly cancel it.
    const isBurst =
      dice.oneIn(2) &&
      !purposesOf(plan, '')
        .map(toolFor)
        .some(({ needsApproval, type }) => needsApproval ?? type);
    const interrupts = isBurst && dice.oneIn(5);
    const sends = Array.from({ length: 1 + dice.below(MOST_MESSAGES) }, () => {
      const cancels = dice.oneIn(8);
      const way = dice.pick(['reply', 'sse', 'socket']);
      const ticket = this.newTicket(session, plan, {
        cancels,
        interrupts,
        isStreamed: way !== 'reply',
        isBySocket: way === 'socket',
      });
      const request = { appName: plan.name, userId: session, ifBusy: interrupts ? 'interrupt' : 'queue' };
      return () => {
        const sender = new Sender(ticket, this.network, dice.fork(ticket.id));
        return Promise.all([sender.send(request), cancels && sender.cancelSoon()]);
      };
    });
    if (isBurst) await Promise.all(sends.map((send) => send()));
    else for (const send of sends) await send();
  }

  private newTicket(
    session: string,
    plan: Plan,
    manner: Pick<Ticket, 'cancels' | 'interrupts' | 'isStreamed' | 'isBySocket'>,
  ): Ticket {
    const id = `t${this.tickets.length}`;
    const told = { runIds: [], streamed: [], replied: [], approved: [], garbled: [] };
    this.tickets.push({ id, session, purposes: purposesOf(plan, id), ...manner, ...told });
    return this.tickets.at(-1)!;
  }
}

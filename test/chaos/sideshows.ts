import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, until } from '../support/client.ts';
import type { startPuppets } from '../support/puppets.ts';
import type { Dice } from './dice.ts';
import { type Evidence, logsOf, type Note, type SideEvidence } from './evidence.ts';
import type { Network } from './network.ts';

const CALLS_IN_BUDGET = 2;
const TOKENS_PER_CALL = 15;
const NOTES_AT_ONCE = 3;
const PATIENCE_MS = 60_000;

/** What goes on beside the crowd: a schedule, a webhook, a user who steers, and a tenant that runs into its limits. */
export class Sideshows {
  private readonly network: Network;
  private readonly thrifty: Network;
  private readonly dice: Dice;
  private readonly receiver;
  private readonly listener;
  private readonly spender;
  private readonly notes: Note[] = [];
  private readonly refusals = { rate_limited: 0, budget_exceeded: 0 };

  constructor({ llm, tool }: Awaited<ReturnType<typeof startPuppets>>, network: Network, thrifty: Network, dice: Dice) {
    this.network = network;
    this.thrifty = thrifty;
    this.dice = dice;
    this.receiver = tool('receiver');
    this.listener = llm(({ said }) => [sleep(200), `Heard ${said.join(' ')} `]);
    this.spender = llm(() => 'Spent.');
  }

  async setUp(admin: Client): Promise<void> {
    const [api] = this.network.replicas();
    await api.agent(this.listener, 'listener');
    await api.ok('PUT', '/webhooks/all', { url: this.receiver.url, events: ['run.finished'] });
    await api.ok('PUT', '/schedules/beat', {
      agent: 'listener',
      cron: '* * * * * *',
      message: 'tick',
      overlap: 'allow',
    });
    await this.thrifty.replicas()[0].agent(this.spender, 'spender');
    const budget = { tokensPerDay: CALLS_IN_BUDGET * TOKENS_PER_CALL };
    await admin.ok('PATCH', '/tenants/thrifty', { budget, limits: { requestsPerSecond: 1 } });
  }

  async during(trouble: Promise<void>): Promise<void> {
    let isOver = false;
    const repeat = async (act: () => Promise<unknown>) => {
      while (!isOver) await Promise.all([act(), sleep(100)]);
    };
    await Promise.all([trouble.finally(() => (isOver = true)), repeat(() => this.steer()), repeat(() => this.spend())]);
  }

  bites(): Record<string, number> {
    const runs = new Set(this.notes.map(({ run }) => run?.invocationId));
    return {
      'messages that steered a run': this.notes.length - runs.size,
      'refusals by a rate limit': this.refusals.rate_limited,
      'refusals by a budget': this.refusals.budget_exceeded,
    };
  }

  /** Once all is well again, the schedule must still fire. Returns whether it did. */
  async stopSchedule(): Promise<boolean> {
    const [api] = this.network.replicas();
    const since = Date.now() / 1000 - 1;
    const hasFired = async () => (await api.send('GET', '/schedules/beat')).body.lastFiring?.firedAt > since;
    const isAlive = await until(hasFired, PATIENCE_MS).catch(() => false);
    await until(async () => (await api.send('POST', '/schedules/beat/pause')).status === 200);
    return isAlive;
  }

  /** `faults` is how many were struck, since each may lose the count of a call. */
  async evidence(
    crowdLogs: Evidence['logs'],
    faults: number,
  ): Promise<Omit<SideEvidence, 'calls' | 'isScheduleAlive'>> {
    const [api] = this.network.replicas();
    const ticks = (await api.ok('GET', '/sessions?userId=schedule:beat&limit=1000')).items.map(
      (item) => item.sessionId,
    );
    const noteLogs = await logsOf(
      api,
      this.notes.map(({ session }) => session),
    );
    const tickLogs = await logsOf(api, ticks);
    const endings = [crowdLogs, noteLogs, tickLogs]
      .flatMap((logs) => [...logs.values()].flat())
      .filter(({ type }) => type === 'run.finished');
    const hooks = () =>
      this.receiver.calls.map(({ args, headers }) => ({ ...args.data, messageId: String(headers['webhook-id']) }));
    await until(() => {
      const told = new Set(this.receiver.calls.map(({ args }) => args.data.invocationId));
      return endings.every(({ invocationId }) => told.has(invocationId));
    }, PATIENCE_MS).catch(() => {});
    const spending = { calls: this.spender.prompts.length, most: CALLS_IN_BUDGET + 2 + faults };
    return { notes: this.notes, noteLogs, tickLogs, endings, hooks: hooks(), spending };
  }

  private async steer(): Promise<void> {
    const session = `n${this.notes.length}`;
    const send = async (note: Note) => {
      await sleep(this.dice.fork(note.text).below(300));
      const body = { appName: 'listener', userId: 'steerer', newMessage: note.text, ifBusy: 'steer' };
      for (const deadline = Date.now() + PATIENCE_MS; !note.run && Date.now() < deadline; await sleep(100)) {
        const key = { 'idempotency-key': note.text };
        const response = await this.network.request(this.dice, 'POST', `/sessions/${session}/run`, body, key);
        note.run = await response?.json().catch(() => undefined);
      }
    };
    const notes = Array.from({ length: NOTES_AT_ONCE }, (_, i) => ({ session, text: `${session}.${i}` }));
    this.notes.push(...notes);
    await Promise.all(notes.map(send));
  }

  private async spend(): Promise<void> {
    const body = { appName: 'spender', userId: 'spender', newMessage: 'Spend.', background: true };
    const api = this.dice.pick(this.thrifty.replicas());
    const ask = async () => {
      const reply = await api?.send('POST', `/sessions/${crypto.randomUUID()}/run`, body).catch(() => undefined);
      if (!reply || [200, 503].includes(reply.status)) return;
      if (reply.body.code in this.refusals) this.refusals[reply.body.code]++;
      else this.network.errors.push(`spending: ${JSON.stringify(reply)}`);
    };
    await Promise.all([sleep(500), ask(), ask(), ask()]);
  }
}

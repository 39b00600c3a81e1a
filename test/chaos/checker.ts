import { isDeepStrictEqual } from 'node:util';
import type { Delivery, Evidence, Ticket } from './evidence.ts';
import { outcomesIn, toolFor } from './plans.ts';

export type Findings = ReturnType<typeof check>;

/** One line for each broken promise. */
export function check({ tickets, deliveries, logs, leftovers, errors }: Evidence) {
  const byPurpose = Map.groupBy(deliveries, ({ purpose }) => purpose);
  const calls = [...logs.values()].flatMap(callsIn);
  const forTickets = (find: (ticket: Ticket, log: any[]) => Iterable<string>) =>
    tickets.flatMap((ticket) => [...find(ticket, logs.get(ticket.session)!)].map((line) => `${ticket.id}: ${line}`));
  return {
    lostEvents: forTickets(lostEvents),
    brokenStreams: forTickets(brokenStreams),
    repeatedEffects: [...repeatedEffects(byPurpose)],
    strayEffects: [...strayEffects(byPurpose, calls, tickets)],
    stuck: [...forTickets((ticket) => (ticket.ending ? [] : ['never ended'])), ...leftovers],
    unpairedCalls: [...unpairedCalls(calls), ...[...logs.values()].flatMap((log) => [...unpairedResults(log)])],
    wrongAnswers: forTickets((ticket, log) => wrongAnswers(ticket, log, byPurpose)),
    serverErrors: errors,
  };
}

function* lostEvents({ id, cancels, runIds, streamed, replied }: Ticket, log: any[]) {
  if (runIds.length === 0) return;
  const stored = log.filter((event) => event.author === 'user' && event.content?.parts[0].text === id);
  const first = stored[0] ?? log.find((event) => event.invocationId === runIds[0]);
  // A message that its sender takes back while it is queued leaves only its run's end.
  const isWithdrawn = cancels && first?.status === 'cancelled';
  if (stored.length !== 1 && !isWithdrawn) yield `the message was stored ${stored.length} times`;
  else if (runIds.some((runId) => runId !== first.invocationId)) yield 'a reply named another run than the log';
  for (const event of [...streamed, ...replied]) {
    if (JSON.stringify(event) !== JSON.stringify(log[event.seq - 1]))
      yield `${event.type} at seq ${event.seq} is not in the log as sent`;
  }
}

function* brokenStreams({ isStreamed, ending, runIds, streamed, garbled }: Ticket, log: any[]) {
  yield* garbled.map((id) => `the deltas of message ${id} did not add up`);
  if (!isStreamed || !ending) return;
  // A sender's own message is not echoed, and the event that ends a stream is repeated to one who rejoins.
  const sequenceOf = (all: any[]) =>
    all.filter(({ type, author }) => author !== 'user' && !/^run\.(waiting|finished)/.test(type)).map(({ seq }) => seq);
  const own = log.filter((event) => event.invocationId === runIds[0]);
  const end = own.find((event) => event.type === 'run.finished');
  // An answer that raced a cancel is still recorded, after the stream's end. Nothing else may come there.
  const isLateAnswer = (event: any) => event.type === 'resume' && end?.status === 'cancelled' && event.seq > end.seq;
  const [had, due] = [sequenceOf(streamed), sequenceOf(own.filter((event) => !isLateAnswer(event)))];
  if (!isDeepStrictEqual(had, due)) yield `the stream had ${had.join()}, and the log has ${due.join()}`;
}

function* repeatedEffects(byPurpose: Map<string, Delivery[]>) {
  const owners = new Map<string, string>();
  for (const [purpose, made] of byPurpose) {
    const keys = new Set(made.map(({ key }) => key));
    if (!toolFor(purpose).idempotent && made.length > 1) yield `${purpose} was dispatched ${made.length} times`;
    else if (keys.size > 1) yield `${purpose} was retried under another key`;
    for (const key of keys) {
      if (owners.has(key)) yield `${purpose} has the key of ${owners.get(key)}`;
      owners.set(key, purpose);
    }
  }
}

/** Effects that nobody allowed, or that the log denies. */
function* strayEffects(byPurpose: Map<string, Delivery[]>, calls: Call[], tickets: Ticket[]) {
  const approved = new Set(tickets.flatMap((ticket) => ticket.approved));
  const logged = new Map(calls.map((made) => [made.purpose, made]));
  for (const purpose of byPurpose.keys()) {
    const { needsApproval, idempotent } = toolFor(purpose);
    const made = logged.get(purpose);
    const result = made?.notifications[0] ?? made?.results[0];
    if (!made?.isStarted) yield `${purpose} ran with no start in the log`;
    else if (needsApproval && !approved.has(purpose)) yield `${purpose} ran without approval`;
    else if (!idempotent && result?.errorCode && !result.outcomeUnknown)
      yield `${purpose} ran, but is logged as ${result.errorCode}`;
  }
}

function* unpairedCalls(calls: Call[]) {
  for (const { purpose, results, notifications } of calls) {
    const due = results[0]?.content.parts[0].functionResponse.response.taskId ? 1 : 0;
    if (results.length !== 1) yield `${purpose} has ${results.length} results`;
    else if (notifications.length !== due) yield `${purpose} has ${notifications.length} notifications`;
  }
}

function* unpairedResults(log: any[]) {
  const paired = new Set(callsIn(log).flatMap((made) => [...made.results, ...made.notifications]));
  for (const event of log) {
    if ((event.type === 'tool.result' || event.type === 'notification') && !paired.has(event))
      yield `${event.type} ${event.id} has no call`;
  }
}

function* wrongAnswers(ticket: Ticket, log: any[], byPurpose: Map<string, Delivery[]>) {
  const { id, ending, purposes, runIds } = ticket;
  if (!ending) return;
  const ends = log.filter((event) => event.type === 'run.finished' && event.invocationId === runIds[0]);
  if (ends.length !== 1 || ends[0].status !== ending.status)
    yield `was reported ${ending.status}, and the log has ${ends.length} ends: ${ends[0]?.status}`;
  if (ending.status === 'cancelled' && (ticket.cancels || ticket.interrupts)) return;
  const text = JSON.stringify(ending);
  const outcomes = outcomesIn(text);
  const named = outcomes.map(([purpose]) => purpose);
  if (
    ending.status !== 'completed' ||
    !text.includes(`"${id}: `) ||
    !isDeepStrictEqual(named.toSorted(), purposes.toSorted())
  ) {
    yield `ended with ${text}`;
    return;
  }
  for (const [purpose, outcome] of outcomes) {
    const { type, idempotent, needsApproval, execution } = toolFor(purpose);
    const isDenied = needsApproval && !ticket.approved.includes(purpose);
    const isRight: Record<string, unknown> = {
      denied: isDenied,
      done: type === 'client' ? ticket.approved.includes(purpose) : byPurpose.has(purpose),
      outcome_unknown: !idempotent && !isDenied,
      later: execution && execution !== 'worker',
    };
    if (!isRight[outcome]) yield `${purpose} cannot have ended as ${outcome}`;
  }
  for (const { purpose, notifications } of callsIn(log)) {
    for (const { content, outcomeUnknown } of named.includes(purpose) ? notifications : []) {
      const isDone = content.parts[0].data.did === purpose && byPurpose.has(purpose);
      if (!isDone && !(outcomeUnknown && !toolFor(purpose).idempotent))
        yield `${purpose} notified ${JSON.stringify(content)}`;
    }
  }
}

interface Call {
  purpose: string;
  isStarted: boolean;
  results: any[];
  notifications: any[];
}

function callsIn(log: any[]): Call[] {
  const calls: Call[] = [];
  const byId = new Map<string, Call>();
  for (const event of log) {
    const idOf = (callId: string) => `${event.invocationId} ${event.scope} ${callId}`;
    for (const { functionCall } of event.content?.parts ?? []) {
      if (!functionCall) continue;
      const { purpose, request } = functionCall.args;
      calls.push({ purpose: purpose ?? request, isStarted: false, results: [], notifications: [] });
      byId.set(idOf(functionCall.id), calls.at(-1)!);
    }
    const made = byId.get(event.type === 'notification' ? event.taskId : idOf(event.call?.id));
    if (!made) continue;
    if (event.type === 'tool.result') made.results.push(event);
    if (event.type === 'notification') made.notifications.push(event);
    if (event.type === 'tool.started') made.isStarted = true;
    if (event.taskId) byId.set(event.taskId, made);
  }
  return calls;
}

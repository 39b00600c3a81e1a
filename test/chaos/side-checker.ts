import type { SideEvidence } from './evidence.ts';

/** One line for each broken promise of steering, schedules, webhooks, usage and budgets. */
export function checkSides(evidence: SideEvidence) {
  const { calls, spending } = evidence;
  return {
    lostSteering: [...lostSteering(evidence)],
    wrongTicks: [...wrongTicks(evidence)],
    wrongWebhooks: [...wrongWebhooks(evidence)],
    // A process that is killed may count too few.
    countedTwice: calls.flatMap(({ user, counted, begun }) =>
      counted > begun ? `${user} began ${begun} model calls, and ${counted} were counted` : [],
    ),
    overspent: spending.calls > spending.most ? [`${spending.calls} calls passed a budget for ${spending.most}`] : [],
  };
}

function* lostSteering({ notes, noteLogs }: SideEvidence) {
  for (const { session, text, run } of notes) {
    const stored = noteLogs.get(session)!.filter((event) => event.content?.parts[0].text === text);
    if (stored.length !== 1) yield `${text} was stored ${stored.length} times`;
    else if (stored[0].invocationId !== run?.invocationId) yield `${text} got the reply of another run, or none`;
    else if (!run.output?.split(/\s/).includes(text)) yield `${text} was not heard in ${JSON.stringify(run.output)}`;
  }
}

function* wrongTicks({ tickLogs, isScheduleAlive }: SideEvidence) {
  if (!isScheduleAlive) yield 'the schedule fires no more';
  for (const [tick, sessions] of Map.groupBy(tickLogs.keys(), (session) => session.split(':')[2])) {
    const ends = sessions.flatMap((session) => tickLogs.get(session)!).filter(({ type }) => type === 'run.finished');
    const statuses = ends.map(({ status }) => status).join();
    if (statuses !== 'completed') yield `the tick ${tick} had the runs [${statuses}]`;
  }
}

function* wrongWebhooks({ endings, hooks }: SideEvidence) {
  const byRun = Map.groupBy(hooks, ({ invocationId }) => invocationId);
  for (const { invocationId, status } of endings) {
    const told = byRun.get(invocationId) ?? [];
    const ids = new Set(told.map(({ messageId }) => messageId));
    if (ids.size !== 1) yield `the end of ${invocationId} came under ${ids.size} ids`;
    else if (told.some((hook) => hook.status !== status)) yield `${invocationId} was not told as ${status}`;
  }
}

import { contentToText, type Message, type RunAgentInput } from '@ag-ui/core';
import { type Answer, type Content, faultAt, type JsonObject, type Opener, type Pause } from '#core';
import { importHistory } from '../content.ts';
import { ClientCopy } from './client-copy.ts';
import { answerOf } from './interrupts.ts';
import { checkedContent, isInstruction, optionsOf } from './request.ts';
import { ACTION_ID, type Translator } from './translator.ts';

const MAX_REASON_CHARS = 10_000;

export type NewRun = Pick<Opener, 'messageId' | 'prelude' | 'options'> & { newMessage?: Content };

/** What a request asks for, beyond what the log has. */
export interface Plan {
  /** It has neither answers nor a run. */
  onlyReads: boolean;
  answers: Answer[];
  /** Begins after the answered run has gone as far as it can. */
  run?: NewRun;
  /** Whether the run's message may be taken as the reply to an open question. */
  mayReply: boolean;
  stateDelta?: JsonObject;
  /** The request's messages that the thread takes in. */
  taken: Message[];
}

interface Sender {
  /** Its `system` and `developer` messages may add to the agent's instruction. */
  isOperator: boolean;
  mayAnswer: (pause: Pause) => boolean;
}

/** A request repeats the whole history. The log is the authority, so only what it has not seen counts. */
export function planOf(input: RunAgentInput, thread: Translator, { isOperator, mayAnswer }: Sender): Plan {
  const { options, action } = optionsOf(input, isOperator);
  const results = resultsIn(input, thread);
  const resumed = resumedIn(input, thread, mayAnswer);
  const unseen = unseenIn(input, thread);
  const said = importHistory(unseen).map(({ id, content }) => ({ id, content: checkedContent(content) }));
  // A client repeats its properties when it comes back with an answer.
  if (action && results.length + resumed.length === 0) said.push({ id: ACTION_ID + input.runId, content: action });

  // A client has to cancel its interrupts before it may say something else. The message alone then deals with them.
  const movesOn = said.length > 0 && (input.resume ?? []).every(({ status }) => status === 'cancelled');
  const answers = [...(movesOn ? [] : resumed), ...results.map(({ answer }) => answer)];
  const last = said.at(-1)?.content.role === 'user' ? said.pop() : undefined;
  const hasRun = last !== undefined || said.at(-1)?.content.role === 'function' || isRetry(input, thread);
  const protocol = said.length > 0 ? { ...options.protocol, agUiIds: said.map(({ id }) => id) } : options.protocol;
  const prelude = said.length > 0 ? said.map(({ content }) => content) : undefined;
  const onlyReads = !hasRun && answers.length === 0;
  return {
    onlyReads,
    answers,
    run: hasRun
      ? { newMessage: last?.content, messageId: last?.id, prelude, options: { ...options, protocol } }
      : undefined,
    mayReply: !action && !prelude && results.length + resumed.length === 0,
    stateDelta: onlyReads ? undefined : thread.state.changesIn(input.state, seenUpTo(input, thread)),
    taken: [...input.messages.filter(isInstruction), ...results.map(({ message }) => message), ...unseen],
  };
}

/** One new message after a finished run, from a client that has the whole thread and has changed no state. */
export function isPlainTurn({ messages }: RunAgentInput, { run, outlet }: Translator, plan: Plan): boolean {
  if (!run?.finished || plan.stateDelta || plan.run?.prelude || plan.run?.messageId !== messages.at(-1)?.id)
    return false;
  const earlier = messages.slice(0, -1).filter((message) => !isInstruction(message));
  return plan.run?.messageId !== undefined && new ClientCopy(earlier).agreesWith(outlet.messages);
}

/** How far the client has had the log, to judge by the messages that it holds whole. One that sends none is taken at its word. */
function seenUpTo({ messages }: RunAgentInput, { positions, outlet }: Translator): number {
  const whole = messages.filter(
    ({ id, role, content }) => role === 'user' || (content ?? '') === (outlet.conversation.message(id)?.content ?? ''),
  );
  return whole.reduce((seq, { id }) => Math.max(seq, positions.get(id) ?? 0), 0) || Infinity;
}

/** A new thread takes a whole history. After that, a client cannot put words into the agent's mouth. */
function unseenIn({ messages }: RunAgentInput, { outlet, run, positions }: Translator): Message[] {
  const roles = run ? ['user'] : ['user', 'assistant', 'tool'];
  // One that has only a position was taken back, which this client has not heard.
  const unseen = messages.filter(
    ({ id, role }) => roles.includes(role) && !outlet.conversation.message(id) && !positions.has(id),
  );
  return [...new Map(unseen.map((message) => [message.id, message])).values()];
}

function resultsIn({ messages }: RunAgentInput, { calls }: Translator): { message: Message; answer: Answer }[] {
  if (calls.pauses.size === 0) return [];
  const byCall = new Map(messages.flatMap((each) => (each.role === 'tool' ? [[each.toolCallId, each] as const] : [])));
  return [...calls.pauses.values()].flatMap(({ pause: { id: pauseId, kind }, toolCallId = '' }) => {
    const message = kind === 'client_tool' ? byCall.get(toolCallId) : undefined;
    if (!message) return [];
    const answer: Answer = message.error
      ? { pauseId, decision: 'deny', reason: message.error.slice(0, MAX_REASON_CHARS) }
      : { pauseId, value: contentToText(message.content) };
    return [{ message, answer }];
  });
}

/** A client has to send an entry for each interrupt, also for one that was answered elsewhere, or is not its to answer. */
function resumedIn(
  { resume = [] }: RunAgentInput,
  { calls }: Translator,
  mayAnswer: (pause: Pause) => boolean,
): Answer[] {
  const open = new Map(calls.pauses.values().map(({ pause }) => [pause.id, pause]));
  return resume.flatMap((entry, index) => {
    if (!calls.pauseIds.has(entry.interruptId))
      throw faultAt('not_found', ['resume', index, 'interruptId'], 'This thread has no such interrupt.');
    const pause = open.get(entry.interruptId);
    return pause && (entry.status === 'resolved' || mayAnswer(pause)) ? [answerOf(pause, entry, index)] : [];
  });
}

/** The same history again, after a run that failed or was cancelled before it had answered. */
function isRetry({ messages, resume }: RunAgentInput, { run, outlet }: Translator): boolean {
  if (!run?.finished || run.finished.status === 'completed' || resume?.length) return false;
  const last = outlet.conversation.messages.findLast(({ role }) => role !== 'activity' && role !== 'reasoning');
  return last?.role !== 'assistant' && messages.some(({ id }) => id === last?.id);
}

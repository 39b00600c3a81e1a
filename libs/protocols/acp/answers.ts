import type { ToolCallContent } from '@agentclientprotocol/sdk';
import { type Answer, takesReply, KeelsonError, messageOf, type Pause } from '#core';
import { compileSchema } from '#platform/json-schema';
import { answerOf, formOf, misfit } from '../mcp/forms.ts';
import { wordsOf } from '../pause-words.ts';
import { textBlock } from './content.ts';
import { perform } from './editor-tools.ts';
import { type Editor, unlessAborted } from './editor.ts';
import type { Updates } from './updates.ts';

const REJECTED = 'The user rejected it.';
const REASON_CHARS = 2000;

/** Gets the answer to a pause from the editor or its user. */
export async function askEditor(pause: Pause, editor: Editor, updates: Updates, signal: AbortSignal): Promise<Answer> {
  const { id: pauseId, kind, call } = pause;
  const message = wordsOf(pause);
  const toolCall = updates.callOf(pause);
  if (takesReply(pause)) {
    const request = {
      mode: 'form' as const,
      sessionId: editor.sessionId,
      toolCallId: toolCall.toolCallId,
      ...formOf(pause),
    };
    const answer = answerOf(pause, await unlessAborted(editor.client.request('elicitation/create', request), signal));
    const problem = answer.value !== undefined && pause.schema && compileSchema(pause.schema)(answer.value);
    return problem ? misfit(answer, problem) : answer;
  }
  if (kind !== 'client_tool') {
    const content: ToolCallContent[] | undefined = message
      ? [{ type: 'content', content: textBlock(message) }]
      : undefined;
    // The reason is in the key: leave for a tool does not cover, say, the repeat of a call whose outcome is unknown.
    const key = JSON.stringify([pause.branch, call.name, pause.by, message]);
    const isAllowed = await editor.permits(
      { ...toolCall, content },
      kind === 'auth' ? undefined : { key, label: call.name },
      signal,
    );
    return isAllowed ? { pauseId, decision: 'approve' } : { pauseId, decision: 'deny', reason: REJECTED };
  }
  try {
    const value = await perform(call, {
      editor,
      signal,
      show: (content) => editor.show([updates.illustrate({ toolCallId: toolCall.toolCallId, content: [content] })]),
      async ask(standing, content) {
        if (!(await editor.permits({ ...toolCall, content: content && [content] }, standing, signal)))
          throw new KeelsonError('denied', REJECTED);
      },
    });
    return { pauseId, value };
  } catch (error) {
    signal.throwIfAborted();
    return { pauseId, decision: 'deny', reason: reasonOf(error).slice(0, REASON_CHARS) };
  }
}

/** Editors often put the cause in the error's data, under the message "Internal error". */
function reasonOf(error: unknown): string {
  const { data } = error as { data?: unknown };
  return data ? `${messageOf(error)} ${JSON.stringify(data)}` : messageOf(error);
}

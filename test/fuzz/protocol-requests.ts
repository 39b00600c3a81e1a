import { userMessage } from '../support/a2a-client.ts';
import type { Belongings } from '../support/belongings.ts';
import { type Request, to } from '../support/route-walk.ts';

const FILE = 'data:text/plain;base64,aGk=';
const SCHEMA = { type: 'object', properties: { a: { type: 'string' } } };
const TOOL = { name: 'look', description: 'Looks.', parameters: SCHEMA };
const CALL = { id: 'c', type: 'function', function: { name: 'look', arguments: '{}' } };

/** Valid requests that use much of each protocol, whose bodies the reference does not describe. */
export function protocolRequests({ run, receiver }: Belongings): Request[] {
  const desk = { name: 'desk' };
  const rpc = (method: string, params: object) => ({ jsonrpc: '2.0', id: 1, method, params });
  const a2a = (version: string, method: string, params: object) =>
    to('POST /agents/{name}/a2a', desk, rpc(method, params), { headers: { 'a2a-version': version } });
  const mcp = (method: string, params: object) =>
    to('POST /mcp', {}, rpc(method, params), { headers: { accept: 'application/json, text/event-stream' } });
  return [
    to(
      'POST /openai/chat/completions',
      {},
      {
        model: 'desk',
        stream: true,
        stream_options: { include_usage: true },
        tools: [{ type: 'function', function: TOOL }],
        messages: [
          { role: 'system', content: 'Be brief.' },
          {
            role: 'user',
            content: [
              { type: 'text', text: 'hi' },
              { type: 'file', file: { file_data: FILE } },
            ],
          },
          { role: 'assistant', content: null, tool_calls: [CALL] },
          { role: 'tool', tool_call_id: 'c', content: 'seen' },
        ],
      },
    ),
    to('POST /agents/{name}/ag-ui?userId=ann', desk, {
      threadId: 'thread',
      runId: 'r',
      state: { note: 'a' },
      tools: [TOOL],
      context: [{ description: 'page', value: 'home' }],
      forwardedProps: {},
      resume: [],
      messages: [
        { id: 'a', role: 'user', content: [{ type: 'text', text: 'hi' }] },
        { id: 'b', role: 'assistant', content: 'so', toolCalls: [CALL] },
        { id: 'c', role: 'tool', toolCallId: 'c', content: 'seen' },
        { id: 'd', role: 'user', content: 'more' },
      ],
    }),
    to('POST /agents/{name}/chat', desk, {
      id: 'chat',
      trigger: 'submit-message',
      messages: [
        {
          id: 'a',
          role: 'assistant',
          parts: [{ type: 'tool-look', toolCallId: 'c', state: 'output-available', input: {}, output: 1 }],
        },
        {
          id: 'b',
          role: 'user',
          parts: [
            { type: 'text', text: 'hi' },
            { type: 'file', mediaType: 'text/plain', url: FILE },
          ],
        },
      ],
    }),
    a2a('1.0', 'SendStreamingMessage', {
      message: {
        ...userMessage('hi'),
        parts: [{ text: 'hi' }, { data: { a: 1 } }, { raw: 'aGk=', mediaType: 'text/plain' }],
      },
      configuration: { historyLength: 1, acceptedOutputModes: ['text/plain'], taskPushNotificationConfig: receiver },
      metadata: { userId: 'ann' },
    }),
    a2a('1.0', 'ListTasks', {
      contextId: 'chat',
      pageSize: 1,
      pageToken: '',
      status: 'TASK_STATE_COMPLETED',
      statusTimestampAfter: '2020-01-01T00:00:00Z',
    }),
    a2a('0.3', 'message/send', {
      message: {
        kind: 'message',
        messageId: 'old',
        role: 'user',
        parts: [
          { kind: 'text', text: 'hi' },
          { kind: 'file', file: { bytes: 'aGk=', mimeType: 'text/plain' } },
        ],
      },
      configuration: { blocking: true },
    }),
    a2a('0.3', 'tasks/get', { id: run, historyLength: 1 }),
    a2a('0.3', 'tasks/pushNotificationConfig/set', {
      taskId: run,
      pushNotificationConfig: { ...receiver, token: 't' },
    }),
    a2a('0.3', 'tasks/pushNotificationConfig/delete', { id: run, pushNotificationConfigId: receiver.id }),
    mcp('initialize', {
      protocolVersion: '2025-11-25',
      capabilities: { elicitation: {} },
      clientInfo: { name: 'a', version: '1' },
    }),
    mcp('tools/call', { name: 'desk', arguments: { message: 'hi' }, _meta: { progressToken: 1 } }),
    mcp('resources/list', { cursor: '1' }),
    mcp('resources/read', { uri: 'keelson://sessions/chat/artifacts/file' }),
  ];
}

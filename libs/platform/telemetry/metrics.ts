import { counter, gauge, histogram } from './instruments.ts';

const QUICK = [0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10];
const WAITS = [0.005, 0.025, 0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60, 300];
const MODEL = ['provider', 'model'];

/** All that this process counts as it works. What is read when it is asked for is in the SDK's `Scraper`. */
export const metrics = {
  requests: counter('keelson_http_requests_total', 'Requests answered.', 'method', 'route', 'status'),
  requestSeconds: histogram('keelson_http_request_seconds', 'Until the reply ended.', WAITS, 'method', 'route'),
  sockets: gauge('keelson_websockets_open', 'Open WebSocket connections.'),
  runs: counter('keelson_runs_total', 'Runs that ended, or stopped to wait for a person.', 'status'),
  liveRuns: gauge('keelson_runs_live', 'Runs that this process is working on.'),
  runSeconds: histogram('keelson_run_seconds', "A run's length, without its waits for people.", WAITS),
  firstToken: histogram('keelson_run_first_token_seconds', "From a run's start to its first streamed token.", WAITS),
  takeovers: counter('keelson_takeovers_total', 'Runs taken over from a holder that was lost.'),
  modelCalls: counter('keelson_model_calls_total', 'Model calls, each with its retries.', ...MODEL, 'outcome'),
  modelRetries: counter('keelson_model_retries_total', 'Tries that were repeated, or fell back.', ...MODEL),
  modelSeconds: histogram('keelson_model_call_seconds', 'The length of answered model calls.', WAITS, ...MODEL),
  modelFirstToken: histogram('keelson_model_first_token_seconds', "Until a model's first chunk.", WAITS, ...MODEL),
  tokens: counter('keelson_model_tokens_total', 'Tokens. Input includes the cached ones.', ...MODEL, 'type'),
  cost: counter('keelson_model_cost_dollars_total', 'The cost of the calls whose price is known.', ...MODEL),
  toolCalls: counter('keelson_tool_calls_total', 'Tool calls that got a result.', 'outcome'),
  liveTasks: gauge('keelson_tasks_live', 'Tasks that this process is running.'),
  taskSeconds: histogram('keelson_task_attempt_seconds', 'The length of attempts at tasks.', WAITS, 'outcome'),
  loopDelay: histogram('keelson_event_loop_delay_seconds', 'How late a timer fired.', QUICK),
};

const OUTCOMES = new Set(['cancelled', 'denied', 'timeout', 'outcome_unknown']);

/** Tools choose their own error codes, so only these few become labels. */
export function outcomeOf(error: { code: string } | undefined): string {
  if (!error) return 'ok';
  return OUTCOMES.has(error.code) ? error.code : 'error';
}

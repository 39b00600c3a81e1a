import {
  type Failure,
  KeelsonError,
  type Model,
  type ModelChunk,
  type ModelReply,
  type ModelRequest,
  type ModelSettings,
} from '#core';
import type { Target } from '#models/target';
import { chatContent, chatResult, chatSpan, idsOf } from '#platform/telemetry/conventions';
import { metrics } from '#platform/telemetry/metrics';
import { type Span, tracing } from '#platform/telemetry/tracing';

interface Binding {
  tenant: string;
  settings: ModelSettings;
  /** The model, then its fallbacks. */
  targets: readonly Target[];
}

/** An extension's model may throw any code, so only these become labels. */
const OUTCOMES = new Set([
  'cancelled',
  'budget_exceeded',
  'context_too_long',
  'model_timeout',
  'model_unavailable',
  'model_rate_limited',
  'model_quota_exhausted',
  'model_unauthorized',
]);
const STOPPED = { code: 'cancelled', message: 'The call was stopped.' };

/** Counts and traces each call as a whole, with its retries and fallbacks. Its span is under the one that is active. */
export function observedModel(model: Model, binding: Binding): Model {
  return {
    ...model,
    stream(request, shortcut) {
      const call = new ObservedCall(binding, request);
      const chunks = model.stream(request, shortcut)[Symbol.asyncIterator]();
      // It listens beside the reader. A generator around the stream would cost each chunk several promises.
      const observed: AsyncIterableIterator<ModelChunk> = {
        [Symbol.asyncIterator]: () => observed,
        next() {
          const next = chunks.next();
          next.then(call.took, call.failed);
          return next;
        },
        async return() {
          call.end(undefined, STOPPED);
          return (await chunks.return?.()) ?? { done: true, value: undefined };
        },
      };
      return observed;
    },
  };
}

class ObservedCall {
  private readonly began = performance.now();
  private readonly asked: Target;
  private readonly span: Span | undefined;
  private firstChunkSeconds: number | undefined;
  private hasEnded = false;

  constructor(
    private readonly binding: Binding,
    private readonly request: ModelRequest,
  ) {
    this.asked = binding.targets[0]!;
    const parent = tracing?.active();
    if (!tracing || !parent) return;
    const described = chatSpan(this.asked.name, this.asked.kind, binding.settings, request);
    const attributes = { ...described.attributes, ...idsOf(binding.tenant, request.session.id, request.runId) };
    this.span = tracing.start({ ...described, attributes, parent });
    // A walk that its host has given up reads no further.
    request.signal.addEventListener('abort', this.failed);
  }

  readonly took = (next: IteratorResult<ModelChunk>): void => {
    if (next.done) return;
    if (next.value.type === 'retry') {
      metrics.modelRetries.of(...this.asked.labels).add();
      this.span?.note('retry');
      return;
    }
    this.firstChunkSeconds ??= this.seconds();
    if (next.value.type === 'reply') this.end(next.value.reply);
  };

  readonly failed = (error: unknown): void => {
    if (this.request.signal.aborted) this.end(undefined, STOPPED);
    else this.end(undefined, error instanceof KeelsonError ? error : { code: 'internal_error', message: '' });
  };

  end(reply: ModelReply | undefined, error?: Failure): void {
    if (this.hasEnded) return;
    this.hasEnded = true;
    if (reply) this.count(reply);
    else metrics.modelCalls.of(...this.asked.labels, error && OUTCOMES.has(error.code) ? error.code : 'error').add();
    const { span, request } = this;
    if (!span) return;
    request.signal.removeEventListener('abort', this.failed);
    const result = reply && chatResult(reply, this.firstChunkSeconds!);
    span.end({ attributes: { ...result, ...(span.takesContent && chatContent(request, reply)) }, error });
  }

  /** Under the model that answered. */
  private count({ model, usage }: ModelReply): void {
    const { labels } = this.binding.targets.find(({ name }) => name === model) ?? this.asked;
    metrics.modelCalls.of(...labels, 'ok').add();
    metrics.modelSeconds.of(...labels).observe(this.seconds());
    metrics.modelFirstToken.of(...labels).observe(this.firstChunkSeconds!);
    metrics.tokens.of(...labels, 'input').add(usage.inputTokens);
    metrics.tokens.of(...labels, 'output').add(usage.outputTokens);
    if (usage.cacheReadTokens) metrics.tokens.of(...labels, 'cache_read').add(usage.cacheReadTokens);
    if (usage.cacheWriteTokens) metrics.tokens.of(...labels, 'cache_write').add(usage.cacheWriteTokens);
    if (usage.cost) metrics.cost.of(...labels).add(usage.cost);
  }

  private seconds(): number {
    return (performance.now() - this.began) / 1000;
  }
}

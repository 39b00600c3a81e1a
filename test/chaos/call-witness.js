// Preloaded into each process. It notes the model calls that the process begins, as its HTTP client tells of them, and so
// apart from the meter. A line is written at once, so that a kill loses none.
import { subscribe } from 'node:diagnostics_channel';
import { appendFileSync } from 'node:fs';

/** The ticket of each call that has had no reply yet. */
const unanswered = new WeakMap();

const note = (ticket, what) => appendFileSync(process.env.CHAOS_CALLS, `${ticket} ${what}\n`);

subscribe('undici:request:create', ({ request }) => {
  if (!request.path.endsWith('/chat/completions')) return;
  const asked = JSON.parse(request.body).messages.findLast(
    ({ role, content }) => role === 'user' && /^t\d+\S*$/.test(content),
  );
  if (!asked) return;
  const [ticket] = /^t\d+/.exec(asked.content);
  unanswered.set(request, ticket);
  note(ticket, 'begun');
});

subscribe('undici:request:headers', ({ request }) => unanswered.delete(request));

// A call that the process gave up counts, since the model may be at work on it. One whose connection failed does not.
subscribe('undici:request:error', ({ request, error }) => {
  if (unanswered.has(request) && error.code) note(unanswered.get(request), 'failed');
});

import { type AgentContext, type Auth, type CodeAgent, KeelsonError, type Tool, type ToolContext } from '#core';
import { MIN_SECRET_CHARS, Redactor } from '#platform/redactor';

/** The credentials that were read for a run. Each run has an `Auth` of its own, and these are forgotten with it. */
const used = new WeakMap<Auth, { credentials: Set<string>; redactor?: Redactor }>();
const NOTHING = new Redactor([]);

/** From now on, it is struck from whatever other servers send to this run. */
export function noteCredential(auth: Auth, credential: string): void {
  const credentials = used.get(auth)?.credentials ?? new Set();
  if (!credentials.has(credential)) used.set(auth, { credentials: credentials.add(credential) });
}

/** For a server's words that are about to be shortened, which could cut a credential in two. */
export function redact(message: string, credentials: Iterable<string | undefined>): string {
  return new Redactor([...credentials].flatMap(secretsIn)).text(message);
}

/** A tool whose result, error, progress and questions come from another server. */
export function withoutEchoes(tool: Tool): Tool {
  return { ...tool, execute: (args, context) => cleanly(context.auth, () => tool.execute(args, forCall(context))) };
}

/** The same, for a remote agent. */
export function agentWithoutEchoes(agent: CodeAgent): CodeAgent {
  return { ...agent, run: (context) => speaking(context, (inner) => agent.run(inner)) };
}

function redactorFor(auth: Auth): Redactor {
  const known = used.get(auth);
  return known ? (known.redactor ??= new Redactor([...known.credentials].flatMap(secretsIn))) : NOTHING;
}

/** The credential, and the parts that are secret by themselves: a scheme's token, a password, the values of cookies. */
function secretsIn(credential = ''): string[] {
  const whole = credential.trim();
  const [, scheme, token = ''] = /^(\w+) +(\S+)$/.exec(whole) ?? [];
  const pair = scheme?.toLowerCase() === 'basic' ? Buffer.from(token, 'base64').toString() : '';
  const cookies = /^[\w.-]+=[^=]/.test(whole) ? whole.split(';').map((part) => part.slice(part.indexOf('=') + 1)) : [];
  // A scheme's name helps whoever reads the error. It goes only with a token that is too short to be struck alone.
  const keepsScheme = /^(bearer|basic)$/i.test(scheme ?? '') && token.length >= MIN_SECRET_CHARS;
  return [keepsScheme ? '' : whole, token, pair.slice(pair.indexOf(':') + 1), ...cookies];
}

async function cleanly<Result>(auth: Auth, work: () => Result): Promise<Awaited<Result>> {
  try {
    return await Promise.resolve(work()).then((result) => redactorFor(auth).json(result));
  } catch (error) {
    // Any other error is passed on as it is, since pauses and cancels travel as errors too.
    if (!(error instanceof Error)) throw error;
    const message = redactorFor(auth).text(error.message);
    if (message === error.message) throw error;
    throw new KeelsonError(error instanceof KeelsonError ? error.code : 'tool_error', message);
  }
}

function outlets({ auth, ...context }: AgentContext | ToolContext): Pick<ToolContext, 'progress' | 'state'> {
  const { state } = context;
  return {
    progress: (update) => context.progress(redactorFor(auth).json(update)),
    state: { ...state, set: (key, value) => state.set(key, redactorFor(auth).json(value)) },
  };
}

function forCall(context: ToolContext): ToolContext {
  return { ...context, ...outlets(context), ask: (request) => context.ask(redactorFor(context.auth).json(request)) };
}

/** A secret may be split between two pieces of a stream, so what could be the start of one is held back. */
function speaking<Result>(context: AgentContext, work: (context: AgentContext) => Promise<Result>): Promise<Result> {
  const { auth, artifacts } = context;
  const clean = <Value>(value: Value): Value => redactorFor(auth).json(value);
  const held = new Map<'text' | 'reasoning', string>();
  const release = (): void => {
    for (const [kind, text] of held) if (text) context.write(clean(text), kind);
    held.clear();
  };
  const guarded: AgentContext = {
    ...context,
    ...outlets(context),
    artifacts: Object.assign(Object.create(artifacts) as typeof artifacts, {
      save: (session, name, { data, ...file }) => {
        // Latin-1 maps bytes to characters one to one, so a binary file comes through whole.
        const bytes = Buffer.from(clean(Buffer.from(data).toString('latin1')), 'latin1');
        return artifacts.save(session, name, { ...file, data: bytes });
      },
    } satisfies Pick<typeof artifacts, 'save'>),
    step: (name, act, options) =>
      context.step(name, (call) => cleanly(auth, () => act(forCall({ ...call, auth }))).finally(release), options),
    checkpoint: (name, act) => {
      release();
      return context.checkpoint(name, (inner) => speaking({ ...inner, auth }, act));
    },
    ask: (request) => context.ask(clean(request)),
    emit: (name, value) => context.emit(clean(name), clean(value)),
    write(text, kind = 'text') {
      const piece = redactorFor(auth).piece((held.get(kind) ?? '') + text);
      held.set(kind, piece.held);
      if (piece.clean) context.write(piece.clean, kind);
    },
    flush() {
      release();
      context.flush();
    },
  };
  return cleanly(auth, () => work(guarded)).finally(release);
}

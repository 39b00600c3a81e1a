import type { Me, SignedIn } from '#core/api/keys';
import { type ClientOptions, Connection, type RequestOptions } from './connection.ts';
import { Agents } from './resources/agents.ts';
import { Artifacts } from './resources/artifacts.ts';
import { Audit } from './resources/audit.ts';
import { Data } from './resources/data.ts';
import { Keys } from './resources/keys.ts';
import { Knowledge } from './resources/knowledge.ts';
import { Memory } from './resources/memory.ts';
import { Pauses } from './resources/pauses.ts';
import { Providers } from './resources/providers.ts';
import { Runs } from './resources/runs.ts';
import { Schedules } from './resources/schedules.ts';
import { Secrets } from './resources/secrets.ts';
import { Sessions } from './resources/sessions.ts';
import { Settings } from './resources/settings.ts';
import { SharedAgents } from './resources/shared-agents.ts';
import { Skills } from './resources/skills.ts';
import { Tasks } from './resources/tasks.ts';
import { Tenants } from './resources/tenants.ts';
import { Tokens } from './resources/tokens.ts';
import { Usage } from './resources/usage.ts';
import { Webhooks } from './resources/webhooks.ts';

/** Keelson's HTTP API. A refusal is thrown as an `ApiError`, and a lost connection as a `NetworkError`. */
export class KeelsonClient {
  readonly agents: Agents;
  readonly artifacts: Artifacts;
  readonly audit: Audit;
  readonly data: Data;
  readonly keys: Keys;
  readonly knowledge: Knowledge;
  readonly memory: Memory;
  readonly pauses: Pauses;
  readonly providers: Providers;
  readonly runs: Runs;
  readonly schedules: Schedules;
  readonly secrets: Secrets;
  readonly sessions: Sessions;
  readonly settings: Settings;
  readonly sharedAgents: SharedAgents;
  readonly skills: Skills;
  readonly tasks: Tasks;
  readonly tenants: Tenants;
  readonly tokens: Tokens;
  readonly usage: Usage;
  readonly webhooks: Webhooks;
  readonly #connection: Connection;

  constructor(options: ClientOptions) {
    const connection = new Connection(options);
    this.#connection = connection;
    this.agents = new Agents(connection);
    this.artifacts = new Artifacts(connection);
    this.audit = new Audit(connection);
    this.data = new Data(connection);
    this.keys = new Keys(connection);
    this.knowledge = new Knowledge(connection);
    this.memory = new Memory(connection);
    this.pauses = new Pauses(connection);
    this.providers = new Providers(connection);
    this.runs = new Runs(connection);
    this.schedules = new Schedules(connection);
    this.secrets = new Secrets(connection);
    this.sessions = new Sessions(connection);
    this.settings = new Settings(connection);
    this.sharedAgents = new SharedAgents(connection);
    this.skills = new Skills(connection);
    this.tasks = new Tasks(connection);
    this.tenants = new Tenants(connection);
    this.tokens = new Tokens(connection);
    this.usage = new Usage(connection);
    this.webhooks = new Webhooks(connection);
  }

  /** What the credential is. */
  me(options?: RequestOptions): Promise<Me> {
    return this.#connection.get('/me', options);
  }

  /** Trades the code of a sign-in link for a key. It takes no credential. */
  signIn(code: string, options?: RequestOptions): Promise<SignedIn> {
    return this.#connection.post('/sign-ins', { code }, options);
  }
}

import type { Cipher } from '#platform/cipher';
import { AgentStore } from './agents.ts';
import { ArtifactStore } from './artifacts/artifact-store.ts';
import type { ArtifactConfig } from './artifacts/backends.ts';
import type { Database } from './database.ts';
import { Inbox } from './inbox.ts';
import { Journal } from './journal/journal.ts';
import { KnowledgeStore } from './knowledge.ts';
import { LiveWork } from './sessions/live-work.ts';
import { Memories } from './memories.ts';
import { Receivers } from './outbox.ts';
import { PauseStore } from './pauses.ts';
import { ProviderStore } from './providers.ts';
import { RunList } from './sessions/run-list.ts';
import { ScheduleStore } from './automation/schedules.ts';
import { SecretStore } from './secrets.ts';
import { SessionStore } from './sessions/sessions.ts';
import { SkillStore } from './skills.ts';
import { TaskStore } from './tasks.ts';
import { Titles } from './sessions/titles.ts';
import { UsageStore } from './tenants/usage.ts';
import { WebhookStore } from './automation/webhooks.ts';

export interface TenantStore {
  agents: AgentStore;
  artifacts: ArtifactStore;
  knowledge: KnowledgeStore;
  memory: Memories;
  pauses: PauseStore;
  providers: ProviderStore;
  receivers: Receivers;
  runs: RunList;
  schedules: ScheduleStore;
  secrets: SecretStore;
  sessions: SessionStore;
  skills: SkillStore;
  tasks: TaskStore;
  usage: UsageStore;
  webhooks: WebhookStore;
  work: LiveWork;
}

/** Repositories come only with a tenant bound; the journal and the inbox take a session that was found through one. */
export class Store {
  readonly journal: Journal;
  readonly inbox: Inbox;
  readonly titles: Titles;

  constructor(
    private readonly db: Database,
    private readonly cipher: Cipher,
    private readonly artifacts: ArtifactConfig,
    leaseSeconds: number,
  ) {
    this.journal = new Journal(db, leaseSeconds);
    this.inbox = new Inbox(db);
    this.titles = new Titles(db);
  }

  of(tenant: string): TenantStore {
    const { db } = this;
    return {
      agents: new AgentStore(db, tenant),
      artifacts: new ArtifactStore(db, tenant, this.artifacts),
      knowledge: new KnowledgeStore(db, tenant),
      memory: new Memories(db, tenant),
      pauses: new PauseStore(db, tenant),
      providers: new ProviderStore(db, tenant),
      receivers: new Receivers(db, tenant, this.cipher),
      runs: new RunList(db, tenant),
      schedules: new ScheduleStore(db, tenant),
      secrets: new SecretStore(db, tenant, this.cipher),
      sessions: new SessionStore(db, tenant, this.titles),
      skills: new SkillStore(db, tenant),
      tasks: new TaskStore(db, tenant),
      usage: new UsageStore(db, tenant),
      webhooks: new WebhookStore(db, tenant, this.cipher),
      work: new LiveWork(db, tenant),
    };
  }
}

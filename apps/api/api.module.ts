import { Module } from '@nestjs/common';
import { A2aModule } from './a2a/a2a.module.ts';
import { AgUiModule } from './ag-ui/ag-ui.module.ts';
import { AgentsModule } from './agents/agents.module.ts';
import { ArtifactsModule } from './artifacts/artifacts.module.ts';
import { IdentityModule } from './auth/identity.module.ts';
import { TokensModule } from './auth/tokens.module.ts';
import { HealthModule } from './health/health.module.ts';
import { KnowledgeModule } from './knowledge/knowledge.module.ts';
import { McpModule } from './mcp/mcp.module.ts';
import { MemoryModule } from './memory/memory.module.ts';
import { OAuthModule } from './oauth/oauth.module.ts';
import { OpenAiModule } from './openai/openai.module.ts';
import { ProvidersModule } from './providers/providers.module.ts';
import { RunsModule } from './runs/runs.module.ts';
import { SchedulesModule } from './schedules/schedules.module.ts';
import { SecretsModule } from './secrets/secrets.module.ts';
import { SessionsModule } from './sessions/sessions.module.ts';
import { SkillsModule } from './skills/skills.module.ts';
import { TenantsModule } from './tenants/tenants.module.ts';
import { UsageModule } from './usage/usage.module.ts';
import { UpkeepModule } from './upkeep/upkeep.module.ts';
import { UseChatModule } from './use-chat/use-chat.module.ts';
import { WebhooksModule } from './webhooks/webhooks.module.ts';

@Module({
  imports: [
    HealthModule,
    TenantsModule,
    UsageModule,
    IdentityModule,
    TokensModule,
    AgentsModule,
    SessionsModule,
    RunsModule,
    AgUiModule,
    MemoryModule,
    KnowledgeModule,
    SkillsModule,
    SecretsModule,
    ProvidersModule,
    ArtifactsModule,
    SchedulesModule,
    WebhooksModule,
    OAuthModule,
    UpkeepModule,
    UseChatModule,
    OpenAiModule,
    A2aModule,
    McpModule,
  ],
})
export class ApiModule {}

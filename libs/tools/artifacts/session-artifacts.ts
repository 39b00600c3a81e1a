import type { Artifact, ArtifactContent, ArtifactInfo, Artifacts, Tool, ToolContext } from '#core';

/** The artifacts of the session that a call is in, and of its user. */
export interface SessionArtifacts {
  save(name: string, content: ArtifactContent): Promise<ArtifactInfo>;
  load(name: string, version?: number): Promise<Artifact | undefined>;
  list(page: { after?: string; limit: number }): Promise<ArtifactInfo[]>;
  delete(name: string): Promise<boolean>;
}

/** What every tool of a toolset is called with. */
export interface CallContext extends ToolContext {
  artifacts: SessionArtifacts;
  /** A user's id is unique only within it, so a tool that is granted to several tenants needs both. */
  tenantId: string;
}

export function sessionArtifacts(artifacts: Artifacts, context: ToolContext): SessionArtifacts {
  const { session } = context;
  return {
    async save(name, content) {
      const saved = await artifacts.save(session, name, content);
      context.noteArtifact?.(name, saved.version);
      return saved;
    },
    load: (name, version) => artifacts.load(session, name, version),
    list: (page) => artifacts.list(session, page),
    delete: (name) => artifacts.delete(session, name),
  };
}

export function withCallContext(tool: Tool, { artifacts, tenantId }: { artifacts: Artifacts; tenantId: string }): Tool {
  return {
    ...tool,
    execute(args, context) {
      const extended: CallContext = { ...context, tenantId, artifacts: sessionArtifacts(artifacts, context) };
      return tool.execute(args, extended);
    },
  };
}

import { isJsonObject, type Json, type JsonObject, toJson } from '#core';
import { operationsIn } from '../../a2ui/outbound.ts';
import { activityEvent } from '../emitter.ts';
import type { Outlet } from './outlet.ts';

const SURFACE = 'a2ui-surface';
const PROGRESS_ID = '_progress';

/** What is shown beside the messages: A2UI surfaces, progress, and the results of background tasks. */
export class Activities {
  private readonly sent = new Set<string>();

  constructor(private readonly outlet: Outlet) {}

  show(id: string, type: string, content: JsonObject, subagentRunId: string | undefined): void {
    const known = this.outlet.conversation.message(id);
    // A client that has reloaded holds no activities, and would drop a patch for one that this stream did not send.
    const shown = this.sent.has(id) && known?.role === 'activity' ? known.content : undefined;
    if (this.outlet.isConnected) this.sent.add(id);
    this.outlet.send({ ...activityEvent(id, type, shown, content), subagentRunId });
  }

  /** Returns whether the value was a surface. */
  showSurface(callId: string, value: Json | undefined, subagentRunId: string | undefined): boolean {
    const operations = operationsIn(value);
    if (operations) this.show(surfaceIdOf(callId), SURFACE, { a2ui_operations: toJson(operations) }, subagentRunId);
    return operations !== undefined;
  }

  showProgress(ownerId: string, progress: Json, subagentRunId: string | undefined): void {
    this.show(ownerId + PROGRESS_ID, 'progress', isJsonObject(progress) ? progress : { progress }, subagentRunId);
  }

  /** Progress is not in the log, so it ends with its stream. */
  disconnect(): void {
    const { conversation } = this.outlet;
    for (const id of this.sent) if (id.endsWith(PROGRESS_ID)) conversation.remove(id);
    this.sent.clear();
  }

  /** Empties the preview of a surface that came to nothing. */
  withdrawSurface(callId: string): void {
    const preview = this.outlet.conversation.message(surfaceIdOf(callId));
    if (!preview) return;
    this.showSurface(callId, { a2ui_operations: [] }, preview.subagentRunId);
    this.outlet.conversation.remove(preview.id);
  }
}

function surfaceIdOf(callId: string): string {
  return `${callId}_surface`;
}

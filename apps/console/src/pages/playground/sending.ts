import type { KeelsonClient, Run } from '#client/index';
import type { UserPart } from '#core';
import { useMe } from '../../shell/account.ts';

/** The user whose sessions are started here. A tenant's key has none of its own. */
export function usePlayer(): string {
  return useMe().userId ?? 'console';
}

/** Files become the session's artifacts, which the message points at. It returns once the message is stored. */
export async function sendMessage(client: KeelsonClient, sessionId: string, text: string, files: File[]): Promise<Run> {
  const parts: UserPart[] = [];
  for (const file of files) {
    const { name: artifact, version, mimeType } = await client.artifacts.upload(sessionId, file.name, file);
    parts.push({ fileData: { artifact, version, mimeType } });
  }
  return sendParts(client, sessionId, text ? [...parts, { text }] : parts);
}

export function sendParts(client: KeelsonClient, sessionId: string, parts: UserPart[]): Promise<Run> {
  return client.runs.create(sessionId, { newMessage: { role: 'user', parts }, background: true });
}

import { type ClientFlags, connect } from '../connect.ts';
import { oneLine, timeOf } from '../output.ts';
import { type ListFlags, showDone, showEvents, showList, showRecord } from './records.ts';

const TITLE_CHARS = 40;

export async function list(flags: ListFlags & { agent?: string; user?: string; search?: string }): Promise<void> {
  const { sessions } = await connect(flags);
  const filter = { appName: flags.agent, userId: flags.user, query: flags.search };
  await showList(flags, (page) => sessions.list({ ...filter, ...page }), {
    ID: ({ sessionId }) => sessionId,
    AGENT: ({ appName }) => appName,
    USER: ({ userId }) => userId,
    UPDATED: ({ updatedAt }) => timeOf(updatedAt),
    TITLE: ({ title = '' }) => oneLine(title, TITLE_CHARS),
  });
}

export async function get(id: string, flags: ClientFlags): Promise<void> {
  const session = await (await connect(flags)).sessions.get(id);
  showRecord(flags, session, { createdAt: timeOf(session.createdAt), updatedAt: timeOf(session.updatedAt) });
}

export async function events(id: string, flags: ClientFlags): Promise<void> {
  await showEvents(flags, (await connect(flags)).sessions.events(id));
}

export async function remove(id: string, flags: ClientFlags): Promise<void> {
  await (await connect(flags)).sessions.delete(id);
  showDone(flags, { sessionId: id }, `Deleted the session ${id}.`);
}

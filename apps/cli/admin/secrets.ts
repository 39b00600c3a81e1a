import { text } from 'node:stream/consumers';
import { KeelsonError } from '#core/errors';
import { type ClientFlags, connect } from '../connect.ts';
import { timeOf } from '../output.ts';
import { type ListFlags, showDone, showList } from './records.ts';

export interface SecretFlags extends ClientFlags {
  user?: string;
}

export async function list(flags: SecretFlags & ListFlags): Promise<void> {
  const { secrets } = await connect(flags);
  await showList(flags, (page) => secrets.list({ userId: flags.user, ...page }), {
    NAME: ({ name }) => name,
    UPDATED: ({ updatedAt }) => timeOf(updatedAt),
  });
}

/** An argument would stay in the shell's history, and show in the list of processes. */
export async function set(name: string, flags: SecretFlags): Promise<void> {
  const value = process.stdin.isTTY ? '' : (await text(process.stdin)).replace(/\r?\n$/, '');
  if (!value) throw new KeelsonError('usage', `Pipe the value in, as in: keelson secrets set ${name} < FILE`);
  const saved = await (await connect(flags)).secrets.save(name, { value, userId: flags.user });
  showDone(flags, saved, `Stored the secret ${name}.`);
}

export async function remove(name: string, flags: SecretFlags): Promise<void> {
  await (await connect(flags)).secrets.delete(name, { userId: flags.user });
  showDone(flags, { name }, `Deleted the secret ${name}.`);
}

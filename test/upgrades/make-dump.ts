// Writes NAME.sql, a database as this code leaves it after a crash, and NAME.json, what a client had read from it.
// After `make build`, with pg_dump on PATH: node test/upgrades/make-dump.ts NAME
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client, until } from '../support/client.ts';
import { startKeelson } from '../support/server.ts';
import { startPostgres } from '../support/services.ts';
import { skillMd } from '../support/skill-files.ts';
import { SETTING } from './setting.ts';

const [name] = process.argv.slice(2);
if (!name) throw new Error('Name the dump after its release, such as 0.2.0.');

const postgres = await startPostgres();
const args = ['serve', '--no-worker'];
const server = await startKeelson({ ...SETTING, databaseUrl: postgres.url, args, env: { STALLS: '1' } });
const admin = new Client(server.url, server.adminKey);
const tenant = { id: 'acme', grants: { providers: ['*'], tools: ['*'], agents: ['*'] }, budget: { tokensPerDay: 1e6 } };
const api = new Client(server.url, (await admin.ok('POST', '/tenants', tenant)).apiKey);

const tools = [
  { type: 'builtin', name: 'pay', needsApproval: true },
  { type: 'builtin', name: 'report', execution: 'worker' },
];
await api.agent({ type: 'llm', model: 'own/m' }, 'clerk');
await api.agent({ type: 'llm', model: 'own/m', tools }, 'clerk');
await api.agent({ type: 'sequential', agents: ['clerk'] }, 'desk');
await admin.ok('PUT', '/shared-agents/greeter', { type: 'llm', model: 'own/m' });
await api.ok('PATCH', '/settings', { corsOrigins: ['https://app.example.com'], userBudget: { tokensPerDay: 1e5 } });
await api.ok('PUT', '/secrets/token', { value: 'a secret from before' });
await api.ok('PUT', '/knowledge/manual/documents/page', { title: 'Returns', text: 'A parcel can be returned.' });
await api.ok('PUT', '/skills/packing', { files: { 'SKILL.md': skillMd('packing', 'Packs parcels.', 'Use tape.') } });
await api.ok('PUT', '/schedules/nightly', { agent: 'clerk', cron: '0 3 * * *', message: 'night' });
await api.ok('POST', '/schedules/nightly/pause');
await api.ok('PUT', '/webhooks/told', {
  url: 'https://example.com/hook',
  events: ['run.finished'],
  agents: ['nobody'],
});

const start = (session: string, message: string, fields: object = {}) =>
  api.run(session, message, { appName: 'clerk', userId: 'ann', ...fields });
const finished = await start('finished', 'a parcel \0 \ud800 😀', { stateDelta: { n: 1, 'user:n': 2, 'app:n': 3 } });
await api.ok('POST', '/sessions/finished/memory');
await api.ok('PUT', '/sessions/finished/artifacts/note.json', { kept: true });
const waiting = await start('waiting', 'pay', { appName: 'desk' });
const working = await start('working', 'report', { background: true });
await until(async () => (await api.ok('GET', '/sessions/working/tasks')).items.length > 0);
const running = await start('busy', 'stall', { background: true });
const queued = await start('busy', 'next', { background: true });

const today = new Date().toISOString().slice(0, 10);
const paths = [
  '/agents',
  '/agents/clerk/versions',
  '/secrets',
  '/settings',
  '/skills',
  '/schedules',
  '/webhooks',
  '/audit',
  ...['', '/events', '/artifacts/note.json'].map((part) => `/sessions/finished${part}`),
  ...[finished, waiting].map((run) => `/runs/${run.invocationId}`),
  '/pauses',
  '/memory?appName=clerk&userId=ann&query=parcel',
  '/knowledge/manual/documents/page',
];
const reads = Object.fromEntries(await Promise.all(paths.map(async (path) => [path, await api.ok('GET', path)])));
const usage = `/usage?from=${today}&to=${today}&agent=desk`;
reads[usage] = { items: (await api.ok('GET', usage)).items };
await server.kill();

const options = ['--inserts', '--no-owner', '--no-privileges', '--schema=public', '--no-comments', postgres.url];
const dump = execFileSync('pg_dump', options, { encoding: 'utf8' });
// What is left runs as one query, without psql.
const statements = dump.replace(/^(--.*|\\(un)?restrict .*|CREATE SCHEMA public;|SET transaction_timeout.*)?\n/gm, '');
const runs = Object.entries({ waiting, working, running, queued }).map(([state, run]) => [state, run.invocationId]);
const notes = { apiKey: api.key, runs: Object.fromEntries(runs), reads };
writeFileSync(join(import.meta.dirname, `${name}.sql`), statements);
writeFileSync(join(import.meta.dirname, `${name}.json`), `${JSON.stringify(notes, null, 2)}\n`);
await postgres.stop();

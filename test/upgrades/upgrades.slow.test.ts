import { expect, test } from '@jest/globals';
import { globSync, readFileSync } from 'node:fs';
import { Client } from '../support/client.ts';
import { call, calling } from '../support/puppets.ts';
import { createEmptyDatabase, query } from '../support/services.ts';
import { startWorld } from '../support/world.ts';
import { SETTING } from './setting.ts';

const dumps = globSync('test/upgrades/*.sql').map((path) => path.slice(0, -'.sql'.length));

test.each(dumps)('the database of %s opens whole, and its runs go on', async (dump) => {
  const { apiKey, runs, reads } = JSON.parse(readFileSync(`${dump}.json`, 'utf8'));
  const databaseUrl = await createEmptyDatabase();
  await query(databaseUrl, readFileSync(`${dump}.sql`, 'utf8'));
  const { server, admin, puppets, llm, tool } = await startWorld({ ...SETTING, databaseUrl });
  const api = new Client(server.url, apiKey);

  for (const [path, body] of Object.entries(reads))
    expect({ [path]: await api.ok('GET', path) }).toMatchObject({ [path]: body });

  expect((await api.reaches(runs.running, 'completed')).output).toBe('stall');
  expect((await api.reaches(runs.queued, 'completed')).output).toBe('stall > stall > next');
  expect((await api.reaches(runs.working, 'completed')).output).toBe('report > report done');
  const answered = await api.answer(await api.ok('GET', `/runs/${runs.waiting}`), { decision: 'approve' });
  expect(answered.body.output).toBe('pay > pay done');
  expect((await api.run('finished', 'again')).output).toMatch(/^(a parcel \0 \ud800 😀 > ){2}again$/);

  await admin.ok('PATCH', '/tenants/acme', { grants: { egress: [puppets.host] } });
  const guarded = tool('guarded', { headers: { token: { secret: 'token' } } });
  await api.run(await api.session(llm(calling(call('guarded')), { tools: [guarded] })));
  expect(guarded.calls[0].headers.token).toBe('a secret from before');
});

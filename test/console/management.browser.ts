import assert from 'node:assert/strict';
import { test } from 'node:test';
import type { Page } from 'playwright-core';
import { Client, until } from '../support/client.ts';
import { call, calling } from '../support/puppets.ts';
import { assertGone, assertShown, startStage } from './stage.ts';

const { admin, llm, tool, tenant, open } = await startStage({
  config: '[prices."puppet/*"]\ninput = 1000\noutput = 2000',
});

const press = (page: Page, name: string) => page.getByRole('button', { name, exact: true }).last().click();
const fill = (page: Page, label: string, text: string) => page.getByLabel(label, { exact: true }).fill(text);
const goTo = (page: Page, name: string) => page.getByRole('navigation').getByRole('link', { name }).click();
const answers = (client: Client, status: number) =>
  until(async () => (await client.send('GET', '/me')).status === status);

/** Opens a dialog, fills it in, and waits until it has been taken. */
async function submit(page: Page, opener: string, fields: Record<string, string>, action: string) {
  await press(page, opener);
  for (const [label, text] of Object.entries(fields)) await fill(page, label, text);
  await press(page, action);
  await assertGone(page.getByRole('dialog').getByRole('button', { name: action, exact: true }));
}

async function takeSecret(page: Page) {
  const secret = await page.getByRole('dialog').locator('pre').innerText();
  await press(page, 'Done');
  assert.ok(!(await page.content()).includes(secret));
  return secret;
}

async function saveGroup(page: Page, name: string, fields: Record<string, string>) {
  const group = page.getByRole('region', { name, exact: true });
  for (const [label, text] of Object.entries(fields)) await group.getByLabel(label, { exact: true }).fill(text);
  const answered = page.waitForResponse((response) => response.request().method() === 'PATCH');
  await group.getByRole('button', { name: 'Save' }).click();
  await answered;
}

void test('a key is made, used, rotated and revoked, and the audit log tells of it', async (t) => {
  const api = await tenant();
  const page = await open(t, api, '/keys');
  await submit(page, 'New key', { Name: 'backend' }, 'Create key');
  const made = new Client(api.url, await takeSecret(page));
  const { scopes, expiresAt } = await made.ok('GET', '/me');
  assert.deepEqual([scopes, Math.round((expiresAt - Date.now() / 1000) / 86_400)], [['run'], 90]);

  await press(page, 'Rotate backend');
  await page.getByLabel('The old key works for').selectOption('No time at all');
  await press(page, 'Rotate');
  const next = new Client(api.url, await takeSecret(page));
  await answers(made, 401);
  await answers(next, 200);
  await assertShown(page.getByText((await next.ok('GET', '/me')).keyId));
  await submit(page, 'Revoke backend', {}, 'Revoke');
  await answers(next, 401);

  await api.ok('PUT', '/secrets/other', { value: 'unrelated' });
  await goTo(page, 'Audit log');
  await assertShown(page.getByText('secrets/other'));
  await page.getByRole('searchbox', { name: 'Target' }).fill('keys');
  await assertGone(page.getByText('secrets/other'));
  await assertShown(page.getByRole('table'), /Deleted.*Rotated.*Created/);
});

void test('a secret reaches its tool, a schedule runs the agent, and a webhook tells of it', async (t) => {
  const api = await tenant();
  const lookup = tool('lookup', { headers: { 'x-token': { secret: 'crm' } } });
  const receiver = tool('receiver');
  const page = await open(t, api, '/secrets');
  await submit(page, 'New secret', { Name: 'crm', Value: 'first-value' }, 'Store secret');
  await submit(page, 'Replace crm', { Value: 'second-value' }, 'Replace');
  await api.agent(llm(calling(call('lookup')), { tools: [lookup] }), 'digest');

  await goTo(page, 'Webhooks');
  await submit(page, 'New webhook', { Name: 'ledger', URL: receiver.url }, 'Create webhook');
  const secret = await takeSecret(page);
  assert.match(secret, /^whsec_/);

  await goTo(page, 'Schedules');
  await press(page, 'New schedule');
  await fill(page, 'Name', 'yearly');
  await fill(page, 'Message', 'Sum up');
  await fill(page, 'Cron expression', 'whenever');
  await press(page, 'Create schedule');
  await assertShown(page.getByRole('alert'), /cron/i);
  await fill(page, 'Cron expression', '0 0 29 2 *');
  await press(page, 'Create schedule');
  await assertShown(page.getByRole('row', { name: 'yearly' }), 'Feb 29');
  await press(page, 'Run yearly now');
  await until(() => receiver.calls.length === 1);
  assert.equal(lookup.calls[0]!.headers['x-token'], 'second-value');
  await press(page, 'Pause yearly');
  await assertShown(page.getByRole('row', { name: 'yearly' }), /Paused.*completed/);
  await submit(page, 'Edit yearly', { Message: 'Sum up again' }, 'Save');
  const { message, paused } = await api.ok('GET', '/schedules/yearly');
  assert.deepEqual([message, paused], ['Sum up again', true]);

  await goTo(page, 'Webhooks');
  await page.getByRole('link', { name: 'ledger' }).click();
  await assertShown(page.getByRole('table'), 'delivered');
  await press(page, 'Send again');
  await until(() => receiver.calls.length === 2);
  assert.equal(receiver.calls[1]!.headers['webhook-id'], receiver.calls[0]!.headers['webhook-id']);
  await submit(page, 'Rotate secret', {}, 'Rotate');
  assert.notEqual(await takeSecret(page), secret);
  await press(page, 'Pause');
  await assertShown(page.getByRole('button', { name: 'Resume' }));
  await submit(page, 'Edit', { Agents: 'digest' }, 'Save');
  const ledger = await api.ok('GET', '/webhooks/ledger');
  assert.deepEqual([ledger.paused, ledger.agents], [true, ['digest']]);
  await submit(page, 'Delete ledger', {}, 'Delete');
  await assertShown(page.getByText('No webhooks yet'));
});

void test('settings are saved a group at a time, and usage is shown against the budget', async (t) => {
  const api = await tenant();
  const page = await open(t, api, '/settings');
  await saveGroup(page, 'Origins', { 'Allowed origins': 'https://shop.example/cart' });
  await assertShown(page.getByRole('alert'), 'no path');
  await saveGroup(page, 'Origins', { 'Allowed origins': 'https://shop.example\nhttps://app.example' });
  await saveGroup(page, 'OpenID Connect', { Issuer: tool('issuer').url, Audience: 'shop' });
  assert.equal((await api.ok('GET', '/settings')).oidc.audience, 'shop');
  await saveGroup(page, 'OpenID Connect', { Issuer: '' });
  await saveGroup(page, 'Budget of each user', { 'Tokens a day': '3000' });
  await saveGroup(page, 'Budget of each run', { 'US dollars': '99.5' });
  await saveGroup(page, 'Retention', { 'Days to keep an idle session': '30' });
  assert.deepEqual(await api.ok('GET', '/settings'), {
    corsOrigins: ['https://shop.example', 'https://app.example'],
    retention: { sessionDays: 30 },
    userBudget: { tokensPerDay: 3000 },
    runBudget: { cost: 99.5 },
  });

  for (const userId of ['ann', 'ann', 'bob'])
    await api.run(
      await api.session(
        llm(() => 'Hi'),
        { userId },
      ),
    );
  await until(async () => (await api.ok('GET', '/usage')).total.calls === 3);
  await goTo(page, 'Usage');
  await page.getByRole('img', { name: 'Tokens by day' }).press('End');
  await assertShown(page.getByRole('figure'), /^\w+ \d+Input 30Output 15/);
  await page.getByRole('tab', { name: 'User' }).click();
  await assertShown(page.getByRole('row', { name: 'bob 1 10 0 5 $0.02' }));
  await page.getByRole('region', { name: 'By user' }).getByRole('button', { name: 'ann' }).click();
  await assertShown(page.getByRole('region', { name: 'Budget of ann' }), '30 of 3,000 · 1%');
});

void test('a key that only reads is offered no change', async (t) => {
  const api = await tenant();
  await api.agent(
    llm(() => 'Hi'),
    'desk',
  );
  await api.ok('PUT', '/secrets/crm', { value: 'a-value' });
  await api.ok('PUT', '/schedules/daily', { agent: 'desk', cron: '@daily', message: 'Go', paused: true });
  await api.ok('PUT', '/webhooks/ledger', { url: tool('receiver').url, events: ['run.finished'] });
  const page = await open(t, { key: (await api.ok('POST', '/keys', { scopes: ['read'] })).apiKey }, '/agents');
  assert.equal(await page.getByRole('link', { name: 'Keys' }).count(), 0);
  const pages = {
    '/agents': 'desk',
    '/agents/desk': 'type: llm',
    '/secrets': 'crm',
    '/schedules': 'daily',
    '/webhooks/ledger': 'Nothing sent',
    '/settings': 'Retention',
  };
  for (const [path, text] of Object.entries(pages)) {
    await page.goto(path);
    await assertShown(page.getByRole('main'), text);
    assert.deepEqual(await page.getByRole('main').locator('.button').allInnerTexts(), [], path);
  }
});

void test('the admin creates, limits, suspends and erases a tenant', async (t) => {
  const page = await open(t, admin);
  await submit(
    page,
    'New tenant',
    { Name: 'acme', 'Model providers': 'puppet', 'Tokens a day': '500' },
    'Create tenant',
  );
  const acme = new Client(admin.url, await takeSecret(page));
  await answers(acme, 200);
  await page.getByRole('link', { name: 'acme' }).click();
  await saveGroup(page, 'Grants', { 'Shared agents': 'one, two' });
  await saveGroup(page, 'Budget', { 'Tokens a day': '', 'US dollars a month': '20' });
  await saveGroup(page, 'Limits', { 'Runs at work at once': '3' });
  const { grants, budget, limits } = await admin.ok('GET', '/tenants/acme');
  assert.deepEqual(
    [grants.providers, grants.agents, budget, limits],
    [['puppet'], ['one', 'two'], { costPerMonth: 20 }, { liveRuns: 3 }],
  );

  await page.getByRole('tab', { name: 'Usage' }).click();
  await assertShown(page.getByRole('region', { name: 'Budget' }), '$0.00 of $20.00');
  await page.getByRole('tab', { name: 'Keys' }).click();
  await submit(page, 'New key', { Name: 'spare' }, 'Create key');
  assert.equal((await new Client(admin.url, await takeSecret(page)).ok('GET', '/me')).tenant, 'acme');

  await submit(page, 'Suspend', {}, 'Suspend');
  await answers(acme, 403);
  await press(page, 'Resume');
  await answers(acme, 200);

  await press(page, 'Erase');
  await fill(page, 'Type acme to confirm', 'acne');
  await press(page, 'Erase for good');
  await assertShown(page.getByRole('alert'), 'Nothing was erased');
  await answers(acme, 200);
  await fill(page, 'Type acme to confirm', 'acme');
  await press(page, 'Erase for good');
  await assertShown(page.getByText(/^Eras(ed|ing) acme/));
  await until(async () => (await admin.send('GET', '/tenants/acme')).status === 404);
});

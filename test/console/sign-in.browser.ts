import assert from 'node:assert/strict';
import { test } from 'node:test';
import type { Page } from 'playwright-core';
import { until } from '../support/client.ts';
import { assertGone, assertShown, startStage } from './stage.ts';

const { server, admin, llm, tenant, visit, open } = await startStage();

function navigation(page: Page) {
  return page.getByRole('navigation', { name: 'Main' });
}

void test('the link that the server prints signs in once, and leaves the address', async (t) => {
  const [link] = await until(() => /http\S+#sign-in=[\w-]+/.exec(server.output()));
  const page = await visit(t, link);
  await assertShown(page.getByRole('heading', { name: 'Talk to assistant' }));
  assert.equal(page.url(), `${server.url}/playground`);

  const secondTab = await page.context().newPage();
  await secondTab.goto(link);
  await assertShown(navigation(secondTab));

  const stranger = await visit(t, link);
  await assertShown(stranger.getByRole('heading', { name: 'Sign in to the console' }));
  await assertShown(stranger.locator('.note'), /link/);

  await page.getByRole('button', { name: 'Sign out' }).click();
  await assertShown(secondTab.getByLabel('Key or token'));
});

void test('a wrong key is refused, and a right one leads to the page that was asked for', async (t) => {
  const api = await tenant();
  const sessionId = 'a/b %2F c?d#é.js';
  await api.session(
    llm(() => 'Deep answer'),
    { sessionId },
  );
  await api.run(sessionId, 'Deep question');

  const page = await visit(t, '/sessions');
  await page.getByLabel('Key or token').fill('not-a-key');
  await page.keyboard.press('Enter');
  await assertShown(page.getByRole('alert'));
  await page.getByLabel('Key or token').fill(` ${api.key} `);
  await page.keyboard.press('Enter');
  await page.getByRole('link', { name: 'Deep question' }).click();
  await assertShown(page.getByText('Deep answer'));
  await page.reload();
  await assertShown(page.getByText('Deep answer'));
  assert.equal(await page.evaluate('localStorage.length'), 0);
});

void test('the navigation has only what a credential can use', async (t) => {
  const api = await tenant();
  const entriesOf = async (as: { key: string }) =>
    navigation(await open(t, as))
      .getByRole('link')
      .allInnerTexts();
  assert.deepEqual(await entriesOf(await api.token('ann')), [
    'Playground',
    'Inbox',
    'Sessions',
    'Runs',
    'API reference',
  ]);

  const reader = await entriesOf({ key: (await api.ok('POST', '/keys', { scopes: ['read'] })).apiKey });
  assert(reader.includes('Sessions') && !reader.includes('Playground') && !reader.includes('Keys'), reader.join());
  const operator = await entriesOf(admin);
  assert(!operator.includes('Sessions') && !operator.includes('Playground'), operator.join());
});

void test('a key that is revoked leads back to sign-in', async (t) => {
  const api = await tenant();
  const { id, apiKey } = await api.ok('POST', '/keys', {});
  const page = await open(t, { key: apiKey }, '/inbox');
  await assertShown(page.getByText('Nothing is waiting'));
  await api.ok('DELETE', `/keys/${id}`);
  await assertShown(page.getByLabel('Key or token'));
  await assertGone(navigation(page));
  assert.equal(await page.evaluate('sessionStorage.length'), 0);
});

void test('the page is never cached or framed, its files are cached for good, and other paths stay 404', async () => {
  const html = { headers: { accept: 'text/html' } };
  const page = await fetch(`${server.url}/sessions/x`, html);
  assert.equal(page.headers.get('cache-control'), 'no-store');
  const policy = page.headers.get('content-security-policy')!;
  assert.match(policy, /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'$/);
  assert.doesNotMatch(policy, /unsafe|\*|https?:/);

  const script = await fetch(`${server.url}/${/assets\/[^"]+\.js/.exec(await page.text())![0]}`);
  assert.match(script.headers.get('cache-control')!, /immutable/);
  assert.equal(script.headers.get('content-encoding'), 'gzip');
  for (const path of ['/api/v1/nowhere', '/assets/gone.js', '/assets/..%2Findex.html']) {
    const reply = await fetch(server.url + path, html);
    assert.deepEqual([reply.status, ((await reply.json()) as { code: string }).code], [404, 'not_found'], path);
  }
});

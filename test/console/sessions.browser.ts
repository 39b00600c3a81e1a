import assert from 'node:assert/strict';
import { test } from 'node:test';
import { until } from '../support/client.ts';
import { call, calling } from '../support/puppets.ts';
import { assertGone, assertShown, startStage } from './stage.ts';

const { llm, tool, tenant, open } = await startStage({ config: '[prices."puppet/*"]\ninput = 1000\noutput = 2000' });

void test('the inbox counts what waits in all sessions, and takes the answers', async (t) => {
  const api = await tenant();
  const properties = {
    city: { type: 'string' },
    size: { enum: [1, 2] },
    count: { type: 'integer' },
    gift: { type: 'boolean' },
    note: { type: 'string' },
  };
  const schema = { type: 'object', properties, required: ['city', 'size'] };
  const wipe = tool('wipe', { needsApproval: true });
  const locate = { type: 'client', name: 'locate', description: 'Where the user is' };
  const start = async (made: ReturnType<typeof call>, entry: unknown) =>
    api.run(await api.session(llm(calling(made), { tools: [entry] })));
  const question = await start(call('ask_user', { question: 'Where to?', schema }), 'ask_user');
  const approval = await start(call('wipe'), wipe);
  const clientTool = await start(call('locate'), locate);
  const outputOf = async ({ invocationId }: { invocationId: string }) =>
    (await api.reaches(invocationId, 'completed')).output;

  const page = await open(t, api, '/inbox');
  await assertShown(page.getByRole('link', { name: 'Inbox 3' }));
  await page.getByLabel('city').fill('Oslo');
  await page.getByLabel('size').selectOption('2');
  await page.getByLabel('count').fill('7');
  await page.keyboard.press('Enter');
  assert.equal(await outputOf(question), 'got {"answer":{"city":"Oslo","size":2,"count":7,"gift":false}}');
  await assertShown(page.getByRole('link', { name: 'Inbox 2' }));

  await page.getByRole('button', { name: 'Deny…' }).click();
  await page.getByLabel('Reason').fill('Not on a Friday');
  await page.keyboard.press('Enter');
  assert.match(await outputOf(approval), /Not on a Friday/);
  assert.equal(wipe.calls.length, 0);

  await page.getByRole('textbox', { name: 'Result' }).fill('{"lat": 59}');
  await page.getByRole('button', { name: 'Send result' }).click();
  assert.equal(await outputOf(clientTool), 'got {"lat":59}');
  await assertShown(page.getByText('Nothing is waiting'));
});

void test('a session is found by its words, and shows its timeline and state', async (t) => {
  const api = await tenant();
  const counter = llm(calling(call('calculator', { expression: '1 + 1' })), { name: 'counter', tools: ['calculator'] });
  const teller = llm(() => 'Two', { name: 'teller', outputKey: 'verdict' });
  await api.run(await api.session({ type: 'sequential', agents: [counter, teller] }), 'Count the herring');
  await api.run(await api.session(llm(() => 'No')), 'Something else');

  const page = await open(t, api, '/sessions');
  await assertShown(page.getByRole('link', { name: 'Something else' }));
  await page.getByRole('searchbox').pressSequentially('HERRING');
  await assertGone(page.getByRole('link', { name: 'Something else' }));
  await page.getByRole('link', { name: 'Count the herring' }).click();

  await page.getByRole('tab', { name: 'Conversation' }).press('ArrowRight');
  const steps = page.getByRole('region', { name: 'Timeline' }).getByRole('button');
  await assertShown(steps, 'teller');
  const withoutTimes = (await steps.allInnerTexts()).map((text) =>
    text
      .replace(/\n[\d.]+ m?s/, '')
      .replace(/puppet\/m\d+/, 'model')
      .trim()
      .replaceAll(/\s+/g, ' '),
  );
  assert.deepEqual(withoutTimes, [
    'Count the herring 45 $0.060',
    'counter 30 $0.040',
    'model 15 $0.020',
    'calculator',
    'model 15 $0.020',
    'teller 15 $0.020',
    'model 15 $0.020',
  ]);

  await page.keyboard.press('ArrowRight');
  await assertShown(page.locator('.field'), /verdict\s*Two/);
});

void test('a fork has the conversation up to its message, and goes on from there', async (t) => {
  const api = await tenant();
  const mind = llm(({ said }) => `Heard ${said.join('+')}`);
  const session = await api.session(mind);
  for (const word of ['one', 'two']) await api.run(session, word);

  const page = await open(t, api, `/sessions/${session}`);
  await page
    .getByRole('article')
    .filter({ hasText: 'Heard one' })
    .first()
    .getByRole('button', { name: 'Fork from here' })
    .click();
  await page.getByRole('textbox', { name: 'Message' }).fill('three');
  await page.keyboard.press('Enter');
  await assertShown(page.getByText('Heard one+three'));
  assert.equal(await page.getByText('Stopped').count(), 0);
  assert.equal((await api.ok('GET', '/sessions')).items.length, 2);
});

void test('a long session opens at its end, with only the rows in sight, on a narrow screen too', async (t) => {
  const api = await tenant();
  const session = await api.session(llm(({ said }) => `Answer ${said.length}: ${'long'.repeat(said.length * 3)}`));
  for (let turn = 0; turn < 60; turn++) await api.run(session);

  const page = await open(t, api, `/playground/${session}`, { viewport: { width: 380, height: 700 } });
  const conversation = page.getByRole('region', { name: 'Conversation' });
  const distanceToEnd = () => conversation.evaluate((list) => list.scrollHeight - list.scrollTop - list.clientHeight);
  await assertShown(page.getByText('Answer 60:'));
  await until(async () => (await distanceToEnd()) < 2);
  assert((await page.getByRole('article').count()) < 30);
  assert.equal(await page.evaluate('document.documentElement.scrollWidth'), 380);

  await conversation.press('Home');
  await assertShown(page.getByText('Answer 1:'));
  await page.getByRole('button', { name: 'Latest' }).click();
  await assertShown(page.getByText('Answer 60:'));
});

import assert from 'node:assert/strict';
import { test, type TestContext } from 'node:test';
import type { Page } from 'playwright-core';
import { until } from '../support/client.ts';
import { call, calling, gate } from '../support/puppets.ts';
import { assertGone, assertShown, startStage } from './stage.ts';

const extension = `import { defineTool } from 'keelson';
import { z } from 'zod';
export default { tools: [defineTool({ name: 'sync', description: 'Syncs', input: z.object({}), readOnly: true, execute(_args, context) {
  const code = context.ask({ kind: 'auth', message: 'Connect your calendar', url: 'http://127.0.0.1:9/login', schema: { type: 'string', title: 'Code' } });
  context.progress('half way with ' + code);
  return new Promise((resolve) => context.signal.addEventListener('abort', resolve));
} })] };`;

const { llm, tool, tenant, open } = await startStage({
  config: 'extensions = ["./tools.ts"]',
  files: { 'tools.ts': extension },
});

async function playground(t: TestContext, definition: object) {
  const api = await tenant();
  const page = await open(t, api, `/playground?agent=${await api.agent(definition, 'helper')}`);
  return { page, answer: page.getByRole('article', { name: 'helper' }).last() };
}

async function say(page: Page, text: string) {
  await page.getByRole('textbox', { name: 'Message' }).fill(text);
  await page.keyboard.press('Enter');
  await assertShown(page.getByRole('article', { name: 'User' }));
}

function button(page: Page, name: string) {
  return page.getByRole('button', { name, exact: true });
}

void test('an answer streams in as Markdown, after a tool call with its arguments and result', async (t) => {
  const rest = gate();
  const mind = llm(
    ({ results }) =>
      results.length > 0 ? ['It is **42**', rest, ', of course.'] : call('calculator', { expression: '6 * 7' }),
    { tools: ['calculator'] },
  );
  const { page, answer } = await playground(t, mind);
  await say(page, 'What is 6 * 7?');
  await assertShown(answer.locator('strong'), '42');
  await assertShown(button(page, 'Stop'));
  rest.open();
  await assertShown(answer, 'It is 42, of course.');
  await assertGone(button(page, 'Stop'));

  await page
    .getByRole('region', { name: 'Conversation' })
    .getByRole('button', { name: /calculator/ })
    .click();
  await assertShown(page.locator('pre'), '"expression": "6 * 7"');
  await assertShown(page.locator('pre'), '42');
});

void test('a reload in mid-answer shows the text so far, and carries on', async (t) => {
  const [second, third] = [gate(), gate()];
  const mind = llm(() => ['One ', second, 'two ', third, 'three.']);
  const { page, answer } = await playground(t, mind);
  await say(page, 'Count');
  await assertShown(answer, 'One');
  await page.reload();
  await assertShown(answer, 'One');
  second.open();
  await assertShown(answer, 'One two');
  third.open();
  await assertGone(button(page, 'Stop'));
  assert.deepEqual(await page.locator('.markdown').allInnerTexts(), ['One two three.']);
  assert.equal(mind.prompts.length, 1);
});

void test('stop cuts the model off and keeps what was shown', async (t) => {
  const mind = llm(({ said }) => (said.length === 1 ? ['Once upon', gate()] : 'Again'));
  const { page, answer } = await playground(t, mind);
  await say(page, 'A story');
  await assertShown(answer, 'Once upon');
  await button(page, 'Stop').click();
  await assertShown(page.getByText('Stopped'));
  await until(() => mind.prompts[0].isCut);
  await page.reload();
  await assertShown(answer, /Once upon.*Cut short/);
  await say(page, 'Another');
  await assertShown(answer, 'Again');
});

void test('an approval runs the tool with the arguments as edited, once they are valid', async (t) => {
  const inputSchema = { type: 'object', properties: { amount: { type: 'number' } } };
  const refund = tool('refund', { needsApproval: true, inputSchema }, ({ amount }) => ({ refunded: amount }));
  const { page, answer } = await playground(
    t,
    llm(calling(call('refund', { amount: 500, to: '\u202Enna' })), { tools: [refund] }),
  );
  await say(page, 'Refund me');
  assert.match(await page.getByRole('textbox', { name: 'Arguments' }).inputValue(), /"to": "\\u202enna"/);
  for (const [args, complaint] of [
    ['{"amount": ', 'not JSON'],
    ['{"amount": "all"}', 'amount'],
  ]) {
    await page.getByRole('textbox', { name: 'Arguments' }).fill(args);
    await button(page, 'Approve').click();
    await assertShown(page.getByRole('alert'), complaint);
  }
  await page.getByRole('textbox', { name: 'Arguments' }).fill('{"amount": 50}');
  await button(page, 'Approve').click();
  await assertShown(answer, '"result":{"refunded":50}');
  await assertShown(page.getByText('Approved with changes'));
  assert.deepEqual(
    refund.calls.map(({ args }) => args),
    [{ amount: 50 }],
  );
});

void test('reasoning is apart from the answer, a sign-in takes its code, and a tool shows its progress', async (t) => {
  const thought = gate();
  const { page, answer } = await playground(
    t,
    llm(() => ['<think>Let me see', thought, '</think>', 'Syncing', call('sync')], { tools: ['sync'] }),
  );
  await say(page, 'Sync');
  await assertShown(answer, /Thinking….*Let me see/);
  thought.open();
  assert.equal(
    await page.getByRole('link', { name: 'Open 127.0.0.1:9' }).getAttribute('href'),
    'http://127.0.0.1:9/login',
  );
  await assertGone(page.getByText('Let me see'));
  await button(page, 'Reasoning').click();
  await assertShown(page.getByText('Let me see'));

  await page.getByLabel('Code').fill('1234');
  await button(page, 'Continue').click();
  await assertShown(answer, 'half way with 1234');
  await button(page, 'Stop').click();
  await assertShown(answer, 'cancelled');
});

void test('hostile markup stays text, from the user, the model and a tool', async (t) => {
  // Port 9 of this machine is another origin, and one that Chromium never connects to.
  const html =
    '<script>window.hacked=1</script><img src="http://127.0.0.1:9/a" onerror="window.hacked=1"><style>*{display:none}</style>';
  const links =
    '[run](javascript:window.hacked=1) [page](data:text/html,x) [here](/keys) [fine](http://127.0.0.1:9/ok) ![pixel](http://127.0.0.1:9/b?secret)';
  const mind = llm(({ results }) => (results.length > 0 ? `${html}\n\n${links}` : call('echo', { message: html })), {
    tools: ['echo'],
  });
  const { page, answer } = await playground(t, mind);
  await say(page, html);
  await assertShown(answer, 'pixel');
  const conversation = page.getByRole('region', { name: 'Conversation' });
  await conversation.getByRole('button', { name: /echo/ }).click();
  await assertShown(conversation.locator('pre'), '<script>');

  await assertShown(page.getByRole('article', { name: 'User' }), html);
  await assertShown(answer, html);
  assert.equal(await page.locator('main :is(script, img, style, iframe)').count(), 0);
  assert.equal(await page.evaluate('window.hacked'), undefined);
  const anchors = await conversation.locator('a').all();
  assert.deepEqual(await Promise.all(anchors.map((a) => a.getAttribute('href'))), [
    'http://127.0.0.1:9/ok',
    'http://127.0.0.1:9/b?secret',
  ]);
  for (const anchor of anchors) assert.match((await anchor.getAttribute('rel'))!, /noopener noreferrer/);
});

void test('Markdown that would stall the parser is shown as written', async (t) => {
  const { page, answer } = await playground(
    t,
    llm(() => `**bold** ${'*a_ '.repeat(10_000)}`),
  );
  await say(page, 'Repeat after me');
  await assertShown(answer, '**bold** *a_');
});

void test('a message that is sent during an answer waits its turn, and one that is refused is kept', async (t) => {
  const rest = gate();
  const { page, answer } = await playground(
    t,
    llm(({ said }) => (said.length === 1 ? ['First', rest] : `Then ${said[1]}`)),
  );
  const box = page.getByRole('textbox', { name: 'Message' });
  await say(page, 'one');
  await assertShown(answer, 'First');
  await say(page, 'two');
  await assertShown(page.getByText('Queued: two'));
  rest.open();
  await assertShown(answer, 'Then two');
  await assertGone(page.getByText('Queued: two'));

  await page
    .locator('input[type=file]')
    .setInputFiles({ name: 'tool-result-1', mimeType: 'text/plain', buffer: Buffer.from('x') });
  await say(page, 'three');
  await assertShown(page.getByRole('alert'), 'reserved');
  assert.equal(await box.inputValue(), 'three');
});

void test('an attachment reaches the model, and can be downloaded again', async (t) => {
  const mind = llm(() => 'Read it');
  const { page, answer } = await playground(t, mind);
  await page
    .locator('input[type=file]')
    .setInputFiles({ name: 'my notes.txt', mimeType: 'text/plain', buffer: Buffer.from('Buy oars') });
  await say(page, 'Look');
  await assertShown(answer, 'Read it');
  assert.match(mind.prompts[0].said[0], /Buy oars/);
  const [download] = await Promise.all([page.waitForEvent('download'), button(page, 'my notes.txt').click()]);
  assert.equal(download.suggestedFilename(), 'my notes.txt');
});

void test('a surface is drawn, and its action brings the model what was typed', async (t) => {
  const components = [
    { id: 'root', component: 'Column', children: ['photo', 'name', 'book'] },
    { id: 'photo', component: 'Image', url: 'http://127.0.0.1:9/table.png', description: 'The table' },
    { id: 'name', component: 'TextField', label: 'Your name', value: { path: '/name' } },
    { id: 'label', component: 'Text', text: 'Book it' },
    {
      id: 'book',
      component: 'Button',
      child: 'label',
      action: { event: { name: 'book', context: { name: { path: '/name' } } } },
    },
  ];
  const surface = call('render_a2ui', { surfaceId: 'table', components, data: { name: '' } });
  const mind = llm(({ results, said }) => (said.length > 1 ? 'Booked' : results.length > 0 ? 'Fill it in' : surface), {
    tools: ['render_a2ui'],
  });
  const { page, answer } = await playground(t, mind);
  await say(page, 'A table');
  await assertShown(page.getByRole('link', { name: /The table/ }));
  await page.getByLabel('Your name').pressSequentially('Ann');
  await button(page, 'Book it').click();
  await assertShown(answer, 'Booked');
  assert.match(mind.prompts.at(-1)!.said[1], /"name":"book".*"context":\{"name":"Ann"\}/);
  assert.equal(await page.getByLabel('Your name').inputValue(), 'Ann');
});

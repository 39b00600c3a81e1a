import assert from 'node:assert/strict';
import { test } from 'node:test';
import type { Page } from 'playwright-core';
import { Client } from '../support/client.ts';
import { call, calling, gate } from '../support/puppets.ts';
import { assertGone, assertShown, startStage } from './stage.ts';

const { admin, llm, tool, tenant, open } = await startStage({
  config: '[model]\nprovider = "puppet"\nmodel_name = "unused"',
});

const editorOf = (page: Page) => page.getByRole('textbox', { name: 'Definition' });
const press = (page: Page, name: string) => page.getByRole('button', { name, exact: true }).last().click();
const stepOf = (page: Page, name: string) =>
  page.getByRole('figure', { name: 'Workflow' }).getByRole('group', { name, exact: true });
const assertStatus = (page: Page, name: string, status: string) =>
  assertShown(stepOf(page, name).and(page.locator(`[data-status=${status}]`)));

async function replaceText(page: Page, text: string) {
  await editorOf(page).press('ControlOrMeta+a');
  await page.keyboard.insertText(text);
}

/** The text of the line that stands above a fault's message. */
async function lineAbove(page: Page, message: string | RegExp) {
  return page.locator('.fault-line', { hasText: message }).locator('xpath=preceding-sibling::*[1]').textContent();
}

void test('an agent is edited with its faults in place, saved, compared and rolled back', async (t) => {
  const api = await tenant();
  const first = { type: 'sequential', agents: [{ name: 'greeter', type: 'llm', instruction: 'Be brief.' }] };
  await api.agent(first, 'desk');
  const page = await open(t, api, '/agents');
  await page.getByRole('link', { name: 'desk' }).click();
  await assertShown(editorOf(page), 'instruction: Be brief.');
  // Its layout comes from the <style> that CodeMirror adds, so the policy has let that in.
  assert.equal(await page.evaluate(`getComputedStyle(document.querySelector('.cm-scroller')).display`), 'flex');

  const text = (tools: string) =>
    `type: sequential\nagents:\n  - name: greeter\n    type: llm\n    tools:\n      - calculator\n      - ${tools}\n    instruction: Be warm.\n`;
  await replaceText(page, text('teleport'));
  assert.equal(await lineAbove(page, /agents\[0]\.tools\[1]: .*teleport/), '      - teleport');
  await assertShown(page.getByRole('list', { name: 'Faults' }), 'Line 7');
  await press(page, 'Save');
  await assertShown(page.getByRole('alert'), 'teleport');
  await replaceText(page, 'type: llm\ntype: loop\n');
  assert.equal(await lineAbove(page, 'given twice'), 'type: loop');

  await replaceText(page, text('ask_user'));
  await assertShown(page.getByText('No faults'));
  await assertGone(page.locator('.fault-line'));
  await assertShown(stepOf(page, 'greeter'), 'ask_user');
  await page.getByLabel('Format').selectOption('json');
  await assertShown(editorOf(page), '"instruction": "Be warm."');
  await editorOf(page).press('ControlOrMeta+s');
  await assertShown(page.getByText('Saved version 2'));
  assert.deepEqual((await api.ok('GET', '/agents/desk')).definition.agents[0].tools, ['calculator', 'ask_user']);

  await page.getByRole('tab', { name: 'Versions' }).click();
  await assertShown(page.getByRole('deletion'), 'Be brief.');
  await assertShown(page.getByRole('insertion'), 'Be warm.');
  await page.getByRole('button', { name: 'Version 1' }).click();
  await page.getByLabel('Compare').selectOption('What a roll-back would change');
  await assertShown(page.getByRole('deletion'), 'Be warm.');
  await press(page, 'Roll back');
  await press(page, 'Roll back');
  await assertShown(page.getByRole('button', { name: 'Version 3 Current' }));
  assert.deepEqual((await api.ok('GET', '/agents/desk')).definition, first);
  // The checks while typing changed nothing, so they are not in the log.
  assert.equal((await api.ok('GET', '/audit?target=agents')).items.length, 3);
});

void test("unsaved text survives leaving the page, and does not undo someone else's save unasked", async (t) => {
  const api = await tenant();
  await api.agent({ type: 'llm' }, 'desk');
  const page = await open(t, api, '/agents');
  await page.getByRole('link', { name: 'desk' }).click();
  await replaceText(page, 'type: llm\ninstruction: Mine\n');
  await page.goBack();
  await page.getByRole('link', { name: 'Go on editing' }).click();
  await assertShown(editorOf(page), 'Mine');
  const asked = page.waitForEvent('dialog');
  await page.evaluate('setTimeout(() => location.reload())');
  assert.equal((await asked).type(), 'beforeunload');
  await (await asked).dismiss();

  await api.agent({ type: 'llm', instruction: 'Theirs' }, 'desk');
  await press(page, 'Save');
  await assertShown(page.getByText('someone else saved version 2'));
  assert.equal((await api.ok('GET', '/agents/desk')).definition.instruction, 'Theirs');
  await press(page, 'Save anyway');
  await assertShown(page.getByText('Saved version 3'));
  await assertGone(page.getByText('Unsaved'));
});

void test('every template can be shared as it is, and a tenant sees it as shared', async (t) => {
  const page = await open(t, admin, '/shared-agents');
  const templates = ['Assistant', 'Pipeline', 'Panel', 'Review loop', 'Batch', 'Router'];
  for (const [index, template] of templates.entries()) {
    await press(page, 'New agent');
    assert.equal(await page.getByRole('radio').count(), templates.length);
    await page.getByRole('radio', { name: template }).check();
    await page.getByRole('textbox', { name: 'Name' }).fill(`made-${index}`);
    await page.keyboard.press('Enter');
    await press(page, 'Save');
    await assertShown(page.getByText('Version 1', { exact: true }));
    await page.getByRole('main').getByRole('link', { name: 'Shared agents' }).click();
  }
  await press(page, 'New agent');
  await page.getByRole('textbox', { name: 'Name' }).fill('made-0');
  await page.keyboard.press('Enter');
  await assertShown(page.getByRole('alert'), 'is taken');

  const { apiKey } = await admin.ok('POST', '/tenants', { id: 'granted', grants: { agents: ['made-1'] } });
  const theirs = await open(t, new Client(admin.url, apiKey), '/agents');
  await assertShown(theirs.getByRole('row', { name: 'made-1' }), 'Shared');
  await theirs.getByRole('link', { name: 'made-1' }).click();
  await assertShown(theirs.getByText('The operator shares this agent'));
  assert.equal(await theirs.getByRole('button', { name: /Save|Delete/ }).count(), 0);
});

void test('the diagram lights up as a run goes through every kind of agent', async (t) => {
  const api = await tenant();
  const [searched, checked] = [gate(), gate()];
  const plain = (name?: string) => llm(() => 'Done', { name });
  await api.agent(
    llm(() => [checked, 'True']),
    'checker',
  );
  await api.agent(llm(calling(call('refund')), { tools: [tool('refund', { needsApproval: true })] }), 'billing');
  await api.agent(llm(calling(call('transfer_to_agent', { agent: 'billing' })), { handoffs: ['billing'] }), 'triage');
  const skills = [
    { id: 'help', description: 'Helps', agent: 'triage' },
    { id: 'other', description: 'Else', agent: plain() },
  ];
  const session = await api.session({
    type: 'sequential',
    agents: [
      {
        name: 'gather',
        type: 'parallel',
        agents: [
          plain('quick'),
          llm(calling(call('search')), { name: 'slow', tools: [tool('search', {}, () => searched)] }),
        ],
      },
      llm(calling(call('verify', { request: 'Is it so?' })), {
        name: 'writer',
        tools: [{ type: 'agent', agent: 'checker', name: 'verify' }],
      }),
      { name: 'review', type: 'loop', maxIterations: 2, agents: [plain('critic')] },
      { name: 'batch', type: 'map', over: '[1, 2, 3]', agent: plain('item') },
      { ...llm(() => call('use_skill', { skill: 'help' })), name: 'door', type: 'router', skills },
    ],
  });
  const page = await open(t, api, `/playground/${session}`);
  await page.getByRole('tab', { name: 'Workflow' }).click();
  await assertShown(stepOf(page, 'billing'));
  assert.equal(await page.locator('.workflow [data-status]').count(), 0);

  await page.getByRole('textbox', { name: 'Message' }).fill('Go');
  await page.keyboard.press('Enter');
  await assertStatus(page, 'quick', 'completed');
  await assertStatus(page, 'slow', 'running');
  await assertShown(stepOf(page, 'slow').locator('[data-at-work=true]'), 'search');
  assert.equal(await stepOf(page, 'writer').getAttribute('data-status'), null);
  searched.open();
  await assertStatus(page, 'gather', 'completed');
  await assertStatus(page, 'checker', 'running');
  checked.open();
  await assertStatus(page, 'billing', 'waiting');
  await assertShown(stepOf(page, 'critic'), '×2');
  await assertShown(stepOf(page, 'item'), '×3');
  await press(page, 'Approve');
  await assertStatus(page, 'door', 'completed');
  await assertStatus(page, 'billing', 'completed');
  assert.equal(await stepOf(page, 'other').getAttribute('data-status'), null);
});

void test('a wide or deep draft is drawn in part, within the width, and unfolds on request', async (t) => {
  const api = await tenant();
  await api.agent({ type: 'llm' }, 'desk');
  const page = await open(t, api, '/agents/desk');
  const many = (count: number, make: (index: number) => unknown) =>
    Array.from({ length: count }, (_, index) => make(index));
  const team = (index: number) => ({
    name: `team-${index}`,
    type: 'parallel',
    agents: many(40, (each) => `member-${index}-${each}`),
  });
  const deep = many(30, String).reduce(
    (inner, level) => ({ name: `level-${String(level)}`, type: 'loop', agents: [inner] }),
    'desk',
  );
  await replaceText(
    page,
    JSON.stringify({ type: 'parallel', agents: [deep, null, 7, { agents: 'odd', type: 'map' }, ...many(40, team)] }),
  );
  await assertShown(stepOf(page, 'team-7'));
  assert.ok((await page.locator('.step').count()) <= 150);
  assert.equal(
    await page.evaluate(
      `(({ scrollWidth, clientWidth }) => scrollWidth - clientWidth)(document.querySelector('.workflow'))`,
    ),
    0,
  );
  await press(page, '32 more');
  await page.getByRole('button', { name: 'Unfold team-39' }).click();
  await assertShown(stepOf(page, 'member-39-11'));
});

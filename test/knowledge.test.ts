import { expect, test } from '@jest/globals';
import { resultsOf } from './support/client.ts';
import { call, calling } from './support/puppets.ts';
import { startWorld } from './support/world.ts';

const { api, llm, tenant } = await startWorld();

const RETURNS = {
  text: '# Returns\n\n## Refunds\nMoney comes back within 14 days.\n\n## Exchanges\nAny size, free. No refund is due.',
  url: 'https://shop.example/returns',
};

const search = async (client, collection, query) =>
  (await client.ok('GET', `/knowledge/${collection}/search?query=${encodeURIComponent(query)}`)).passages;

test('a document is found by its passages, and replacing or deleting it takes effect at once', async () => {
  const path = `/knowledge/help/documents/${encodeURIComponent('shop/returns.md')}`;
  const saved = await api.ok('PUT', path, { ...RETURNS, metadata: { team: 'shop' } });
  expect(saved).toMatchObject({ id: 'shop/returns.md', title: 'Returns', format: 'markdown', passages: 2 });
  expect(await api.ok('GET', path)).toEqual({ ...saved, ...RETURNS, metadata: { team: 'shop' } });
  expect(await api.ok('PUT', path, { ...RETURNS, metadata: { team: 'shop' } })).toEqual(saved);
  const source = { documentId: 'shop/returns.md', title: 'Returns', url: RETURNS.url };
  expect(await search(api, 'help', 'When am I refunded?')).toEqual([
    { ...source, heading: 'Returns > Refunds', text: 'Money comes back within 14 days.' },
    { ...source, heading: 'Returns > Exchanges', text: 'Any size, free. No refund is due.' },
  ]);

  await api.ok('PUT', path, { text: '<h1>Refunds</h1><p>Now 30 days.</p>', title: 'Policy' });
  expect(await search(api, 'help', 'refund money')).toEqual([
    { documentId: 'shop/returns.md', title: 'Policy', heading: 'Refunds', text: 'Now 30 days.' },
  ]);

  await api.ok('DELETE', path);
  expect(await search(api, 'help', 'refund')).toEqual([]);
  expect([(await api.send('GET', path)).status, (await api.send('DELETE', path)).status]).toEqual([404, 404]);
});

test('collections and documents are listed in pages, and a collection can be deleted whole', async () => {
  const own = await tenant();
  await Promise.all(
    ['a/documents/1', 'a/documents/2', 'b/documents/1'].map((at) => own.ok('PUT', `/knowledge/${at}`, RETURNS)),
  );
  expect(await own.ok('GET', '/knowledge?limit=1')).toEqual({
    items: [{ name: 'a', documents: 2, passages: 4 }],
    nextCursor: 'a',
  });
  const first = await own.ok('GET', '/knowledge/a/documents?limit=1');
  const second = await own.ok('GET', `/knowledge/a/documents?cursor=${first.nextCursor}`);
  expect([...first.items, ...second.items].map(({ id }) => id)).toEqual(['1', '2']);
  expect(await own.ok('DELETE', '/knowledge/a')).toEqual({ deleted: 2 });
  expect((await own.ok('GET', '/knowledge')).items.map(({ name }) => name)).toEqual(['b']);
  expect([(await search(own, 'a', 'refund')).length, (await search(own, 'b', 'refund')).length]).toEqual([0, 2]);
});

test("a collection is its tenant's alone, and end users reach it only through an agent", async () => {
  await api.ok('PUT', '/knowledge/private/documents/d', RETURNS);
  const [other, user] = await Promise.all([tenant(), api.token('ann')]);
  expect(await search(other, 'private', 'refund')).toEqual([]);
  expect((await other.send('GET', '/knowledge/private/documents/d')).status).toBe(404);
  expect((await other.send('DELETE', '/knowledge/private')).status).toBe(404);
  expect((await user.send('GET', '/knowledge/private/search?query=refund')).status).toBe(403);
  expect((await user.send('PUT', '/knowledge/private/documents/d', RETURNS)).status).toBe(403);
});

test.each([
  ['no readable text', { text: '<html><script>app()</script></html>' }, 400, /no text/],
  ['endless nesting', { text: '<div>'.repeat(500_000) }, 400, /nested 512 elements deep/],
  ['a script for a URL', { text: 'x', url: ' JavaScript:alert(1)' }, 400, /url/],
  ['too much text', { text: 'x'.repeat(4_000_001) }, 413, /4000000 characters/],
  ['too many sections', { text: '# a\nb\n'.repeat(5001) }, 413, /5000 passages/],
  ['too much to read', { text: 'words '.repeat(170_000) }, 413, /1000000 characters/],
])('a document with %s is refused, and the one before it stays', async (_what, document, status, error) => {
  await api.ok('PUT', '/knowledge/kept/documents/d', RETURNS);
  expect(await api.send('PUT', '/knowledge/kept/documents/d', document)).toMatchObject({
    status,
    body: { error: expect.stringMatching(error) },
  });
  expect(await search(api, 'kept', 'refund')).toHaveLength(2);
});

test('odd text comes back as it was sent', async () => {
  const document = { text: '\uFEFFneedle \u0000 \ud800 \\ "NULL" {a,b}\r\n', title: 'a\u0000b' };
  await api.ok('PUT', '/knowledge/odd/documents/d', document);
  expect(await api.ok('GET', '/knowledge/odd/documents/d')).toMatchObject(document);
  expect(await search(api, 'odd', 'needle')).toMatchObject([{ title: document.title, text: document.text.trim() }]);
});

test('the knowledge tool gives the model passages, and the answer names their sources', async () => {
  await api.ok('PUT', '/knowledge/desk/documents/returns', RETURNS);
  const agent = llm(calling(call('knowledge', { query: 'refund' })), {
    tools: [{ type: 'knowledge', collection: 'desk' }],
  });
  const { events } = await api.run(await api.session(agent));
  expect(resultsOf(events)[0].response).toEqual({ passages: await search(api, 'desk', 'refund') });
  expect(agent.prompts[1].results[0]).toContain('within 14 days');
  expect(events.find((event) => event.turnComplete).sources).toEqual([{ title: 'Returns', url: RETURNS.url }]);
});

import { expect, test } from '@jest/globals';
import { startSite } from '../../../test/support/loopback-site.ts';
import { openToolbox } from '../../../test/support/toolbox.ts';

const PAGE = `<!doctype html><title> The
  title </title><base href="/docs/"><style>p { color: red }</style>
<nav><a href="/">Home</a></nav><h1>Tea &amp; cake</h1><script>hidden()</script><p hidden>Unseen</p>
<div class="post"><p>One <b>bold</b>
  word.<br>Next <a href="more">line</a><a href="javascript:void 0"></a></p><div class="post">Inner</div></div>
<table><tr><th>a<th>b<tr><td>1<td>2</table><pre>if (x)
  y()</pre>`;

async function open(answer, { allowHosts, egress = [], ...options } = {}) {
  const site = await startSite(answer);
  const entry = { type: 'builtin', name: 'web_scraper', allowHosts: allowHosts ?? [site.host, ...egress] };
  const box = await openToolbox([entry], { grants: { egress: [site.host, ...egress] }, ...options });
  return { site, scrape: (args) => box.call('web_scraper', { url: site.url, ...args }) };
}
const serve = (type, body) => (_visit, response) => response.writeHead(200, { 'content-type': type }).end(body);

test('a page becomes its title, text and links', async () => {
  const { site, scrape } = await open(serve('text/html', PAGE));
  expect(await scrape({ extractLinks: true })).toEqual({
    url: `${site.url}/`,
    title: 'The title',
    text: 'Tea & cake\nOne bold word.\nNext line\nInner\na | b\n1 | 2\nif (x)\n  y()',
    links: [
      { text: 'Home', url: `${site.url}/` },
      { text: 'line', url: `${site.url}/docs/more` },
    ],
  });
  expect((await scrape({ selector: '.post' })).text).toBe('One bold word.\nNext line\nInner');
  await expect(scrape({ selector: '.absent' })).rejects.toThrow('Nothing on the page');
  await expect(scrape({ selector: 'p[' })).rejects.toThrow('not valid CSS');
});

test.each([
  ['text/html; charset=ISO-8859-1', Buffer.from('<p>café', 'latin1'), 'café'],
  ['text/html', Buffer.from('<meta charset="shift_jis"><p>\x93\xfa\x96\x7b', 'latin1'), '日本'],
  ['text/html; charset=iso-8859-1', Buffer.from('\uFEFF<p>café', 'utf16le'), 'café'],
  ['text/html', Buffer.from('<p>café'), 'café'],
  ['text/plain; charset=windows-1251', Buffer.from([0x3c, 0xe4, 0xe0]), '<да'],
])('%s is read in its own charset (%#)', async (type, body, text) => {
  const { scrape } = await open(serve(type, body));
  expect((await scrape()).text).toBe(text);
});

test('a page of very many siblings is read within the time cap', async () => {
  const { scrape } = await open(
    serve('text/html', `${'<p><a href="/a">a</a><script></script>'.repeat(60_000)}<p id="z">end`),
    {
      config: { tools: { max_result_chars: 1e6 } },
    },
  );
  expect(await scrape({ extractLinks: true })).toMatchObject({
    text: `${'a\n'.repeat(60_000)}end`,
    links: [{ text: 'a' }],
  });
});

test('what is not a page, or is too large, is refused', async () => {
  const image = await open(serve('image/png', 'x'));
  await expect(image.scrape()).rejects.toThrow('image/png');
  await expect(image.scrape({ url: 'file:///notes.txt' })).rejects.toMatchObject({ code: 'invalid_url' });
  const large = await open(serve('text/html', 'x'.repeat(6_000_000)));
  await expect(large.scrape()).rejects.toMatchObject({ code: 'response_too_large' });
});

test('a page is read up to 512 elements deep, and refused past that', async () => {
  const { site, scrape } = await open(({ url }, response) =>
    response.writeHead(200, { 'content-type': 'text/html' }).end(`${'<div>'.repeat(Number(url.slice(1)))}inside`),
  );
  expect((await scrape({ url: `${site.url}/510` })).text).toBe('inside');
  for (const depth of [511, 500_000])
    await expect(scrape({ url: `${site.url}/${depth}` })).rejects.toMatchObject({ code: 'too_deep' });
});

test("the model reaches a tenant's private address only if the entry lists it", async () => {
  const { site, scrape } = await open(undefined, { allowHosts: [] });
  await expect(scrape()).rejects.toMatchObject({ code: 'egress_denied' });
  expect(site.connections).toBe(0);
});

test('a redirect obeys the policy', async () => {
  const other = await startSite();
  const { scrape } = await open((_visit, response) => response.writeHead(302, { location: other.url }).end(), {
    egress: [other.host],
    permissions: { deny: [{ host: other.host }] },
  });
  await expect(scrape()).rejects.toMatchObject({ code: 'denied' });
  expect(other.connections).toBe(0);
});

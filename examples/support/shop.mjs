// Stands in for your own backend. It has the orders of two shops, and signs their customers in.
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';

const PORT = 3000;
const KEELSON = 'http://127.0.0.1:8080/api/v1';
const SHOPS = new Map([
  ['Bearer acme-shop-key', 'acme'],
  ['Bearer globex-shop-key', 'globex'],
]);
const ORDERS = new Map([
  ['acme/ann/A-1001', { item: 'Kettle', status: 'delivered' }],
  ['acme/bob/A-1002', { item: 'Kettle', status: 'packing' }],
  ['globex/ann/G-2001', { item: 'Hammock', status: 'shipped' }],
]);
const FILES = new Map([
  ['/', ['index.html', 'text/html; charset=utf-8']],
  ['/openapi.yaml', ['openapi.yaml', 'application/yaml']],
]);

const read = (name) => readFile(new URL(name, import.meta.url), 'utf8');
const json = (status, body) => [status, 'application/json', JSON.stringify(body)];

/** Trades the tenant's key, which stays on this server, for a token that opens one customer's sessions. */
async function signIn(shop, userId) {
  if (![...SHOPS.values()].includes(shop)) return json(404, { error: 'There is no such shop.' });
  const key = (await read(`.keelson/${shop}.key`)).trim();
  const response = await fetch(`${KEELSON}/tokens`, {
    method: 'POST',
    headers: { Authorization: `Bearer ${key}` },
    body: JSON.stringify({ userId }),
  });
  const { token, error } = await response.json();
  return response.ok ? [200, 'text/plain', token] : json(response.status, { error });
}

function serveOrder({ method, headers }, id, isRefund) {
  const shop = SHOPS.get(headers.authorization);
  if (!shop) return json(401, { error: "That is no shop's key." });
  const order = ORDERS.get(`${shop}/${headers['x-customer']}/${id}`);
  if (!order) return json(404, { error: 'The customer has no such order.' });
  if (isRefund && method === 'POST') order.status = 'refunded';
  return json(200, order);
}

async function route(request) {
  const { pathname, searchParams } = new URL(request.url, 'http://shop');
  const [file, type] = FILES.get(pathname) ?? [];
  if (file) return [200, type, await read(file)];
  // This believes whoever asks. A real shop takes the customer from its own login.
  if (pathname === '/token') return signIn(searchParams.get('shop'), searchParams.get('customer'));
  const [, id, refund] = /^\/orders\/([^/]+)(\/refund)?$/.exec(pathname) ?? [];
  return id ? serveOrder(request, id, Boolean(refund)) : json(404, { error: 'There is no such page.' });
}

createServer((request, response) => {
  void route(request)
    .catch((error) => json(500, { error: error.message }))
    .then(([status, type, body]) => response.writeHead(status, { 'Content-Type': type }).end(body));
}).listen(PORT, '127.0.0.1', () => console.log(`The shops are at http://127.0.0.1:${PORT}`));

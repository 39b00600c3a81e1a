import { afterAll, expect, test } from '@jest/globals';
import { request } from 'undici';
import timers from 'undici/lib/util/timers.js';
import { until } from '../../test/support/client.ts';
import { startSite } from '../../test/support/loopback-site.ts';
import { EgressPools, keelsonCause } from './egress.ts';

const pools = new EgressPools();
afterAll(() => pools.close());

const egressOf = (...egress) => pools.for({ id: 'acme', grants: { egress } });
const outcome = (egress, url) =>
  egress.fetch(url).then(
    (response) => response.text(),
    (error) => keelsonCause(error)?.code,
  );

test('an unlisted address gets no connection, however it is spelt', async () => {
  const [listed, site] = [await startSite(), await startSite()];
  const egress = egressOf(listed.host);
  for (const host of ['127.0.0.1', 'localhost', '2130706433', '0x7f.1', '[::ffff:127.0.0.1]']) {
    expect(await outcome(egress, `http://${host}:${site.port}`)).toBe('egress_denied');
    expect(await outcome(egress, `https://${host}:${site.port}`)).toBe('egress_denied');
  }
  await expect(request(site.url, { dispatcher: egress.dispatcher })).rejects.toMatchObject({ code: 'egress_denied' });
  await expect(egress.resolve('localhost', site.port)).rejects.toMatchObject({ code: 'egress_denied' });
  expect(site.connections).toBe(0);
  expect(await outcome(egress, listed.url)).toBe('ok');
});

test('a redirect is checked like the first request', async () => {
  const hidden = await startSite();
  const site = await startSite((_visit, response) => response.writeHead(302, { location: hidden.url }).end());
  expect(await outcome(egressOf(site.host), site.url)).toBe('egress_denied');
  expect(hidden.connections).toBe(0);
  expect(await outcome(egressOf(site.host, hidden.host), site.url)).toBe('ok');
});

test('a granted address covers its names, and a granted name does not cover its address', async () => {
  const site = await startSite();
  const named = `localhost:${site.port}`;
  expect(await outcome(egressOf(site.host), `http://${named}`)).toBe('ok');
  expect(await egressOf(site.host).resolve('localhost', site.port)).toBe('127.0.0.1');
  expect(await outcome(egressOf(named), `http://${named}`)).toBe('ok');
  expect(await outcome(egressOf(named), site.url)).toBe('egress_denied');
});

test('a narrowed guard reaches only what is both granted and listed', async () => {
  const [both, granted, listed] = [await startSite(), await startSite(), await startSite()];
  const egress = egressOf(both.host, granted.host).narrow([both.host, listed.host]);
  const outcomes = await Promise.all([both, granted, listed].map(({ url }) => outcome(egress, url)));
  expect(outcomes).toEqual(['ok', 'egress_denied', 'egress_denied']);
});

test('a failed handshake is unreachable', async () => {
  const site = await startSite();
  expect(await outcome(egressOf(site.host), `https://${site.host}`)).toBe('unreachable');
});

test('a peer may be silent for longer than the five minutes that undici allows', async () => {
  let held;
  const site = await startSite((_visit, response) => (held = response));
  const reply = egressOf(site.host).fetch(site.url);
  await until(() => held);
  const passAnHour = () => [0, 3_600_000].forEach((delay) => timers.tick(delay));
  passAnHour();
  held.write('o');
  const response = await reply;
  passAnHour();
  held.end('k');
  expect(await response.text()).toBe('ok');
});

test('a pool belongs to one tenant and one list of grants', () => {
  expect(egressOf('10.0.0.1')).toBe(egressOf('10.0.0.1'));
  expect(egressOf('10.0.0.1')).not.toBe(egressOf());
  expect(pools.for({ id: 'other', grants: { egress: [] } })).not.toBe(egressOf());
});

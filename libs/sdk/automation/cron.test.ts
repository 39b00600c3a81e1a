import { expect, test } from '@jest/globals';
import { firstTick, tickAfter } from './cron.ts';

const at = (time: string) => Date.parse(time) / 1000;
const judge = (cron: string, timezone = 'UTC', minInterval = 60) =>
  firstTick({ name: 'report', cron, timezone }, at('2027-01-01T00:00:30Z'), minInterval);

/** Each is looked for from a moment after the one before, as a firing does. */
async function ticks(cron: string, timezone: string, from: string, count: number) {
  const found = [];
  for (let time = at(from); found.length < count;) {
    time = (await tickAfter({ name: 'report', cron, timezone }, time + 0.25))!;
    found.push(new Date(time * 1000).toISOString().slice(5, 16));
  }
  return found;
}

test('a time that the clocks skip fires once, after the gap', async () => {
  expect(await ticks('30 2 * * *', 'America/New_York', '2027-03-13T00:00Z', 3)).toEqual([
    '03-13T07:30',
    '03-14T07:30',
    '03-15T06:30',
  ]);
});

test('a time that the clocks repeat fires once, unless the schedule is for every hour', async () => {
  const from = '2027-11-07T05:00Z';
  expect(await ticks('30 1 * * *', 'America/New_York', from, 2)).toEqual(['11-07T05:30', '11-08T06:30']);
  expect(await ticks('30 1 * * *', 'America/New_York', '2027-11-07T06:10Z', 1)).toEqual(['11-08T06:30']);
  expect(await ticks('30 * * * *', 'America/New_York', from, 3)).toEqual(['11-07T05:30', '11-07T06:30', '11-07T07:30']);
});

test('"H" stands for the same value at every tick', async () => {
  const found = await ticks('H H * * *', 'UTC', '2027-01-01T00:00Z', 5);
  expect(new Set(found.map((tick) => tick.slice(6))).size).toBe(1);
});

test.each([
  ['* * * * *', '2027-01-01T00:01Z'],
  ['@Daily', '2027-01-02T00:00Z'],
  ['0\t9  * * mon-Wed', '2027-01-04T09:00Z'],
  ['0 0 L * *', '2027-01-31T00:00Z'],
  ['0 0 29 2 *', '2028-02-29T00:00Z'],
])('%j is taken', async (cron, tick) => {
  expect(await judge(cron)).toBe(at(tick));
});

test.each([
  ['9 * *', /five fields/],
  ['0 0 9 * * * 2030', /five fields/],
  ['61 * * * *', /not a cron expression/],
  ['0 0 30 2 *', /not a cron expression/],
  ['@reboot', /not a cron expression/],
  ['0 0 * 2 1#5', /no tick in the next 9 years/],
  ['*/10 * * * * *', /as little as 10 s apart/],
])('%j is refused', async (cron, message) => {
  await expect(judge(cron)).rejects.toThrow(message);
});

test.each([
  ['0,55 * * * *', 300],
  ['0,50 3,5 * * *', 3000],
  ['10,50 0,23 * * *', 1200],
])('the closest ticks of %j are %d s apart', async (cron, gap) => {
  await judge(cron, 'UTC', gap);
  await expect(judge(cron, 'UTC', gap + 1)).rejects.toThrow(`${gap} s apart`);
});

test('a time zone may be in any letter case, and an unknown one is named as the fault', async () => {
  expect(await judge('0 9 * * *', 'asia/kolkata')).toBe(at('2027-01-01T03:30Z'));
  await expect(judge('0 9 * * *', 'Mars/Olympus')).rejects.toThrow(/^timezone:/);
});

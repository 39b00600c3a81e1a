import { expect, test } from '@jest/globals';
import type { SideEvidence } from './evidence.ts';
import { checkSides } from './side-checker.ts';

const END = { type: 'run.finished', invocationId: 'run', status: 'completed' };
const HOOK = { invocationId: 'run', status: 'completed', messageId: 'message' };

const soundEvidence = (): SideEvidence => ({
  notes: [{ session: 'n0', text: 'n0.0', run: { invocationId: 'run', output: 'Heard n0.0 ' } }],
  noteLogs: new Map([['n0', [{ invocationId: 'run', content: { parts: [{ text: 'n0.0' }] } }]]]),
  tickLogs: new Map([['schedule:beat:1:a', [END]]]),
  isScheduleAlive: true,
  endings: [END],
  hooks: [HOOK, HOOK],
  calls: [{ user: 's0', counted: 2, begun: 2 }],
  spending: { calls: 5, most: 5 },
});

test('sound evidence has no finding', () => {
  expect(Object.values(checkSides(soundEvidence())).flat()).toEqual([]);
});

test.each<[string, string, (sound: SideEvidence) => unknown]>([
  ['lostSteering', 'stored 0 times', ({ noteLogs }) => noteLogs.set('n0', [])],
  ['lostSteering', 'another run', ({ notes }) => delete notes[0].run],
  ['lostSteering', 'not heard', ({ notes }) => (notes[0].run.output = 'Heard n0.1 ')],
  ['wrongTicks', 'no more', (sound) => (sound.isScheduleAlive = false)],
  ['wrongTicks', '[completed,completed]', ({ tickLogs }) => tickLogs.set('schedule:beat:1:b', [END])],
  ['wrongTicks', '[]', ({ tickLogs }) => tickLogs.set('schedule:beat:2:a', [])],
  ['wrongWebhooks', '0 ids', ({ hooks }) => (hooks.length = 0)],
  ['wrongWebhooks', '2 ids', ({ hooks }) => hooks.push({ ...HOOK, messageId: 'other' })],
  ['wrongWebhooks', 'not told as', ({ hooks }) => hooks.push({ ...HOOK, status: 'failed' })],
  ['countedTwice', '3 were counted', ({ calls }) => calls[0].counted++],
  ['overspent', '6 calls', ({ spending }) => spending.calls++],
])('%s finds "%s"', (count, line, spoil) => {
  const sound = soundEvidence();
  spoil(sound);
  expect(checkSides(sound)[count]).toContainEqual(expect.stringContaining(line));
});

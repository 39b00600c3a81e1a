// Usage: node bench/console.ts, after `make build`. Opens a session of 5,000 events in Chromium, and scrolls it.
import { availableParallelism, cpus, loadavg } from 'node:os';
import type { Page } from 'playwright-core';
import { launchChromium } from '../test/support/chromium.ts';
import { call } from '../test/support/puppets.ts';
import { openRig } from './rig.ts';

const EVENTS = 5000;
const OPENINGS = 5;
const FRAMES = 300;
const PX_PER_FRAME = 60;
const ANSWER =
  '**The result** is `42`. It follows from:\n\n- six rows\n- seven columns\n\n| rows | columns |\n|---|---|\n| 6 | 7 |';

await using rig = await openRig();
const { api, puppets, server } = rig;
const mind = puppets.llm(({ results }) => (results.length > 0 ? ANSWER : call('calculator', { expression: '6 * 7' })), {
  tools: ['calculator'],
});
const session = await api.session(mind);
let seq = 0;
while (seq < EVENTS) seq = (await api.run(session, `What is 6 * 7? (${seq})`)).events.at(-1).seq;
await api.run(session, 'The last question');

await using browser = await launchChromium();
console.log(
  `Chromium ${browser.version()}, ${availableParallelism()} × ${cpus()[0].model}, load ${loadavg()[0].toFixed(1)}`,
);
for (const view of ['Conversation', 'Timeline']) {
  const openings: number[] = [];
  let frames: number[] = [];
  for (let round = 0; round < OPENINGS; round++) {
    // A new profile each time, so the console's own files are loaded and compiled too.
    await using page = await browser.newPage({ viewport: { width: 1360, height: 860 } });
    openings.push(await open(page, view));
    if (round === 0) frames = await scroll(page, view);
  }
  const slow = frames.filter((ms) => ms > 25).length;
  console.log(
    `${view}, ${seq} events: opens in ${at(openings, 0.5)} ms (slowest ${at(openings, 1)}); ` +
      `a frame takes ${at(frames, 0.5)} ms (95%: ${at(frames, 0.95)}), and ${slow} of ${FRAMES} are late`,
  );
}

/** Milliseconds from the start of the navigation until the frame that shows the last turn. */
async function open(page: Page, view: string): Promise<number> {
  await page.addInitScript(`
    sessionStorage.setItem('keelson.credential', '${api.key}');
    globalThis.shown = new Promise((resolve) => requestAnimationFrame(function look() {
      const isShown = document.querySelector('[aria-label=${view}]')?.textContent.includes('The last question');
      requestAnimationFrame(isShown ? () => resolve(performance.now()) : look);
    }));`);
  await page.goto(`${server.url}/sessions/${session}?tab=${view.toLowerCase()}`, { waitUntil: 'commit' });
  return page.evaluate('shown');
}

/** The time of each frame while it scrolls up, through rows that have not been drawn before. */
function scroll(page: Page, view: string): Promise<number[]> {
  return page.evaluate(`(async () => {
    const list = document.querySelector('[aria-label=${view}]');
    const frames = [];
    for (let last = await new Promise(requestAnimationFrame); frames.length < ${FRAMES}; ) {
      list.scrollTop -= ${PX_PER_FRAME};
      const now = await new Promise(requestAnimationFrame);
      frames.push(now - last);
      last = now;
    }
    return frames;
  })()`);
}

function at(values: number[], share: number): number {
  return Math.round(values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1]);
}

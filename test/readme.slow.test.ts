import { expect, test } from '@jest/globals';
import { readdirSync, readFileSync } from 'node:fs';
import { blocksOf, Terminal } from './support/manual-page.ts';
import { freePort } from './support/services.ts';

const README = readFileSync('README.md', 'utf8');

test('the README links to every page of the manual', () => {
  const pages = readdirSync('docs').filter((name) => name.endsWith('.md'));
  expect(pages.filter((name) => !README.includes(`](docs/${name})`))).toEqual([]);
});

test("the README's commands serve, chat and define an agent, and its program runs", async () => {
  const PORT = String(await freePort());
  const blocks = blocksOf(README.replaceAll('8080', PORT));
  expect(blocks.map(({ language }) => language)).toEqual(['sh', 'sh', 'sh', 'ts']);
  const [start, chat, define, program] = blocks.map(({ code }) => code.trim());
  const terminal = new Terminal(process.cwd(), { PORT, PROGRAM: program });

  // The other tests are running what has been built.
  const server = terminal.start(`${start} --assume-old=build`);
  try {
    await server.waitFor((line) => line.includes('#sign-in='));
    expect(server.output()).toMatch(/API key +kl_/);
    const printed = (text: string) => ({ status: 0, output: expect.stringContaining(text) });
    expect(await terminal.run(chat)).toEqual(printed('{"result":42}'));
    expect(await terminal.run(define)).toEqual(printed('{"result":144}'));
    expect(await terminal.run('node --input-type=module-typescript --eval "$PROGRAM"')).toEqual(
      printed('{"result":84}'),
    );
  } finally {
    await server.end('SIGTERM');
  }
}, 120_000);

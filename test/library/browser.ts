// `make test-browser`: bundles all of core and engine with no shims, and runs an agent in Chromium.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { globSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { build } from 'esbuild';
import { launchChromium } from '../support/chromium.ts';

// For the browser, an import of one of Node's modules is an error.
const sources = globSync('libs/{core,engine}/**/*.ts', { exclude: ['**/*.test.ts'] });
const { outputFiles } = await build({
  stdin: {
    contents: [...sources, 'test/library/page.ts'].map((path) => `import './${path}';`).join('\n'),
    resolveDir: '.',
  },
  bundle: true,
  platform: 'browser',
  format: 'esm',
  target: 'es2024',
  conditions: ['keelson-src'],
  minify: true,
  write: false,
});
const [{ text: bundle }] = outputFiles;

// A page on the loopback address is a secure context, which crypto.randomUUID needs.
const server = createServer(({ url }, response) => {
  response.setHeader('content-type', url === '/page.js' ? 'text/javascript' : 'text/html');
  response.end(url === '/page.js' ? bundle : '<script type="module" src="/page.js"></script>');
});
await once(server.listen(0, '127.0.0.1').unref(), 'listening');

const browser = await launchChromium();
try {
  const page = await browser.newPage();
  const failure = new Promise<never>((_resolve, reject) => page.once('pageerror', reject));
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
  const [report] = await Promise.race([failure, Promise.all([page.waitForEvent('console'), page.goto(url)])]);
  const { answer, types } = JSON.parse(report.text());
  assert.equal(answer, 'You chose "blue".');
  assert.equal(
    types.join(' '),
    'run.started message agent.started message tool.started pause run.waiting resume tool.result delta message agent.finished run.finished',
  );
  console.log(
    `An agent ran in Chromium ${browser.version()}: ${sources.length} files in ${Math.round(bundle.length / 1000)} kB.`,
  );
} finally {
  await browser.close();
}

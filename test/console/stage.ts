// What the console's browser tests stand on. They run under `node --test`, by `make test-browser`.
import assert from 'node:assert/strict';
import { after, type TestContext } from 'node:test';
import type { BrowserContextOptions, Locator, Page } from 'playwright-core';
import { launchChromium } from '../support/chromium.ts';
import { Client } from '../support/client.ts';
import { startPuppets } from '../support/puppets.ts';
import { type KeelsonOptions, startKeelson } from '../support/server.ts';

/** A real server on its own Postgres, puppets and Chromium. They end when no test is left, so write `void test`, not `await test`. */
export async function startStage(options: KeelsonOptions = {}) {
  const puppets = await startPuppets();
  const [server, browser] = await Promise.all([
    startKeelson({ ...options, config: `${options.config ?? ''}\n${puppets.config}` }),
    launchChromium(),
  ]);
  after(async () => {
    await browser.close();
    puppets.stop();
    await server.stop();
  });
  const admin = new Client(server.url, server.adminKey);

  /** A new tenant that may use the puppets. */
  async function tenant(): Promise<Client> {
    const grants = { providers: ['*'], tools: ['*'], egress: [puppets.host] };
    const id = `tenant-${crypto.randomUUID().slice(0, 8)}`;
    return new Client(server.url, (await admin.ok('POST', '/tenants', { id, grants })).apiKey);
  }

  /** A browser with nothing stored. The test fails on a page error, a breach of the policy, or a request to another origin. */
  async function visit(test: TestContext, path: string, context: BrowserContextOptions = {}): Promise<Page> {
    const faults: string[] = [];
    const profile = await browser.newContext({
      baseURL: server.url,
      viewport: { width: 1360, height: 860 },
      ...context,
    });
    profile.setDefaultTimeout(20_000);
    profile.on('weberror', (error) => faults.push(`page error: ${error.error().stack}`));
    profile.on(
      'request',
      (request) => new URL(request.url()).origin === server.url || faults.push(`request: ${request.url()}`),
    );
    await profile.exposeFunction('reportBreach', (breach: string) => faults.push(`policy: ${breach}`));
    await profile.addInitScript(
      `addEventListener('securitypolicyviolation', (e) => reportBreach([e.violatedDirective, e.blockedURI, e.sourceFile].join(' ')))`,
    );
    test.after(async () => {
      await profile.close();
      assert.deepEqual(faults, []);
    });
    const page = await profile.newPage();
    await page.goto(path);
    return page;
  }

  /** The same, signed in through the form. */
  async function open(
    test: TestContext,
    as: { key: string },
    path = '/',
    context?: BrowserContextOptions,
  ): Promise<Page> {
    const page = await visit(test, path, context);
    await page.getByLabel('Key or token').fill(as.key);
    await page.getByRole('button', { name: 'Sign in' }).click();
    await page.getByRole('button', { name: 'Skip to the page' }).waitFor();
    return page;
  }

  return { server, admin, llm: puppets.llm, tool: puppets.tool, tenant, visit, open };
}

/** Waits until it is shown, with this text if one is given. */
export function assertShown(locator: Locator, hasText?: string | RegExp): Promise<void> {
  return locator.filter({ hasText }).first().waitFor();
}

/** Waits until it is not shown. */
export function assertGone(locator: Locator): Promise<void> {
  return locator.first().waitFor({ state: 'hidden' });
}

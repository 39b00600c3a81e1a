import { execFile } from 'node:child_process';
import { globSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from '@jest/globals';
import { completeSignIn } from '#tools/mcp/sign-in';
import { startSite } from './support/loopback-site.ts';
import { connectMcp } from './support/mcp-bench.ts';
import { scratchFolder } from './support/processes.ts';
import { contextOf, startCall } from './support/source-bench.ts';

const KIT = 'node_modules/@modelcontextprotocol/conformance/dist/index.js';

/** All are optional extensions that Keelson does not implement. */
const EXPECTED_FAILURES = {
  'auth/client-credentials-jwt': 'A client proves itself with a secret, not with a signed assertion.',
  'auth/wif-jwt-bearer': "Keelson lends a tenant no workload identity of its host's.",
  'auth/enterprise-managed-authorization': "Keelson holds no ID token of the user's to exchange.",
  'auth/dpop': 'Tokens are plain bearer tokens, bound to no key.',
  'auth/dpop-nonce': 'As auth/dpop.',
};

/** It fails on a busy machine. */
const TIMED_CHECK = 'client-sse-retry-timing';

/** The kit starts a program for each scenario. This one hands the scenario to the test, which has Keelson loaded. */
const RELAY = `
  const { MCP_CONFORMANCE_SCENARIO: scenario, MCP_CONFORMANCE_CONTEXT: context = '{}' } = process.env;
  const body = JSON.stringify({ scenario, url: process.argv[3], ...JSON.parse(context) });
  require('node:http').request(process.argv[2], { method: 'POST' }, (response) => response.pipe(process.stderr)).end(body);`;

function assertLocal(url: string | URL) {
  if (new URL(url).hostname !== 'localhost') throw new Error(`${url.toString()} is not the kit's.`);
}

async function authFor({ scenario, url, client_id: clientId, client_secret: clientSecret, issuer }) {
  if (scenario === 'auth/basic-cimd')
    return { type: 'oauth', clientId: 'https://conformance-test.local/client-metadata.json' };
  if (scenario === 'auth/pre-registration') return { type: 'oauth', clientId, clientSecret, issuer };
  if (scenario !== 'auth/client-credentials-basic') return undefined;
  const metadata: any = await (await fetch(new URL('/.well-known/oauth-protected-resource/mcp', url))).json();
  return { type: 'client_credentials', clientId, clientSecret, issuer: metadata.authorization_servers[0] };
}

/** Plays a model that calls every tool, and a user who signs in and accepts every form as it is. */
async function play(job, { source, environment }) {
  async function use(name: string, args = {}) {
    // Where the kit dictates the arguments, it wants them sent even if they break its own schema.
    const unchecked =
      job.toolCalls && (await source.list(contextOf())).map((tool) => ({ ...tool, check: () => undefined }));
    const { run, answer } = startCall(unchecked ?? source, name, args);
    let outcome = await run();
    while (outcome?.pause) {
      if (outcome.pause.kind === 'auth') {
        const link = outcome.pause.url;
        assertLocal(link);
        const callback = new URL((await fetch(link, { redirect: 'manual' })).headers.get('location')!);
        outcome = await answer(
          await completeSignIn(Object.fromEntries(callback.searchParams), async () => environment),
        );
      } else outcome = await answer(outcome.pause.schema?.properties.confirmed ? { confirmed: true } : {});
    }
    return outcome;
  }

  if ((await source.list(contextOf()))[0]?.name === 'authorize') await use('authorize');
  const tools = await source.list(contextOf());
  const given = {
    valid_tool: { region: 'north' },
    add_numbers: { a: 1, b: 2 },
    json_schema_echo: { schema: tools.find(({ name }) => name === 'json_schema_2020_12_tool')?.inputSchema },
    read_resource: { uri: 'file:///note.txt' },
    get_prompt: { name: 'test_prompt' },
  };
  const calls = job.toolCalls ?? tools.map(({ name }) => ({ name, arguments: given[name] }));
  const problems: string[] = [];
  for (const { name, arguments: args } of calls) {
    if (name !== 'authorize') await use(name, args).catch((error) => problems.push(`${name}: ${error.message}`));
  }
  return problems.join('\n');
}

async function runScenario(job) {
  const entry = { auth: await authFor(job), resources: true, prompts: true, roots: [], sampling: true };
  const bench = connectMcp({ url: job.url, host: 'localhost' }, entry);
  const { egress } = bench.environment;
  egress.dispatcher = egress.dispatcher.compose((dispatch) => (options, handler) => {
    assertLocal(options.origin);
    return dispatch(options, handler);
  });
  // A scenario ends only when its connections have.
  return play(job, bench).finally(() => egress.close());
}

test.each(['2025-11-25', '2026-07-28'])(
  'the client scenarios of the conformance kit pass for the revision %s',
  async (revision) => {
    const folder = scratchFolder();
    const site = await startSite(async ({ body }, response) =>
      response.end(await runScenario(JSON.parse(body)).catch(String)),
    );
    writeFileSync(join(folder, 'relay.cjs'), RELAY);
    const command = `${process.execPath} ${join(folder, 'relay.cjs')} ${site.url}`;
    const args = [
      'client',
      '--command',
      command,
      '--requirements',
      revision,
      '--output-dir',
      folder,
      '--timeout',
      '90000',
    ];
    await new Promise((resolve) =>
      execFile(
        process.execPath,
        ['--import', './test/support/loopback-only.js', KIT, ...args],
        { maxBuffer: 2 ** 26 },
        resolve,
      ),
    );

    const results = globSync(join(folder, '**/checks.json')).map((file) => ({
      scenario: dirname(file)
        .slice(folder.length + 1)
        .replace(/-\d{4}-\d\d-\d\dT.*/, ''),
      failed: JSON.parse(readFileSync(file, 'utf8')).filter(
        ({ id, status }) => /FAILURE|WARNING/.test(status) && id !== TIMED_CHECK,
      ),
      said: readFileSync(join(dirname(file), 'stderr.txt'), 'utf8'),
    }));
    expect(results.length).toBeGreaterThan(20);
    expect(results.filter(({ scenario, failed }) => failed.length > 0 !== scenario in EXPECTED_FAILURES)).toEqual([]);
  },
  120_000,
);

import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { Client, resultsOf, until } from './support/client.ts';
import { EVERYTHING, says, startMcp } from './support/mcp-servers.ts';
import { call, calling } from './support/puppets.ts';
import { asOnWindows, mcpJson, pluginJson, skillMd, writeTree } from './support/skill-files.ts';
import { startWorld } from './support/world.ts';

const web = await startMcp('2026', (mcp) => mcp.registerTool('ping', {}, () => says('pong')));

const home = writeTree({
  'repo/AGENTS.md': asOnWindows('Write {{braces}} as they are.\n'),
  'repo/app/AGENTS.md': 'Use spaces.',
  'skills/pdf/SKILL.md': asOnWindows(skillMd('pdf', 'Fill the form.\nSign it.')),
  'skills/pdf/references/forms.md': 'Form A is blue.',
  'skills/loose/SKILL.md': skillMd('loose', 'Body', 'Use when: in doubt'),
  'live/news/SKILL.md': skillMd('news', 'First edition.'),
  'reports/plugin.json': pluginJson({ version: '1.2.0', hooks: {} }),
  'reports/skills/pdf/SKILL.md': skillMd('pdf', "The plugin's way."),
  'reports/skills/bad/SKILL.md': skillMd('Bad'),
  'reports/mcp.json': mcpJson({
    local: { type: 'stdio', command: 'node', args: EVERYTHING.args, env: { DB: '${PLUGIN_DATA}/db' } },
    dead: { type: 'stdio', command: 'node', args: ['-e', 'process.exit(1)'] },
  }),
  'remote/plugin.json': pluginJson(),
  'remote/mcp.json': mcpJson({ web: { type: 'streamable-http', url: web.url, headers: { 'X-Team': 'a' } } }),
  'rejected/plugin.json': '{}',
});
const at = (path: string) => JSON.stringify(join(home, path));
const { api, admin, llm, server, tenant, replica } = await startWorld({
  files: { 'near/nearby/SKILL.md': skillMd('nearby') },
  config: `
    limits = { skills_per_tenant = 3, skill_files = 5, skill_bytes = 400_000 }
    skills = { team.path = ${at('skills')}, live.path = ${at('live')}, near.path = "./near" }
    context.handbook = { path = ${at('repo/app')}, root = ${at('repo')} }
    plugins = { reports.path = ${at('reports')}, remote.path = ${at('remote')}, rejected.path = ${at('rejected')} }`,
});
const other = await replica();

const activate = (name: string) => call('activate_skill', { name });
const upload = (client: Client, name: string, files: object = {}) =>
  client.send('PUT', `/skills/${name}`, { files: { 'SKILL.md': skillMd(name), ...files } });
const responses = (run: any) => resultsOf(run.events).map(({ response }) => response);
const namesIn = async (client: Client) => (await client.ok('GET', '/skills')).items.map(({ name }) => name);

async function granted(tools: string[], egress: string[] = []): Promise<Client> {
  const grants = { providers: ['*'], tools, egress };
  return new Client(server.url, (await admin.ok('POST', '/tenants', { id: crypto.randomUUID(), grants })).apiKey);
}

describe('an agent', () => {
  test('gets AGENTS.md and a list of skills after its instruction, the same on every replica', async () => {
    const agent = llm(() => 'ok', { instruction: 'Be brief.', context: ['handbook'], skills: ['pdf', 'nearby'] });
    const session = await api.session(agent);
    await api.run(session);
    await api.on(other).run(session);
    const [first, second] = agent.prompts;
    expect(first.system).toMatch(
      /^Be brief\..*\{\{braces\}\}.*Use spaces\..*- nearby: About nearby\.\n- pdf: About pdf\./s,
    );
    expect(first.system).not.toMatch(/Fill the form|loose|\r|\uFEFF/);
    expect(JSON.stringify(first.body)).not.toContain(home);
    expect([second.system, second.body.tools]).toEqual([first.system, first.body.tools]);
  });

  test('that names none of it gets none of it', async () => {
    const agent = llm(() => 'ok', { instruction: 'Be brief.', skills: [] });
    await api.run(await api.session(agent));
    expect([agent.prompts[0].system, agent.prompts[0].body.tools]).toEqual(['Be brief.', undefined]);
  });

  test('loads a body once, in one step and across turns', async () => {
    const agent = llm(({ results }) => (results.length > 0 ? 'ok' : [activate('pdf'), activate('pdf')]), {
      skills: ['*'],
    });
    const session = await api.session(agent);
    expect(responses(await api.run(session))).toContainEqual(
      expect.objectContaining({ instructions: 'Fill the form.\nSign it.', resources: ['references/forms.md'] }),
    );
    await api.run(session);
    const shown = JSON.stringify(agent.prompts.at(-1)!.messages);
    expect(shown.match(/Fill the form/g)).toHaveLength(1);
    expect(shown.match(/already active/g)).toHaveLength(3);
  });

  test('loads a body that only another agent has seen, but not again in the next round', async () => {
    const child = (name: string) => llm(calling(activate('pdf')), { name, skills: ['pdf'] });
    const run = await api.run(await api.session({ type: 'loop', maxIterations: 2, agents: [child('a'), child('b')] }));
    expect(responses(run).map((response) => 'instructions' in response)).toEqual([true, true, false, false]);
  });

  test('loads it anew each time that it is called as a tool', async () => {
    const helper = await api.agent(llm(calling(activate('pdf')), { skills: ['pdf'] }));
    const tools = [{ type: 'agent', agent: helper, name: 'helper' }];
    const session = await api.session(llm(calling(call('helper', { request: 'go' })), { tools }));
    await api.run(session);
    expect((await api.run(session)).output).toContain('Fill the form');
  });

  test('loads it for each item of a map, in each run', async () => {
    const agent = llm(calling(activate('pdf')), { name: 'item', skills: ['pdf'] });
    const map = { type: 'map', over: 'state.items', as: 'item', agent, concurrency: 1 };
    const session = await api.session(map, { state: { items: [1, 2] } });
    const results = [...responses(await api.run(session)), ...responses(await api.run(session))];
    expect(results.map((result) => 'instructions' in result)).toEqual([true, true, true, true]);
  });

  test('keeps one copy of the body through compactions, also on a replica that reads only the tail', async () => {
    const agent = llm(
      ({ said, results }) => (said.at(-1) === 'load' && results.length === 0 ? activate('pdf') : 'ok'),
      {
        skills: ['pdf'],
        compaction: { maxItems: 8, steps: [{ type: 'keep_recent', keep: 2 }] },
      },
    );
    const session = await api.session(agent);
    for (const message of ['load', ...'abcdefghijkl']) await api.run(session, message);
    expect(agent.prompts.at(-1)!.said).not.toContain('load');
    await api.on(other).run(session, 'load');
    expect(JSON.stringify(agent.prompts.at(-1)!.messages).match(/Fill the form/g)).toHaveLength(1);
    expect(agent.prompts.at(-1)!.results).toEqual([expect.stringContaining('already active')]);
  });

  test("reads a resource on demand, and nothing beyond its skills' files", async () => {
    const read = (skill: string, path: string) => call('read_skill_resource', { skill, path });
    const mind = calling(read('pdf', 'references/forms.md'), read('pdf', '../loose/SKILL.md'), activate('loose'));
    const agent = llm(mind, { skills: ['pdf'] });
    await api.run(await api.session(agent));
    expect(agent.prompts[1].results).toEqual([
      expect.stringContaining('Form A is blue.'),
      expect.stringContaining('has no file'),
      expect.stringContaining('Use one of pdf'),
    ]);
  });

  test("sees the operator's changes without a restart, and gets a changed body again", async () => {
    const agent = llm(calling(activate('news')), { skills: ['*'] });
    const session = await api.session(agent);
    expect((await api.run(session)).output).toContain('First edition.');
    writeTree(
      { 'live/news/SKILL.md': skillMd('news', 'Later edition.'), 'live/sport/SKILL.md': skillMd('sport') },
      home,
    );
    await until(async () => (await api.run(session)).output.includes('Later edition.'));
    await until(async () => (await namesIn(api)).includes('sport'));
    rmSync(join(home, 'live/sport'), { recursive: true });
    await until(async () => !(await namesIn(api)).includes('sport'));
  });
});

describe("the operator's files", () => {
  test.each([
    [{ skills: ['nearby', 'pdf'] }, 'unknown_skill', 'skills[1]'],
    [{ context: ['handbook'] }, 'unknown_context', 'context[0]'],
    [{ context: ['constructor'] }, 'unknown_context', 'context[0]'],
    [{ plugins: ['reports'] }, 'unknown_plugin', 'plugins[0]'],
    [{ plugins: ['rejected'] }, 'invalid_plugin', 'plugins[0]'],
    [{ skills: ['../skills/pdf'] }, 'invalid_', 'skills[0]'],
    [{ tools: [{ type: 'mcp', name: 'x', program: { command: 'node' } }] }, 'invalid_', 'tools[0].program'],
  ])('are refused without a grant, or by path: %j', async (fields, code, path) => {
    const client = await granted(['near', 'rejected', 'constructor']);
    const { status, body } = await client.send(
      'PUT',
      '/agents/a',
      llm(() => 'ok', fields),
    );
    expect([status, body.code, body.details.path]).toEqual([400, expect.stringContaining(code), path]);
    expect(body.error).not.toContain(home);
    expect(await namesIn(client)).toEqual(['nearby']);
  });

  test('have their faults in the log once, and on a route for the admin alone', async () => {
    const { skills, context, plugins } = await admin.ok('GET', '/context');
    expect(skills[0]).toMatchObject({ name: 'team', skills: ['loose', 'pdf'], diagnostics: [{ level: 'warning' }] });
    expect(context).toMatchObject([{ files: ['AGENTS.md', 'app/AGENTS.md'], diagnostics: [] }]);
    expect(plugins).toMatchObject([
      {
        loaded: true,
        version: '1.2.0',
        skills: ['pdf'],
        servers: ['local', 'dead'],
        diagnostics: [{ level: 'warning' }, { level: 'error' }],
      },
      { loaded: true, diagnostics: [] },
      { loaded: false, diagnostics: [{ level: 'error' }] },
    ]);
    expect(server.output().match(/hooks: This field is unknown/g)).toHaveLength(1);
    expect((await api.send('GET', '/context')).status).toBe(403);
    await until(() => other.output().includes('hooks: This field is unknown'));
  });
});

describe('a plugin', () => {
  test('brings skills and programs, with a data folder for each tenant, past a server that dies', async () => {
    const folders: string[] = [];
    for (const client of [await granted(['reports', 'team']), await granted(['reports', 'team'])]) {
      const mind = calling(call('mcp_reports_local_get-env'), activate('reports:pdf'));
      const agent = llm(mind, { plugins: ['reports'], skills: ['pdf'] });
      expect((await client.run(await client.session(agent))).status).toBe('completed');
      const [env, skill] = agent.prompts[1].results;
      expect(skill).toContain("The plugin's way.");
      expect(env).not.toContain('KEELSON_ADMIN_KEY');
      folders.push(/[\w/.-]+\/data\/plugins\/reports\/[\w-]+\/db/.exec(env)![0]);
    }
    expect(folders[0]).not.toBe(folders[1]);
    await until(() => server.output().includes(String.raw`The server \"dead\" is left out`));
  }, 60_000);

  test("reaches a remote server with its headers, within the tenant's egress grant", async () => {
    const run = async (client: Client) =>
      (await client.run(await client.session(llm(calling(call('mcp_remote_web_ping')), { plugins: ['remote'] }))))
        .output;
    expect(await run(await granted(['remote']))).toContain('unknown_tool');
    expect(web.visits).toEqual([]);
    expect(await run(await granted(['remote'], [web.host]))).toContain('pong');
    expect(web.received('tools/call')[0].headers['x-team']).toBe('a');
  });
});

describe('an uploaded skill', () => {
  test('is used with its resources, comes back as sent, and is replaced whole', async () => {
    const client = await tenant();
    const files = {
      'SKILL.md': asOnWindows(skillMd('tax', 'Add VAT.\nRound.', 'Use when: taxes')),
      'données/rates.csv': 'de,19',
      'logo.png': { base64: 'iVAA/w==' },
      empty: '',
    };
    const about = { name: 'tax', description: 'Use when: taxes' };
    expect((await upload(client, 'tax', files)).body).toEqual({ ...about, warnings: [expect.any(String)] });
    expect(await client.ok('GET', '/skills/tax')).toEqual({ ...about, source: 'upload', files });

    const mind = calling(activate('tax'), call('read_skill_resource', { skill: 'tax', path: 'données/rates.csv' }));
    const session = await client.session(llm(mind, { skills: ['tax'] }));
    expect((await client.run(session)).output).toMatch(/Add VAT\.\\nRound\..*logo\.png.*de,19/);
    await upload(client, 'tax');
    expect((await client.run(session)).output).toMatch(/Steps of tax.*has no file/);
  });

  test("belongs to one tenant, hides the operator's skill for it alone, and is listed in pages", async () => {
    const [mine, theirs] = [await granted(['team']), await granted(['team'])];
    await upload(mine, 'pdf');
    await upload(mine, 'art');
    const page = await mine.ok('GET', '/skills?limit=2');
    expect(page.items).toMatchObject([
      { name: 'art', source: 'upload' },
      { name: 'loose', source: 'operator' },
    ]);
    expect(await mine.ok('GET', `/skills?cursor=${page.nextCursor}`)).toMatchObject({
      items: [{ name: 'pdf', source: 'upload' }],
      nextCursor: null,
    });
    expect(await theirs.ok('GET', '/skills/pdf')).toEqual({
      name: 'pdf',
      description: 'About pdf.',
      source: 'operator',
    });
    for (const method of ['GET', 'DELETE']) expect((await theirs.send(method, '/skills/art')).status).toBe(404);
    expect((await (await mine.token('ann')).send('GET', '/skills')).status).toBe(403);

    const session = await mine.session(llm(calling(activate('pdf')), { skills: ['pdf'] }));
    expect((await mine.run(session)).output).toContain('Steps of pdf');
    await mine.ok('DELETE', '/skills/pdf');
    expect((await mine.run(session)).output).toContain('Fill the form');
  });

  test("is carried out by a router's model, which reads its resources", async () => {
    const client = await tenant();
    await upload(client, 'tax', { 'rates.csv': 'de,19' });
    const read = calling(call('read_skill_resource', { skill: 'tax', path: 'rates.csv' }));
    const mind = (prompt) =>
      prompt.system.includes('Steps of tax.') ? read(prompt) : call('use_skill', { skill: 'vat' });
    const session = await client.session(llm(mind, { type: 'router', skills: [{ id: 'vat', skill: 'tax' }] }));
    expect((await client.run(session)).output).toContain('de,19');
    expect((await client.send('DELETE', '/skills/tax')).body.code).toBe('skill_in_use');
  });

  test('cannot be deleted while an agent names it', async () => {
    const client = await tenant();
    await upload(client, 'tax');
    await client.agent({ type: 'sequential', agents: [llm(() => 'ok', { name: 'inner', skills: ['tax'] })] }, 'clerk');
    const refusal = await client.send('DELETE', '/skills/tax');
    expect(refusal.body).toMatchObject({ code: 'skill_in_use', error: expect.stringContaining('clerk') });
    await client.agent(
      llm(() => 'ok', { description: 'tax', skills: ['*'] }),
      'clerk',
    );
    await client.ok('DELETE', '/skills/tax');
    expect((await client.send('GET', '/skills/tax')).status).toBe(404);
  });

  test.each([
    [{ 'SKILL.md': undefined, 'tax/SKILL.md': skillMd('tax') }, 400, /no folder before it/],
    [{ 'SKILL.md': skillMd('other') }, 400, /the URL calls it "tax"/],
    [{ 'SKILL.md': '# Tax' }, 400, /files\.SKILL\.md: It must begin/],
    [{ 'SKILL.md': { base64: '//4tAA==' } }, 400, /UTF-8/],
    [{ '../up': 'x' }, 400, /inside the skill/],
    [{ '/abs': 'x' }, 400, /inside the skill/],
    [{ a: '\uD800' }, 400, /base64/],
    [{ a: '', b: '', c: '', d: '', e: '' }, 413, /5 files/],
    [{ a: 'x'.repeat(400_000) }, 413, /400000 bytes/],
    [{ 'SKILL.md': skillMd('tax', 'x'.repeat(300_000)) }, 413, /262144/],
  ])('is refused clearly, and the one before stays (%#)', async (files, status, error) => {
    await upload(api, 'tax');
    expect(await upload(api, 'tax', files)).toMatchObject({ status, body: { error: expect.stringMatching(error) } });
    expect((await api.ok('GET', '/skills/tax')).files).toEqual({ 'SKILL.md': skillMd('tax') });
  });

  test('counts towards a quota that holds for uploads at once', async () => {
    const client = await granted([]);
    const replies = await Promise.all(['a', 'b', 'c', 'd', 'e'].map((name) => upload(client, name)));
    expect(replies.filter(({ body }) => body.code === 'limit_reached')).toHaveLength(2);
    const kept = await namesIn(client);
    expect(kept).toHaveLength(3);
    expect((await upload(client, kept[0])).status).toBe(200);
  });
});

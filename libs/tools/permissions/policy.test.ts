import { expect, test } from '@jest/globals';
import { AgentPolicy } from '#core';
import { CompiledPolicy, govern } from './policy.ts';

async function verdict(agent, actions, { operator = {}, ...tool } = {}) {
  const governed = govern(
    { name: 'renamed', actions: () => actions, ...tool },
    'own',
    new CompiledPolicy('operator', operator),
    new CompiledPolicy('agent', AgentPolicy.parse(agent)),
    'tenant',
  );
  return (await governed.authorize?.({}, {})) ?? { decision: 'allow' };
}
const decision = async (...args) => (await verdict(...args)).decision;
const path = (name, access = 'read') => ({ kind: 'path', access, path: name });
const command = (executable, env = [], cwd = '.') => ({ kind: 'command', executable, env, cwd });
const url = (text) => ({ kind: 'url', method: 'GET', url: text });

test('deny beats ask, ask beats allow, and then comes the fallback', async () => {
  const policy = {
    allow: [{ path: 'a/**' }],
    ask: [{ path: 'a/b/**' }],
    deny: [{ path: 'a/b/c', reason: 'Private.' }],
  };
  expect(await decision(policy, [path('a/x')])).toBe('allow');
  expect(await verdict(policy, [path('a/x'), path('a/b/x')])).toMatchObject({ decision: 'ask', by: 'staff' });
  expect(await verdict(policy, [path('a/b/x'), path('a/b/c')])).toEqual({
    decision: 'deny',
    reason: 'The agent\'s policy does not allow read access to "a/b/c". Private.',
  });
  expect(await decision(policy, [path('z')])).toBe('allow');
  expect(await decision({ ...policy, fallback: 'deny' }, [path('z')])).toBe('deny');
});

test("an agent's policy cannot loosen the operator's, nor hand its question to the user", async () => {
  const lenient = { allow: [{}], approval: { by: 'user' } };
  expect(await decision(lenient, [], { operator: { deny: [{ tool: 'own' }] } })).toBe('deny');
  expect(await verdict({ ...lenient, ask: [{}] }, [], { operator: { fallback: 'ask' } })).toMatchObject({
    by: 'staff',
  });
  expect(await verdict({ ...lenient, ask: [{}] }, [])).toMatchObject({ by: 'user' });
  expect(await decision({ deny: [{ tool: 'ren*' }] }, [], { operator: { allow: [{}] } })).toBe('deny');
});

test("renaming a tool does not earn it the operator's permission for another", async () => {
  expect(await decision({}, [], { operator: { allow: [{ tool: 'renamed' }], fallback: 'deny' } })).toBe('deny');
  expect(await decision({}, [], { operator: { allow: [{ tool: 'own' }], fallback: 'deny' } })).toBe('allow');
});

test('a destructive tool asks unless its agent says otherwise', async () => {
  const deletion = [path('tmp/a', 'delete')];
  expect(await decision({}, deletion, { destructive: true })).toBe('ask');
  expect(await decision({}, deletion, { destructive: true, operator: { allow: [{}] } })).toBe('ask');
  expect(await decision({ allow: [{ path: 'tmp/**' }] }, deletion, { destructive: true })).toBe('allow');
  expect(await decision({}, deletion, { destructive: true, needsApproval: false })).toBe('allow');
});

test.each([
  [{ path: '*.txt' }, path('a.txt'), true, true],
  [{ path: '*.txt' }, path('d/a.txt'), false, false],
  [{ path: '**/.env' }, path('.env'), true, true],
  [{ path: '**/.env' }, path('a\nb/.env'), true, true],
  [{ path: './keys/' }, path('keys/a/b'), true, true],
  [{ path: '/workspace/keys/**' }, path('keys'), true, true],
  [{ path: 'keys/**' }, path('keys2/a'), false, false],
  [{ path: 'keys/**' }, path('KEYS/a'), true, false],
  [{ path: 'a.(b)' }, path('ax(b)'), false, false],
  [{ path: '**', access: ['write'] }, path('a'), false, false],
  [{ path: '**' }, command('ls'), false, false],
  [{ executable: 'ls' }, command('./ls'), true, false],
  [{ executable: ['ls', 'cat'] }, command('cat'), true, true],
  [{ executable: 'ls' }, command('ls', ['LD_PRELOAD']), true, false],
  [{ env: 'LC_*' }, command('ls', ['LC_ALL']), true, true],
  [{ env: 'LC_*' }, command('ls', ['LC_ALL', 'PATH']), true, false],
  [{ env: 'LC_*' }, command('ls'), false, true],
  [{ cwd: 'src/**' }, command('ls', [], 'docs'), false, false],
  [{ host: '*.Example.com' }, url('https://a.example.com.:8443/'), true, true],
  [{ host: '*.example.com' }, url('https://other.test/.example.com'), false, false],
  [{ url: 'https://a.test/admin/*' }, url('https://a.test/%61dmin/x'), true, false],
  [{ url: 'https://*.a.test/*' }, url('https://other.test/x.a.test/'), true, false],
  [{ url: 'https://*.a.test/*' }, url('https://x.a.test/y/z'), true, true],
  [{ method: 'post' }, url('https://a.test/'), false, false],
  [{ server: 'git*', tool: 'push' }, { kind: 'mcp', server: 'github', tool: 'push' }, true, true],
  [{ custom: 'pay', value: 'eu-*' }, { kind: 'custom', name: 'pay', value: 'us-1' }, false, false],
])('%j on %j: denies %s, allows %s', async (rule, action, denies, allows) => {
  expect(await decision({ deny: [rule] }, [action])).toBe(denies ? 'deny' : 'allow');
  expect(await decision({ allow: [rule], fallback: 'deny' }, [action])).toBe(allows ? 'allow' : 'deny');
});

test('an approval covers what the call stated, and nothing that comes up later', async () => {
  const tool = { name: 't', actions: () => [path('stated')], execute: ({ name }, { permit }) => permit(path(name)) };
  const { execute } = govern(
    tool,
    't',
    new CompiledPolicy('operator'),
    new CompiledPolicy('agent', { fallback: 'ask' }),
    'tenant',
  );
  await expect(execute({ name: 'stated' }, {})).resolves.toBeUndefined();
  await expect(execute({ name: 'other' }, {})).rejects.toMatchObject({ code: 'denied' });
});

test('a rule that could never match is refused', () => {
  expect(AgentPolicy.safeParse({ deny: [{ path: 'a', host: 'b' }] }).error.message).toContain('one kind of action');
});

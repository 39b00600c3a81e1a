import { readFileSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { expect, test } from '@jest/globals';
import { scratchFolder } from '../../../test/support/processes.ts';
import { loadConfig } from './config.ts';

function fileWith(text) {
  const file = join(scratchFolder(), 'config.toml');
  writeFileSync(file, text);
  return file;
}

const load = (text, env = {}, flags = {}) => loadConfig({ file: fileWith(text), env, flags });

function faultOf(...args) {
  try {
    load(...args);
  } catch (error) {
    expect(error.code).toBe('invalid_config');
    return error.message;
  }
  throw new Error('It was accepted.');
}

test('with nothing set, the server is private and the database embedded', () => {
  const { config, notices } = load('', { PORT: '', DATABASE_URL: '' });
  expect(config).toMatchObject({
    server: { host: '127.0.0.1', port: 8080, cors_origins: [], trust_proxy: false },
    runtime: { lease_seconds: 10, shutdown_grace_seconds: 25 },
    limits: { request_bytes: 16_777_216 },
  });
  expect(config.database).toEqual({ pool_size: 10 });
  expect(notices).toEqual([]);
});

test('flags win over the file, and the file over the environment', () => {
  const [file, env] = ['[server]\nport = 2', { PORT: '3' }];
  expect(load(file, env, { port: 0 }).config.server.port).toBe(0);
  expect(load(file, env).config.server.port).toBe(2);
  expect(load('', env).config.server.port).toBe(3);
  expect(load('', { LOG_LEVEL: 'WARN' }).config.log_level).toBe('warn');
});

test('a hidden variable is named, and its value is not', () => {
  const env = { DATABASE_URL: 'postgres://u:hunter2@a/b', PORT: '1' };
  expect(load('server.port = 1\ndatabase.url = "postgres://c/d"', env).notices).toEqual([
    expect.stringMatching(/^DATABASE_URL is ignored, because \S+config.toml sets database.url.$/),
  ]);
});

test("a provider's key in the file hides its variable, unless it came from there", () => {
  const text = 'model = { provider = "openai", api_key = "a" }\nproviders.groq.api_key = "${GROQ_API_KEY}"';
  expect(load(text, { OPENAI_API_KEY: 'b', GROQ_API_KEY: 'c' }).notices).toEqual([
    expect.stringMatching(/^OPENAI_API_KEY is ignored.* model.api_key.$/),
  ]);
});

test('KEELSON_CONFIG names the file, which must exist', () => {
  expect(loadConfig({ env: { KEELSON_CONFIG: fileWith('server.port = 7') } }).config.server.port).toBe(7);
  expect(() => loadConfig({ env: { KEELSON_CONFIG: '/nowhere/k.toml' } })).toThrow('Cannot read /nowhere/k.toml');
});

test("variables expand in the file's strings, once, and nowhere else", () => {
  const text = '# ${NONE}\nserver.port = "${P}"\negress.allow = ["${A}:${P}", "$${A}", "$A"]';
  const { config } = load(text, { P: '9', A: '$&${P}', HOST: '${P}' });
  expect(config.server).toMatchObject({ port: 9, host: '${P}' });
  expect(config.egress.allow).toEqual(['$&${P}:9', '${A}', '$A']);
});

test('paths in the file are relative to it, and those in the environment to the working directory', () => {
  const file = fileWith('data_dir = "data"\nextensions = ["./a.ts", "~/b.ts"]\nworkspace.root = "w"');
  expect(loadConfig({ file, env: {} }).config).toMatchObject({
    data_dir: join(dirname(file), 'data'),
    extensions: [join(dirname(file), 'a.ts'), join(homedir(), 'b.ts')],
    workspace: { root: join(dirname(file), 'w') },
  });
  expect(load('', { KEELSON_DATA_DIR: 'here' }).config.data_dir).toBe(resolve('here'));
});

test('a file saved on Windows reads the same', () => {
  const text = '[runtime]\nlease_seconds = 0.5\n[server]\ncors_origins = ["https://App.example.com/"]\n';
  const { config } = load(`\ufeff${text.replaceAll('\n', '\r\n')}`);
  expect(config).toEqual(load(text).config);
  expect(config.server.cors_origins).toEqual(['https://app.example.com']);
});

test.each([
  ['[server]\nprot = 1', {}, 'server.prot: Unknown key. The nearest known one is server.port.'],
  ['port = 1', {}, 'nearest known one is server.port.'],
  ['[Server]\nport = 1', {}, 'nearest known one is server.'],
  ['[providers.mine]\nbaseUrl = "http://a"', {}, 'nearest known one is providers.mine.base_url.'],
  ['server = 1', { PORT: '1' }, 'server: Invalid input: expected object'],
  ['limits.request_bytes_in_flight = 20_000_000', {}, 'request_bytes_in_flight: Use at least twice request_bytes'],
  ['', { PORT: 'eighty' }, 'PORT: Invalid input: expected number'],
  ['', { KEELSON_ADMIN_KEY: 'short' }, 'KEELSON_ADMIN_KEY: Use 32 or more characters'],
  ['redis.url = "${CACHE}"', {}, 'redis.url: The variable CACHE is not set.'],
  ['redis.url = "${CACHE:-x}"', {}, 'Write a variable as ${NAME}'],
  ['server.cors_origins = ["https://a.example/app"]', {}, 'server.cors_origins[0]: Use "*" or an origin'],
  [Buffer.from('\ufeffdata_dir = "a"', 'utf16le'), {}, 'as UTF-8 text'],
])('the fault in %j %j is named', (text, env, message) => {
  expect(faultOf(text, env)).toContain(message);
});

test('a syntax error gives its line, and does not quote the key on it', () => {
  const message = faultOf('[auth]\nadmin_key = "hunter2');
  expect(message).toContain('line 2');
  expect(message).not.toContain('hunter2');
});

test('config.example.toml changes nothing as it is, and is valid with every line switched on', () => {
  const example = readFileSync('config.example.toml', 'utf8');
  expect(load(example).config).toEqual(load('').config);
  const env = { POSTGRES_PASSWORD: 'p', KEELSON_ADMIN_KEY: 'a'.repeat(32), KEELSON_SECRET_KEY: 's'.repeat(32) };
  const { config } = load(example.replaceAll(/^# (?=\w+ = |\[)/gm, ''), env);
  expect(config.providers.local.kind).toBe('openai-compatible');
});

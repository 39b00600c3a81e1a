import { expect, test } from '@jest/globals';
import { join } from 'node:path';
import { loadConfig } from '#platform/config/config';
import { dataDirOf } from '#platform/config/config-place';
import { readDefinitions } from '../apps/cli/apply/definitions.ts';
import { folderWith } from './support/command-line.ts';

function read(name: string, text: string) {
  const file = join(folderWith({ [name]: text }), name);
  if (name.endsWith('.toml')) return loadConfig({ file, env: {} }).config.server;
  return readDefinitions([file]).map(({ name: agent, definition }) => ({ agent, definition }));
}

test.each([
  ['a.yaml', 'type: llm\ninstruction: |\n  One.\n  Two.\n'],
  ['a.JSON', '{\n\t"type": "llm",\n\t"instruction": "One.\\nTwo."\n}\n'],
  ['config.toml', '[server]\nport = 1234\n'],
])('%s reads the same with a byte-order mark and any line ends', (name, text) => {
  for (const end of ['\r\n', '\r']) expect(read(name, `\uFEFF${text.replaceAll('\n', end)}`)).toEqual(read(name, text));
});

test.each([
  ['a.yaml', 'type: loop\nagents:\n  - name: b\n    type: llm\n    maxStep: 2', /:5:5: agents\[0\]\.maxStep: Unknown/],
  ['a.yaml', 'name: a\ntype: llm\n---\ntype: llm', /:4:1: name: .*needs a name/],
  ['a.yaml', '- {name: a, type: llm}\n- {name: a, type: llm}', /:2:4: "a" is also defined at .*:1:3/],
  ['a.yaml', 'name: a\ntype: llm\nname: b', /:3:1: .*twice.*---/],
  ['a.yaml', 'type: llm\ninstruction: {{draft}}', /:2:1: instruction: .*in quotes/],
  ['a.yaml', 'type: llm\ninstruction: Rule one: be brief', /:2:\d+: .*in quotes/],
  ['a.yaml', 'type: llm\ninstruction: !important Be brief', /:2:14: .*tag/],
  ['a.yaml', 'type: llm\nendUsers: yes', /:2:1: endUsers: .*true or false/],
  ['a.yaml', 'name:\u00A0a\ntype: llm', /:1:1: .*no-break/],
  ['a.yaml', '```yaml\ntype: llm\n```', /:1:1: Remove the lines of ```/],
  ['a.yaml', '&a {type: loop, agents: [*a]}', /nested more than/],
  ['a b.yaml', 'type: llm', /Give it a name/],
  ['a.json', '{\n  "type": "llm",\n  "maxSteps": "3"\n}', /:3:3: maxSteps: .*without quotes/],
  ['a.json', '{\n  // A note\n  "type": "llm"\n}', /:2:3: .*no comments/],
  ['a.json', '{"type": “llm”}', /curly quotes/],
  ['a.json', '', /holds no definition/],
  ['config.toml', '[server]\nhost =\u00A0"a"', /line 2.*no-break/],
  ['config.toml', '[model]\nmax_attempts = "3"', /model\.max_attempts: .*without quotes/],
])('a fault in %s has its place and its cause: %j', (name, text, message) => {
  expect(() => read(name, text)).toThrow(message);
});

test.each(['', 'data_dir = "here"', 'data_dir = "~/${PLACE}"'])(
  'commands look where a server with %j keeps its data',
  (text) => {
    const file = join(folderWith({ 'config.toml': text }), 'config.toml');
    for (const env of [{ PLACE: 'p' }, { PLACE: 'p', KEELSON_DATA_DIR: 'there' }])
      expect(dataDirOf(file, env)).toBe(loadConfig({ file, env }).config.data_dir);
  },
);

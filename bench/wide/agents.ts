import assert from 'node:assert/strict';
import { hash } from 'node:crypto';
import { call, calling } from '../../test/support/puppets.ts';
import { times } from '../figures.ts';
import type { Rig } from '../rig.ts';
import type { Case } from './case.ts';

const TOOLBOX_TURNS = 20;

async function oneRun({ api }: Rig, definition: object, output: unknown, message = 'go'): ReturnType<Case> {
  const session = await api.session(definition);
  return async () => assert.deepEqual((await api.run(session, message)).output, output);
}

export const branches: Case = (rig, size) => {
  const names = times(size, (i) => `branch${i}`);
  const agents = names.map((name) => rig.puppets.llm(() => name, { name }));
  return oneRun(rig, { type: 'parallel', agents }, Object.fromEntries(names.map((name) => [name, name])));
};

/** Each round's prompt holds all the rounds before it, so the bytes sent to the model grow a hundredfold. */
export const rounds: Case = (rig, size) => {
  const agent = rig.puppets.llm(
    ({ said }) => {
      agent.prompts.length = 0;
      return `round ${said.length}`;
    },
    { name: 'body' },
  );
  return oneRun(rig, { type: 'loop', maxIterations: size, agents: [agent] }, `round ${size}`);
};

export const calls: Case = (rig, size) => {
  const tools = [rig.puppets.tool('mirror', {}, (args) => args)];
  const agent = rig.puppets.llm(calling(...times(size, (i) => call('mirror', { i }))), { tools });
  return oneRun(rig, agent, `got ${times(size, (i) => `{"i":${i}}`).join(' ')}`);
};

export const megabytes: Case = (rig, size) => {
  const message = 'Ten bytes.'.repeat(size * 100_000);
  return oneRun(
    rig,
    rig.puppets.llm(({ said }) => hash('sha256', said[0])),
    hash('sha256', message),
    message,
  );
};

/** As many runs at once, each with one call on the worker. */
export const tasks: Case = async ({ api, puppets }, size) => {
  const job = puppets.tool('job', { execution: 'worker' });
  const appName = await api.agent(puppets.llm(calling(call('job')), { tools: [job] }));
  return async () => {
    const runs = await Promise.all(times(size, (i) => api.run(`${appName}-${i}`, 'go', { appName, userId: 'user' })));
    for (const { output } of runs) assert.equal(output, 'got {"done":"job"}');
    assert.equal(job.calls.length, size);
  };
};

/** Twenty runs of an agent with as many tools, which each call the last one. Saving the agent is timed too. */
export const toolbox: Case = async ({ api, puppets }, size) => {
  const tools = times(size, (i) => {
    const properties = { [`query${i}`]: { type: 'string' }, limit: { type: 'integer', maximum: i + 1 } };
    return puppets.tool(`tool${i}`, { inputSchema: { type: 'object', properties } });
  });
  const last = tools.at(-1)!.name;
  const agent = puppets.llm(calling(call(last, { limit: 1 })), { tools });
  return async () => {
    const appName = await api.agent(agent);
    for (let turn = 0; turn < TOOLBOX_TURNS; turn++) {
      const { output } = await api.run(`${appName}-${turn}`, 'go', { appName, userId: 'user' });
      assert.deepEqual([output, agent.prompts.pop()!.body.tools.length], [`got {"done":"${last}"}`, size]);
    }
  };
};

/** One run, with a call on the worker for each item. */
export const workerMap: Case = async ({ api, puppets }, size) => {
  const tool = puppets.tool('mirror', { execution: 'worker' }, (args) => args);
  const agent = { type: 'tool', tool, args: { item: '{{item}}' } };
  const items = times(size, (i) => `item ${i}`);
  const session = await api.session({ type: 'map', over: 'state.items', agent }, { state: { items } });
  return async () => {
    const { output } = await api.run(session);
    assert.deepEqual([output, tool.calls.length], [items.map((item) => ({ item })), size]);
  };
};

import {
  faultAt,
  type LlmDefinition,
  type Path,
  type RouterDefinition,
  type SkillCard,
  type SkillDefinition,
} from '#core';
import type { AgentNode, TeamNode } from '#engine/agent-node';
import { commonOf } from './common.ts';
import { passingTool, refusingTool } from './concluding-tools.ts';
import { assertWidth } from './kinds.ts';
import { compileLlm, type Role } from './llm.ts';
import { withModes } from './media-modes.ts';
import { below, type Position, type Resolved, type Tree } from './position.ts';

const TRANSFER = 'Hands the conversation to another agent, who answers the user in your place. Choose from:';
const ROUTING =
  'You route requests to skills, and do none of the work yourself. If one skill fits, call use_skill. If you cannot ' +
  'tell which is meant, ask the user one short question. If none fits, call reject_request.';
const CARRYING_OUT =
  'Carry out the skill above. When it is complete, give your final answer. If you need something from the user, call ' +
  'ask_user. If it cannot be done, call fail_task.';

/** Agents may hand off to each other in circles, so all who can be reached form one team under the first. */
export async function compileHandoffs(first: LlmDefinition, at: Position, tree: Tree): Promise<TeamNode> {
  // As a skill, a stored agent goes by the skill's id, while its team knows it by its own name.
  const entryName = at.path.length === 0 ? at.trail.at(-1)!.name : at.name;
  const team = new Map<string, Resolved>([[entryName, { definition: first, at, within: (work) => work() }]]);
  const handoffsOf = ({ definition }: Resolved): string[] => (definition.type === 'llm' && definition.handoffs) || [];
  for (const member of team.values()) {
    for (const [index, name] of handoffsOf(member).entries()) {
      const path = [...member.at.path, 'handoffs', index];
      const known = team.get(name);
      const { tenant, via } = member.at;
      const target = await tree.attempt(at, () =>
        member.within(async () =>
          known ? assertMeant(known, name, path, member.at, tree) : tree.resolve(name, path, { ...at, tenant, via }),
        ),
      );
      if (!target) continue;
      if (target.definition.type === 'llm') tree.count({ ...target.at, path });
      team.set(name, { ...target, within: (work) => member.within(() => target.within(work)) });
    }
    assertWidth(team.size, [...at.path, 'handoffs'], tree);
  }

  const handsTo = new Map([...team].map(([name, member]) => [name, new Set(handoffsOf(member))]));
  const roleOf = (name: string): Role => {
    const back = team.keys().filter((other) => other === entryName || handsTo.get(other)!.has(name));
    const targets = [...handsTo.get(name)!, ...back].filter((target) => target !== name);
    const described = new Map(targets.map((target) => [target, team.get(target)?.definition.description]));
    return { tools: described.size > 0 ? [passingTool('transfer_to_agent', 'agent', TRANSFER, described)] : [] };
  };
  const members = new Map<string, AgentNode>();
  for (const [name, member] of [...team].slice(1)) {
    const { definition, at: own } = member;
    const compile = async (): Promise<AgentNode> =>
      definition.type === 'llm'
        ? { ...(await compileLlm(definition, own, tree, roleOf(name))), ...commonOf(definition, own, tree) }
        : tree.node(definition, own);
    const node = await tree.attempt(at, () => member.within(compile));
    if (node) members.set(name, node);
  }
  const entry = await compileLlm({ ...first, outputKey: undefined }, at, tree, roleOf(entryName));
  // Only an LLM agent can hand the conversation back, so only it may keep it.
  const sticky = new Set(members.keys().filter((name) => team.get(name)?.definition.type === 'llm'));
  return { type: 'team', name: at.name, entry, members, sticky };
}

/** A team knows its members by name, which must not let a tenant's agent and a shared one stand for each other. */
async function assertMeant(known: Resolved, name: string, path: Path, by: Position, tree: Tree): Promise<undefined> {
  if (known.at.tenant.isInShared === by.tenant.isInShared) return;
  if ((await tree.lookUp(name, by))?.definition === known.definition) return;
  throw faultAt('duplicate_agent', path, `Another agent in this team is also called "${name}". Rename yours.`);
}

export async function compileRouter(
  { skills, ...settings }: RouterDefinition,
  at: Position,
  tree: Tree,
): Promise<TeamNode> {
  assertWidth(skills.length, [...at.path, 'skills'], tree);
  const members = new Map<string, AgentNode>();
  const cards: SkillCard[] = [];
  for (const [index, skill] of skills.entries()) {
    const path = [...at.path, 'skills', index];
    if (members.has(skill.id))
      throw faultAt('duplicate_agent', [...path, 'id'], `Another skill also has the id "${skill.id}".`);
    const compiled = await tree.attempt(at, () => compileSkill(skill, settings, path, at, tree));
    if (!compiled) continue;
    const { node, about } = compiled;
    const { agent: _agent, skill: _skill, tools: _tools, ...given } = skill;
    const card = { ...about, ...given };
    if (!card.description)
      throw faultAt(
        'invalid_agent',
        [...path, 'description'],
        'The router chooses by descriptions, so a skill needs one.',
      );
    cards.push(card);
    members.set(skill.id, withModes(node, card, tree.parts.services(at.tenant).artifacts));
  }
  const tools = [
    passingTool(
      'use_skill',
      'skill',
      'Gives the request to a skill. Choose from:',
      new Map(cards.map((card) => [card.id, describe(card)])),
    ),
    refusingTool('reject_request', 'Turns down a request that no skill is for.', 'rejected'),
  ];
  const entry = await compileLlm({ ...settings, type: 'llm', outputKey: undefined }, at, tree, {
    preamble: ROUTING,
    tools,
  });
  return { type: 'team', name: at.name, entry, members, sticky: new Set(), skills: cards };
}

async function compileSkill(
  { id, agent, skill, tools = [] }: SkillDefinition,
  { model, fallbacks, compaction, mutators }: Omit<RouterDefinition, 'skills'>,
  path: Path,
  router: Position,
  tree: Tree,
): Promise<{ node: AgentNode; about: Partial<SkillCard> }> {
  if (agent !== undefined && skill === undefined && tools.length === 0) {
    const resolved = await tree.resolve(agent, [...path, 'agent'], router, id);
    const node = await resolved.within(() => tree.node(resolved.definition, resolved.at));
    return {
      node,
      about: { description: resolved.definition.description, ...(node.type === 'code' && node.agent.skill) },
    };
  }
  if (skill === undefined || agent !== undefined)
    throw faultAt('invalid_agent', path, 'Give either "agent", or "skill" with its "tools".');
  const opened = await tree.parts.context.skill(router.tenant, skill, [...path, 'skill']);
  const role = {
    preamble: `${opened.body}\n\n${CARRYING_OUT}`,
    tools: [...opened.tools, refusingTool('fail_task', 'Ends the task as failed.', 'skill_failed')],
  };
  const definition: LlmDefinition = {
    type: 'llm',
    model,
    fallbacks,
    compaction,
    mutators,
    tools: tools.includes('ask_user') ? tools : [...tools, 'ask_user'],
  };
  const at = below(router, id, path);
  tree.count(at);
  return {
    node: await compileLlm(definition, at, tree, role),
    about: { name: opened.name, description: opened.description },
  };
}

function describe({ description, tags, examples }: SkillCard): string {
  return [
    description,
    tags?.length && `Tags: ${tags.join(', ')}.`,
    examples?.length && `Examples: ${JSON.stringify(examples)}`,
  ]
    .filter(Boolean)
    .join(' ');
}

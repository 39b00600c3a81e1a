import type { AgentDefinition } from '#core';

/** Each can be saved as it is, and runs on the default model. */
export const TEMPLATES: { label: string; definition: AgentDefinition }[] = [
  {
    label: 'Assistant',
    definition: {
      type: 'llm',
      description: 'Answers questions, with tools.',
      instruction: 'You are a concise, helpful assistant.\nUse the calculator for arithmetic.\n',
      tools: ['calculator', 'ask_user'],
    },
  },
  {
    label: 'Pipeline',
    definition: {
      type: 'sequential',
      description: 'Works in steps, one after another.',
      agents: [
        { name: 'outline', type: 'llm', instruction: 'Outline what the user asks for.', outputKey: 'outline' },
        { name: 'write', type: 'llm', instruction: 'Write it in full from this outline:\n\n{{outline}}\n' },
      ],
    },
  },
  {
    label: 'Panel',
    definition: {
      type: 'parallel',
      description: 'Gets several opinions at once.',
      agents: [
        { name: 'benefits', type: 'llm', instruction: "List what speaks for the user's plan." },
        { name: 'risks', type: 'llm', instruction: "List what could go wrong with the user's plan." },
      ],
    },
  },
  {
    label: 'Review loop',
    definition: {
      type: 'loop',
      description: 'Revises until a reviewer is content.',
      maxIterations: 3,
      agents: [
        { name: 'author', type: 'llm', instruction: 'Write what the user asks for, and meet any review of it.' },
        {
          name: 'reviewer',
          type: 'llm',
          instruction: 'Say what the text still lacks. If nothing, call exit_loop.',
          tools: ['exit_loop'],
        },
      ],
    },
  },
  {
    label: 'Batch',
    definition: {
      type: 'map',
      description: 'Handles each item of a list in the state.',
      over: 'state.items',
      agent: { name: 'summary', type: 'llm', instruction: 'Sum this up in one sentence:\n\n{{item}}\n' },
    },
  },
  {
    label: 'Router',
    definition: {
      type: 'router',
      description: 'Passes each request to the right skill.',
      skills: [
        {
          id: 'billing',
          description: 'Invoices, payments and refunds.',
          agent: { type: 'llm', instruction: 'Answer questions about billing.' },
        },
        {
          id: 'technical',
          description: 'Errors, outages and setup.',
          agent: { type: 'llm', instruction: 'Help the user to find the cause.' },
        },
      ],
    },
  },
];

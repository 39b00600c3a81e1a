import { writeFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { z } from 'zod';
import { runChaos } from './chaos.ts';

const EXAMPLES_SHOWN = 5;

const Flags = z.object({
  runs: z.coerce.number().int().min(1).default(2000),
  seed: z.string().default('1'),
  bus: z.enum(['redis', 'postgres']).default('redis'),
  seconds: z.coerce.number().positive().default(900),
  /** A file for all that the checker was given, as JSON. */
  evidence: z.string().optional(),
});

const options = Object.fromEntries(Object.keys(Flags.shape).map((name) => [name, { type: 'string' as const }]));
const { data: flags, error } = Flags.safeParse(parseArgs({ options }).values);
if (error) {
  console.error(z.prettifyError(error));
  process.exit(2);
}

console.log(`Chaos: ${flags.runs} runs, seed ${flags.seed}, bus ${flags.bus}`);
const { load, faults, bites, findings, evidence } = await runChaos({ ...flags, isTraced: true });
if (flags.evidence)
  writeFileSync(
    flags.evidence,
    JSON.stringify({ ...evidence, findings }, (_key, value) =>
      value instanceof Map ? Object.fromEntries(value) : value,
    ),
  );

const counts = Object.fromEntries(Object.entries(findings).map(([name, lines]) => [name, lines.length]));
for (const [title, rows] of Object.entries({ Load: load, Faults: faults, 'Their effects': bites, Findings: counts })) {
  console.log(`\n${title}`);
  for (const [name, count] of Object.entries(rows)) console.log(`${String(count).padStart(8)}  ${name}`);
}
const examples = Object.entries(findings).flatMap(([name, lines]) =>
  lines.slice(0, EXAMPLES_SHOWN).map((line) => `${name}: ${line}`),
);
console.log(
  `\n${[...examples, examples.length > 0 ? 'FAILED' : 'PASSED'].join('\n')} in ${Math.round(process.uptime())} s`,
);
process.exitCode = examples.length > 0 ? 1 : 0;

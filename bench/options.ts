import { parseArgs } from 'node:util';

export const USAGE = `Usage: make bench ARGS="[WORKLOAD,…] [OPTIONS]"

  --servers A,B   The servers of the side-by-side workloads (default: all)
  --rounds N      How often each server has its turn (3)
  --seconds N     The length of a turn at full load (3)
  --warm-up N     The seconds of full load before the first turn (8)
  --cases A,B     Only the cases of "wide" whose names hold one of these words
  --scale X       Multiplies the sizes of crowd, waiting, transports, wide, lists and search (1)
  --minutes N     The length of "soak" (15)
  --profile DIR   Writes a CPU profile of each measured part there, and prints its top. This slows the server
  --chart         Draws the side-by-side figures to docs/performance.svg`;

export function refuse(reason: string): never {
  console.error(`${reason}\n\n${USAGE}`);
  process.exit(2);
}

function parse() {
  const text = { type: 'string' } as const;
  const flag = { type: 'boolean' } as const;
  const lengths = { rounds: text, seconds: text, 'warm-up': text, scale: text, minutes: text };
  try {
    const options = { ...lengths, servers: text, cases: text, profile: text, chart: flag, help: flag };
    return parseArgs({ options, allowPositionals: true });
  } catch (error) {
    return refuse((error as Error).message);
  }
}

const { values, positionals } = parse();

function positive(name: keyof typeof values, usual: number): number {
  const value = Number(values[name] ?? usual);
  return value > 0 && value < Infinity ? value : refuse(`--${name} takes a number above 0.`);
}

export const options = {
  workloads: positionals.flatMap((word) => word.split(',')),
  servers: values.servers?.split(','),
  cases: values.cases?.split(','),
  rounds: Math.ceil(positive('rounds', 3)),
  seconds: positive('seconds', 3),
  warmUp: positive('warm-up', 8),
  scale: positive('scale', 1),
  minutes: positive('minutes', 15),
  profile: values.profile,
  chart: values.chart,
  help: values.help,
};

export function scaled(size: number): number {
  return Math.ceil(size * options.scale);
}

import { examine } from '#sdk/doctor/doctor';
import { EXIT } from '../process/exit.ts';
import { print, printJson, write } from './output.ts';

const COLOURS = { ok: 'green', warning: 'yellow', failed: 'red' } as const;
const STATUS_WIDTH = 9;
const PART_WIDTH = 12;

export async function doctor({ config, json }: { config?: string; json?: boolean }): Promise<void> {
  const findings = await examine(config);
  if (findings.some(({ status }) => status === 'failed')) process.exitCode = EXIT.failed;
  if (json) return printJson(findings);
  for (const { part, status, message, cure } of findings) {
    const text = cure ? `${message}\n→ ${cure}` : message;
    write(process.stdout, status.padEnd(STATUS_WIDTH), COLOURS[status]);
    print(part.padEnd(PART_WIDTH) + text.replaceAll('\n', `\n${' '.repeat(STATUS_WIDTH + PART_WIDTH)}`));
  }
}

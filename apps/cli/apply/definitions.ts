import { globSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { KeelsonError } from '#core';
import { referencesOf } from '#sdk/agents/definition-walk';
import { readDefinitionFile, type Source } from './definition-file.ts';

/** A folder stands for the YAML and JSON files below it, but for hidden ones. */
export function definitionFiles(paths: readonly string[]): string[] {
  const files = paths.flatMap((path) =>
    statSync(path, { throwIfNoEntry: false })?.isDirectory()
      ? globSync('**/*', { cwd: path, exclude: (entry) => entry.endsWith('node_modules') })
          .filter((name) => /\.(ya?ml|json)$/i.test(name))
          .toSorted()
          .map((name) => join(path, name))
      : [path],
  );
  return [...new Map(files.map((file) => [resolve(file), file])).values()];
}

/** Each comes after those that it uses. One fault anywhere refuses them all, and every fault is named. */
export function readDefinitions(files: readonly string[]): Source[] {
  const readings = files.map(readDefinitionFile);
  const faults = readings.flatMap((reading) => reading.faults);
  const byName = new Map<string, Source>();
  for (const source of readings.flatMap((reading) => reading.sources)) {
    const first = byName.get(source.name);
    if (first) faults.push(`${source.placeOf(['name'])}: "${source.name}" is also defined at ${first.placeOf([])}.`);
    else byName.set(source.name, source);
  }
  if (faults.length > 0) throw new KeelsonError('invalid_file', faults.join('\n'));

  const ordered: Source[] = [];
  const visit = (name: string): void => {
    const source = byName.get(name);
    if (!source) return;
    byName.delete(name);
    referencesOf(source.definition).forEach(visit);
    ordered.push(source);
  };
  for (const name of byName.keys()) visit(name);
  return ordered;
}

// The server that `keelson dev` starts, and replaces when code or configuration changes.
import { registerHooks } from 'node:module';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { KeelsonError } from '#core';
import { type ConfigSources, loadConfig } from '#platform/config/config';
import { startApi } from '../../api/api.ts';
import { exitAfter } from '../../process/exit.ts';
import { runProcess, type StartRole } from '../../process/run-process.ts';
import { startWorker } from '../../worker/worker.ts';
import { stampOf } from './stamp.ts';

export interface Order {
  sources: ConfigSources;
  isReload: boolean;
}

export type Report = { file: string; stamp: string } | { url: string } | { fault: string };

function report(message: Report): Promise<unknown> {
  return new Promise((resolve) => process.send!(message, resolve));
}

/** Tells the parent of each of the project's own modules before it is read, also of one that is missing or broken. */
function reportModules(extensions: readonly string[]): void {
  const own = new Set<string>();
  const note = (url: string): void => {
    if (own.has(url) || !url.startsWith('file:') || url.includes('/node_modules/')) return;
    own.add(url);
    const file = fileURLToPath(url);
    void report({ file, stamp: stampOf(file) });
  };
  for (const path of extensions) note(pathToFileURL(path).href);
  registerHooks({
    resolve: (specifier, context, next) => {
      const { parentURL = '' } = context;
      const isOwn = own.has(specifier) || (own.has(parentURL) && !/^keelson(\/|$)/.test(specifier));
      if (isOwn && specifier.startsWith('.')) note(new URL(specifier, parentURL).href);
      const resolved = next(specifier, context);
      if (isOwn) note(resolved.url);
      return resolved;
    },
  });
}

/** Node puts the file and line of a fault in the stack alone. */
function explain(error: unknown): string {
  if (!(error instanceof KeelsonError)) return error instanceof Error ? String(error.stack) : String(error);
  if (error.code !== 'invalid_extension' || !(error.cause instanceof Error)) return error.message;
  const [, url, line] =
    /(file:\/\/(?![^\n]*\/(?:node_modules|dist)\/)[^\s)]+?):(\d+)/.exec(error.cause.stack ?? '') ?? [];
  return url ? `${error.message} (${fileURLToPath(url)}:${line})` : error.message;
}

async function serve({ sources, isReload }: Order): Promise<void> {
  const startReportedApi: StartRole = async (service, readiness) => {
    const api = await startApi(service, readiness, { isReload });
    void report({ url: api.url! });
    return api;
  };
  try {
    reportModules(loadConfig(sources).config.extensions);
    await runProcess([startWorker, startReportedApi], sources);
  } catch (error) {
    await report({ fault: explain(error) });
  }
}

process.once('disconnect', () => process.kill(process.pid, 'SIGTERM'));
await exitAfter(serve(JSON.parse(process.argv[2]!) as Order));

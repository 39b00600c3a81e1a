import { type ChildProcess, fork } from 'node:child_process';
import { KeelsonError } from '#core';
import type { ConfigSources } from '#platform/config/config';
import type { Order, Report } from './child.ts';
import { stampOf } from './stamp.ts';

/** How long runs may go on in a server that is being replaced. The next one takes over the rest. */
const GRACE_SECONDS = 1;
const KILL_AFTER_MS = 5000;
const START_TIMEOUT_MS = 60_000;

/** One life of the server. Node cannot unload a module, so changed code gets a new process. */
export class DevServer {
  /** Rejects with the reason if the server does not start. */
  readonly url: Promise<string>;
  readonly #child: ChildProcess;
  readonly #ended: Promise<void>;
  /** The project's modules, each as it was when it was loaded. */
  readonly #stamps = new Map<string, string>();

  constructor({ file, flags }: ConfigSources, isReload: boolean) {
    const sources: ConfigSources = { file, flags: { ...flags, graceSeconds: GRACE_SECONDS } };
    const { promise, resolve, reject } = Promise.withResolvers<string>();
    const fail = (reason: string): void => reject(new KeelsonError('not_started', reason));
    this.url = promise;
    this.#child = fork(new URL('child.js', import.meta.url), [JSON.stringify({ sources, isReload } satisfies Order)], {
      stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
    });
    this.#child.on('message', (report: Report) => {
      if ('file' in report) this.#stamps.set(report.file, report.stamp);
      else if ('url' in report) resolve(report.url);
      else fail(report.fault);
    });
    this.#ended = new Promise((end) => this.#child.once('close', end));
    void this.#ended.then(() => fail('The server ended before it was ready.'));
    const timer = setTimeout(
      fail,
      START_TIMEOUT_MS,
      'The server is not ready after a minute. Does a module hang as it loads?',
    );
    void promise.catch(() => {}).finally(() => clearTimeout(timer));
  }

  get isRunning(): boolean {
    return this.#child.exitCode === null && this.#child.signalCode === null;
  }

  /** The modules that have been saved since they were loaded, or since the last call. */
  takeChanges(): string[] {
    return [...this.#stamps].flatMap(([file, before]) => {
      const stamp = stampOf(file);
      this.#stamps.set(file, stamp);
      return stamp === before ? [] : [file];
    });
  }

  /** Code that loops for ever does not hear a polite signal. */
  async stop(): Promise<void> {
    this.#child.kill('SIGTERM');
    const timer = setTimeout(() => this.#child.kill('SIGKILL'), KILL_AFTER_MS);
    await this.#ended;
    clearTimeout(timer);
  }
}

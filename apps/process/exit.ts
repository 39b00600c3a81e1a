/** What a command's exit status means. docs/cli.md lists them. */
export const EXIT = {
  failed: 1,
  usage: 2,
  unreachable: 3,
  refused: 4,
  notFound: 5,
  waiting: 6,
  cancelled: 130,
} as const;

const BY_CODE: Readonly<Record<string, number>> = {
  usage: EXIT.usage,
  invalid_request: EXIT.usage,
  invalid_file: EXIT.usage,
  invalid_url: EXIT.usage,
  unreachable: EXIT.unreachable,
  unexpected_reply: EXIT.unreachable,
  unavailable: EXIT.unreachable,
  unauthorized: EXIT.refused,
  forbidden: EXIT.refused,
  not_found: EXIT.notFound,
};

/** Runs a command and ends the process, whatever an extension has left open. */
export async function exitAfter(work: Promise<unknown>): Promise<never> {
  const streams = [process.stdout, process.stderr];
  // A reader that has seen enough, as `head` has, must neither crash a command nor stop it halfway through its changes.
  for (const stream of streams) {
    stream.on('error', (error: NodeJS.ErrnoException) => {
      if (error.code !== 'EPIPE') throw error;
    });
  }
  try {
    await work;
  } catch (error) {
    // Loaded only now, so that `--help` needs neither.
    const [{ KeelsonError }, { printable }] = await Promise.all([
      import('#core/errors'),
      import('#platform/terminal-text'),
    ]);
    console.error(error instanceof KeelsonError ? printable(error.message) : error);
    process.exitCode = (error instanceof KeelsonError && BY_CODE[error.code]) || EXIT.failed;
  }
  // Exiting drops what a slow reader has not yet taken.
  await Promise.all(streams.map((stream) => new Promise((resolve) => stream.write('', resolve))));
  process.exit();
}

import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import { Command, InvalidArgumentError } from 'commander';
import type { Batch, BatchClient } from '#sdk/models/batches';

const CHAT_URL = '/v1/chat/completions';

/** Ids and results go to standard output and progress to standard error, so that the steps can be piped. */
export function batchCommand(): Command {
  const batch = new Command('batch')
    .description("Run a file of requests through OpenAI's or Cerebras's Batch API.")
    .option('-c, --config <file>', 'the configuration file (default: ./config.toml)')
    .option('--provider <name>', 'a provider of either kind (default: the only one that has a key)');
  const client = async (): Promise<BatchClient> => (await import('#sdk/models/batches')).batchClient(batch.opts());

  batch
    .command('upload <file>')
    .description("Check and upload a JSON Lines file, and print the file's id")
    .action(async (file: string) => console.log((await upload(await client(), file)).id));

  batch
    .command('submit <file-or-id>')
    .description("Start a batch from a file, or from an uploaded file's id, and print the batch's id")
    .option('--endpoint <path>', "where an uploaded file's requests go", CHAT_URL)
    .action(async (source: string, { endpoint }: { endpoint: string }) => {
      const api = await client();
      const isId = /^file[-_][\w-]+$/.test(source) && !existsSync(source);
      const { id, url } = isId ? { id: source, url: endpoint } : await upload(api, source);
      console.log((await api.submit(id, url)).id);
    });

  batch
    .command('status <id>')
    .description('Print a batch')
    .action(async (id: string) => print(await (await client()).status(id)));

  batch
    .command('wait <id>')
    .description('Wait for a batch to end and print it; fail unless it completed')
    .option('--interval <seconds>', 'the time between polls', seconds, 15)
    .action(async (id: string, { interval }: { interval: number }) => {
      const ended = await (await client()).wait(id, interval * 1000, (polled) => console.error(progressOf(polled)));
      print(ended);
      if (ended.status !== 'completed') process.exitCode = 1;
    });

  batch
    .command('fetch <id>')
    .description("Print a batch's results as JSON Lines")
    .option('--errors', 'print the failed requests instead')
    .action(async (id: string, { errors }: { errors?: true }) => {
      for await (const bytes of await (await client()).results(id, errors ? 'error' : 'output')) {
        // The process exits when the command returns, so each write must have left by then.
        await new Promise((resolve) => process.stdout.write(bytes, resolve));
      }
    });

  batch
    .command('cancel <id>')
    .description('Cancel a batch; what it has finished can still be fetched')
    .action(async (id: string) => print(await (await client()).cancel(id)));

  return batch;
}

async function upload(api: BatchClient, file: string): Promise<{ id: string; url: string }> {
  const { readBatchFile } = await import('#sdk/models/batches');
  const { content, url } = await readBatchFile(file);
  // Both providers take only this extension.
  return { id: await api.upload(basename(file).replace(/(\.\w+)?$/, '.jsonl'), content), url };
}

function seconds(text: string): number {
  const value = Number(text);
  if (value > 0 && value <= 86_400) return value;
  throw new InvalidArgumentError('Use a number of seconds, up to a day.');
}

function progressOf({ status, request_counts: counts }: Batch): string {
  return counts ? `${status}: ${counts.completed} of ${counts.total} done, ${counts.failed} failed` : status;
}

function print(batch: Batch): void {
  console.log(JSON.stringify(batch, null, 2));
}

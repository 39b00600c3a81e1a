import { foldersWith, fromCondaForge } from '#bin/programs';
import { pgBouncerProgram } from './pgbouncer.ts';
import { redisProgram, type Service, startPostgres } from './services.ts';

declare global {
  var sharedPostgres: Service | undefined;
}

export default async function setUp(): Promise<void> {
  // Fetching Redis on a new machine must not count against a test's time.
  redisProgram();
  pgBouncerProgram();
  // The shell tool's tests need a real sandbox.
  if (process.platform === 'linux' && foldersWith('bwrap').length === 0) {
    process.env.PATH += `:${fromCondaForge('bubblewrap', 'The tests need bwrap: sudo apt-get install bubblewrap.')}`;
  }
  globalThis.sharedPostgres = await startPostgres({ fsync: 'off', full_page_writes: 'off', autovacuum: 'off' });
  process.env.KEELSON_TEST_POSTGRES = globalThis.sharedPostgres.url;
  // A test's server lives for seconds, in which V8's background work costs more than it saves.
  process.env.KEELSON_TEST_NODE_FLAGS = '--max-opt=2 --liftoff-only';
}

import { Database } from '#store/database';
import { KnowledgeStore } from '#store/knowledge';
import { Memories } from '#store/memories';
import { migrate } from '#store/postgres/migrate';
import { query as sql } from '../test/support/services.ts';
import { median, percentile, type Row, shown, times } from './figures.ts';
import { scaled } from './options.ts';
import { openGround } from './rig.ts';

const ENTRIES = 100 * scaled(1000);
/** The last entries are added a hundred at a time, and timed. The others come in bulk, which takes less than half as long. */
const TIMED = Math.min(30, ENTRIES / 100);
const BULK = 1000;
const QUERIES = 300;
const VOCABULARY = 50_000;
/** The commonest words of a language are stop words. */
const STOP_WORDS = (
  'the of and to a in is that it was for on are as with his they i at be this have from or had by but not what all ' +
  'were we when your can there an each which she do how their if will up other about out then'
).split(' ');
const WORDS = times(VOCABULARY, (rank) => STOP_WORDS[rank - 1] ?? `w${(rank * 7919).toString(36)}x`);

let seed = 1;
const random = () => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647;
const between = (low: number, high: number) => low + Math.floor(random() * (high - low + 1));

/** Zipf's law within a range of ranks: a word's frequency is inverse to its rank. */
function word(from = 1, to = VOCABULARY): string {
  return WORDS[Math.floor(from * (to / from) ** random())];
}

const text = (words: number) => Array.from({ length: words }, () => word()).join(' ');
const common = () => word(STOP_WORDS.length + 1, 150);
const rare = () => word(5000);

const KINDS: Record<string, () => string> = {
  'a question of 6 to 14 words': () => text(between(6, 14)),
  'two common words and a rare one': () => `${common()} ${common()} ${rare()}`,
  'five common words': () => Array.from({ length: 5 }, common).join(' '),
  'one rare word': rare,
};

async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

async function report(name: string, works: (() => Promise<unknown>)[]): Promise<Row> {
  const ms: number[] = [];
  for (const work of works) ms.push(await timed(work));
  return { work: name, 'median ms': shown(median(ms)), 'p95 ms': shown(percentile(ms, 0.95)) };
}

async function* reportSearches(name: string, search: (query: string) => Promise<unknown[]>): AsyncGenerator<Row> {
  for (const [kind, query] of Object.entries(KINDS)) {
    const once = async () => {
      if ((await search(query())).length === 0 && kind.includes('common')) throw new Error('Nothing was found.');
    };
    yield await report(`${name} search, ${kind}`, Array(QUERIES).fill(once));
  }
}

const steps = <Result>(count: number, step: (index: number) => Result) =>
  Array.from({ length: count }, (_, index) => () => step(index));

/** Searches of one user's memory and of one collection, each with 100,000 entries. */
export async function* search(): AsyncGenerator<Row> {
  await using ground = await openGround();
  await migrate(ground.databaseUrl);
  const db = new Database(ground.databaseUrl, 4);
  await using _closing = { [Symbol.asyncDispose]: () => db.close() };
  const tenant = 'bench';

  const memories = new Memories(db, tenant);
  const owner = { appName: 'app', userId: 'ann' };
  async function remember(id: string, messages: number): Promise<void> {
    const events = Array.from({ length: messages }, (_, seq) => ({
      type: 'message',
      seq,
      time: seq,
      author: 'user',
      content: { role: 'user', parts: [{ text: text(between(5, 75)) }] },
    }));
    const { key } = await db.prisma.session.create({ data: { tenant, id, ...owner, initialState: '{}' } });
    await memories.add({ id, key: String(key), ...owner }, events as never);
  }

  const knowledge = new KnowledgeStore(db, tenant);
  function put(id: string, passages: number): Promise<unknown> {
    const sections = times(passages, () => ({ heading: text(4), text: text(between(40, 200)) }));
    return knowledge.put('docs', id, { title: text(5), format: 'text', text: '', digest: '', sections });
  }

  async function fill(add: (id: string, entries: number) => Promise<unknown>, lanes: number): Promise<void> {
    let left = ENTRIES - 100 * TIMED;
    const lane = async () => {
      while (left > 0) {
        const entries = Math.min(left, BULK);
        // The lanes take turns in no fixed order.
        seed = left;
        left -= entries;
        await add(`bulk${left}`, entries);
      }
    };
    await Promise.all(times(lanes, lane));
  }
  // One document is split into words while Postgres indexes the other.
  await Promise.all([fill(remember, 1), fill(put, 2)]);
  seed = 1;
  // Or autovacuum would do it while the searches are timed.
  await sql(ground.databaseUrl, 'VACUUM ANALYZE');

  yield await report(
    'remember a session of 100 messages',
    steps(TIMED, (index) => remember(`s${index}`, 100)),
  );
  yield* reportSearches('memory', (query) => memories.search({ ...owner, query }));
  yield await report(
    'remember a run of 2 messages',
    steps(100, (index) => remember(`run${index}`, 2)),
  );
  yield await report(
    'delete a session of 100 messages',
    steps(10, (index) => db.prisma.session.deleteMany({ where: { tenant, id: `s${index}` } })),
  );

  const putSmall = (index: number) => put(`d${index}`, 100);
  yield await report('add a document of 100 passages', steps(TIMED, putSmall));
  yield* reportSearches('knowledge', (query) => knowledge.search('docs', query));
  yield await report('replace a document of 100 passages', steps(10, putSmall));
  yield await report("delete a user's memory", [() => memories.deleteAll(owner)]);
  yield await report('delete the collection', [() => knowledge.delete('docs')]);
}

import { Database } from '#store/database';
import { KnowledgeStore } from '#store/knowledge';
import { Memories } from '#store/memories';
import { migrate } from '#store/postgres/migrate';
import { median, percentile, type Row, shown } from './figures.ts';
import { scaled } from './options.ts';
import { openGround } from './rig.ts';

const ENTRIES = 100 * scaled(1000);
const QUERIES = 300;
const VOCABULARY = 50_000;
/** The commonest words of a language are stop words. */
const STOP_WORDS = (
  'the of and to a in is that it was for on are as with his they i at be this have from or had by but not what all ' +
  'were we when your can there an each which she do how their if will up other about out then'
).split(' ');

let seed = 1;
const random = () => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647;
const between = (low: number, high: number) => low + Math.floor(random() * (high - low + 1));

/** Zipf's law within a range of ranks: a word's frequency is inverse to its rank. */
function word(from = 1, to = VOCABULARY): string {
  const rank = Math.floor(from * (to / from) ** random());
  return STOP_WORDS[rank - 1] ?? `w${(rank * 7919).toString(36)}x`;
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
    const { key } = await db.prisma.session.create({ data: { tenant, id, ...owner, initialState: '{}' } });
    const events = Array.from({ length: messages }, (_, seq) => ({
      type: 'message',
      seq,
      time: seq,
      author: 'user',
      content: { role: 'user', parts: [{ text: text(between(5, 75)) }] },
    }));
    await memories.add({ id, key: String(key), ...owner }, events as never);
  }
  yield await report(
    'remember a session of 100 messages',
    steps(ENTRIES / 100, (index) => remember(`s${index}`, 100)),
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

  const knowledge = new KnowledgeStore(db, tenant);
  function put(index: number): Promise<unknown> {
    const sections = Array.from({ length: 100 }, () => ({ heading: text(4), text: text(between(40, 200)) }));
    return knowledge.put('docs', `d${index}`, { title: text(5), format: 'text', text: '', digest: '', sections });
  }
  yield await report('add a document of 100 passages', steps(ENTRIES / 100, put));
  yield* reportSearches('knowledge', (query) => knowledge.search('docs', query));
  yield await report('replace a document of 100 passages', steps(10, put));
  yield await report("delete a user's memory", [() => memories.deleteAll(owner)]);
  yield await report('delete the collection', [() => knowledge.delete('docs')]);
}

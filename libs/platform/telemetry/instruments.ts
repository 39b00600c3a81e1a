/** Each value must come from a set that the code or the operator has fixed, never from a tenant. */
type Labels = Readonly<Record<string, string | number>>;

/** One metric in Prometheus's text format. */
export function family(name: string, type: string, help: string, samples: readonly string[]): string {
  return `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n${samples.map((sample) => `${name}${sample}\n`).join('')}`;
}

export function sample(value: number, labels: Labels = {}): string {
  const pairs = Object.entries(labels).map(([name, text]) => `${name}=${JSON.stringify(String(text))}`);
  return `${pairs.length > 0 ? `{${pairs.join(',')}}` : ''} ${value}`;
}

interface Series {
  samples(labels: Labels): string[];
}

export class Counter implements Series {
  private value = 0;

  add(amount = 1): void {
    this.value += amount;
  }

  samples(labels: Labels): string[] {
    return [sample(this.value, labels)];
  }
}

export class Histogram implements Series {
  private readonly counts: number[];
  private sum = 0;

  constructor(private readonly bounds: readonly number[]) {
    this.counts = Array.from({ length: bounds.length + 1 }, () => 0);
  }

  observe(value: number): void {
    let bucket = 0;
    while (value > (this.bounds[bucket] ?? Infinity)) bucket++;
    this.counts[bucket]!++;
    this.sum += value;
  }

  samples(labels: Labels): string[] {
    let total = 0;
    const buckets = this.counts.map(
      (count, bucket) => `_bucket${sample((total += count), { ...labels, le: this.bounds[bucket] ?? '+Inf' })}`,
    );
    return [...buckets, `_sum${sample(this.sum, labels)}`, `_count${sample(total, labels)}`];
  }
}

/** One level for each label, so that finding a series makes no text. */
interface Index<Kind> {
  kept?: Kind;
  below: Map<string | number, Index<Kind>>;
}

/** A metric, with one series for each combination of its labels' values. */
export class Metric<Kind extends Series> {
  private readonly series: { labels: Labels; kept: Kind }[] = [];
  private readonly index: Index<Kind> = { below: new Map() };

  constructor(
    private readonly about: { name: string; type: string; help: string; labels: readonly string[] },
    private readonly create: () => Kind,
  ) {
    // A series that begins at zero lets `increase()` see its first event.
    if (about.labels.length === 0) this.of();
  }

  of(...values: (string | number)[]): Kind {
    let node = this.index;
    for (const value of values) {
      let next = node.below.get(value);
      if (!next) node.below.set(value, (next = { below: new Map() }));
      node = next;
    }
    if (node.kept) return node.kept;
    const labels = Object.fromEntries(this.about.labels.map((name, index) => [name, values[index]!]));
    this.series.push({ labels, kept: (node.kept = this.create()) });
    return node.kept;
  }

  render(): string {
    const { name, type, help } = this.about;
    const samples = this.series.flatMap(({ labels, kept }) => kept.samples(labels));
    return family(name, type, help, samples);
  }
}

export function counter(name: string, help: string, ...labels: string[]): Metric<Counter> {
  return new Metric({ name, type: 'counter', help, labels }, () => new Counter());
}

/** It is also added to, with negative amounts. */
export function gauge(name: string, help: string): Metric<Counter> {
  return new Metric({ name, type: 'gauge', help, labels: [] }, () => new Counter());
}

export function histogram(name: string, help: string, bounds: number[], ...labels: string[]): Metric<Histogram> {
  return new Metric({ name, type: 'histogram', help, labels }, () => new Histogram(bounds));
}

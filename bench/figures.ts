/** One line of a workload's table. */
export type Row = Record<string, string | number>;

export function times<T>(count: number, make: (index: number) => T): T[] {
  return Array.from({ length: count }, (_, index) => make(index));
}

export function rounded(value: number, digits = 0): number {
  return Number(value.toFixed(digits));
}

export function percentile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1];
}

export function median(values: number[]): number {
  return (percentile(values, 0.5) + percentile(values, (Math.floor(values.length / 2) + 0.5) / values.length)) / 2;
}

export function sum(values: number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

/** To three digits. */
export function shown(value: number): string {
  return value.toLocaleString('en', { maximumSignificantDigits: 3 });
}

/** The median, with the least and the most. */
export function spread(values: number[]): string {
  const [least, most] = [Math.min(...values), Math.max(...values)].map(shown);
  return least === most ? least : `${shown(median(values))} (${least}–${most})`;
}

/** In Markdown. */
export function tableOf(rows: Row[]): string {
  const head = [...new Set(rows.flatMap(Object.keys))];
  const body = rows.map((row) => head.map((title) => String(row[title] ?? '')));
  const widths = head.map((title, i) => Math.max(title.length, ...body.map((cells) => cells[i].length)));
  return [head, widths.map((width) => '-'.repeat(width)), ...body]
    .map((cells) => `| ${cells.map((cell, i) => cell.padEnd(widths[i])).join(' | ')} |`)
    .join('\n');
}

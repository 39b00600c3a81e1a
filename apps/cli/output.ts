import { styleText } from 'node:util';
import { printable } from '#platform/terminal-text';

export type Style = Parameters<typeof styleText>[0];

/** A heading, and how a row's cell is found. */
export type Columns<Row> = Record<string, (row: Row) => string | number | undefined | null>;

// Whatever a server, a model or a file said passes through here, where it loses its power over the terminal.

export function write(stream: NodeJS.WriteStream, text: string, style?: Style): void {
  stream.write(style ? styleText(style, printable(text), { stream }) : printable(text));
}

/** A line of the command's result. */
export function print(line: string, style?: Style): void {
  write(process.stdout, line, style);
  write(process.stdout, '\n');
}

/** A line for the person, which a pipe does not get. */
export function tell(line: string, style?: Style): void {
  write(process.stderr, line, style);
  write(process.stderr, '\n');
}

export function printJson(value: unknown): void {
  print(JSON.stringify(value, null, 2));
}

export function printTable<Row>(rows: readonly Row[], columns: Columns<Row>): void {
  const lines = [
    Object.keys(columns),
    ...rows.map((row) => Object.values(columns).map((cell) => oneLine(String(cell(row) ?? '')) || '-')),
  ];
  const widths = Object.keys(columns).map((_, column) =>
    lines.reduce((widest, cells) => Math.max(widest, cells[column]!.length), 0),
  );
  for (const [index, cells] of lines.entries()) {
    const line = cells.map((cell, column) => cell.padEnd(widths[column]!)).join('  ');
    print(line.trimEnd(), index === 0 ? 'bold' : undefined);
  }
}

/** One record, a field on each line. */
export function printFields(record: object): void {
  const fields = Object.entries(record).filter(([, value]) => value !== undefined);
  const width = Math.max(...fields.map(([name]) => name.length));
  for (const [name, value] of fields) {
    write(process.stdout, name.padEnd(width + 2), 'bold');
    print((typeof value === 'string' ? value : JSON.stringify(value)).replaceAll('\n', `\n${' '.repeat(width + 2)}`));
  }
}

export function oneLine(text: string, most = Infinity): string {
  const line = printable(text.slice(0, most + 1)).replaceAll(/[\t\n]/g, ' ');
  return text.length > most ? `${line.slice(0, most).toWellFormed()}…` : line;
}

/** In the local time zone. Swedish writes dates as ISO 8601 does. */
export function timeOf(unixSeconds: number | null | undefined): string | undefined {
  return unixSeconds ? new Date(unixSeconds * 1000).toLocaleString('sv') : undefined;
}

/** For a command that is shown to be copied. */
export function shellWord(text: string): string {
  return /^[\w.:@/-]+$/.test(text) ? text : `'${text.replaceAll("'", String.raw`'\''`)}'`;
}

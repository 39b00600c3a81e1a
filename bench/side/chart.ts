import { median, shown } from '../figures.ts';
import { samplesOf, SERVERS, titleOf } from './contest.ts';

const PANELS = [
  { workload: 'chat', figure: 'turns/CPU-s', title: 'Chat', note: 'turns per CPU-second, more is better' },
  { workload: 'tools', figure: 'turns/CPU-s', title: 'Tools', note: 'turns per CPU-second, more is better' },
  { workload: 'paced', figure: 'CPU µs/token', title: '300 streams', note: 'CPU µs per token, less is better' },
  {
    workload: 'paced',
    figure: 'first token p99 ms',
    title: '300 streams',
    note: 'p99 ms to first token, less is better',
  },
];
const PANEL_WIDTH = 400;
const LABEL_WIDTH = 122;
const BAR_WIDTH = 205;
const ROW_HEIGHT = 22;
const HEAD_HEIGHT = 44;
const MARGIN = 20;

// It brings its own background, since a page's theme need not be the one that the browser prefers.
const STYLE = `
  svg { --paper: #fff; --edge: #d8dee4; --ink: #1f2328; --faint: #59636e; --bar: #b6bfc9; --own: #0b7a75 }
  @media (prefers-color-scheme: dark) {
    svg { --paper: #0d1117; --edge: #30363d; --ink: #e6edf3; --faint: #9ba5b0; --bar: #4a535e; --own: #3cc8bd }
  }
  text { font: 12px system-ui, sans-serif; fill: var(--faint) }
  .title, .keelson text { font-weight: 600; fill: var(--ink) }
  .title { font-size: 14px }
  .paper { fill: var(--paper); stroke: var(--edge) }
  g rect { fill: var(--bar) }
  .keelson rect { fill: var(--own) }
  .relay rect { fill: none; stroke: var(--bar) }
  path { stroke: var(--ink); opacity: .55 }`;

/** Bars for the medians, and lines from the least to the most. Nothing, if no panel's workload was run. */
export function chart(): string | undefined {
  const panels = PANELS.map((panel) => ({
    ...panel,
    bars: SERVERS.flatMap((server) => {
      const values = samplesOf(panel.workload, panel.figure, server);
      return values ? { server, values } : [];
    }),
  })).filter(({ bars }) => bars.length > 0);
  if (panels.length === 0) return undefined;

  const panelHeight = HEAD_HEIGHT + ROW_HEIGHT * Math.max(...panels.map(({ bars }) => bars.length));
  const width = MARGIN + PANEL_WIDTH * Math.min(2, panels.length);
  const height = MARGIN + panelHeight * Math.ceil(panels.length / 2);
  const drawn = panels.flatMap(({ title, note, bars }, index) => {
    const most = Math.max(...bars.flatMap(({ values }) => values));
    const lengthOf = (value: number) => Math.max(1, Math.round((value / most) * BAR_WIDTH));
    return [
      `<g transform="translate(${MARGIN + (index % 2) * PANEL_WIDTH} ${MARGIN + Math.floor(index / 2) * panelHeight})">`,
      `<text y="14"><tspan class="title">${title}</tspan><tspan dx="8">${note}</tspan></text>`,
      ...bars.map(({ server, values }, row) => {
        const [from, to] = [Math.min(...values), Math.max(...values)].map(lengthOf);
        return (
          `<g class="${server}" transform="translate(${LABEL_WIDTH} ${28 + row * ROW_HEIGHT})">` +
          `<text x="-8" y="11" text-anchor="end">${titleOf(server)}</text>` +
          `<rect width="${lengthOf(median(values))}" height="14" rx="2"/><path d="M${from} 7H${to}"/>` +
          `<text x="${to + 6}" y="11">${shown(median(values))}</text></g>`
        );
      }),
      '</g>',
    ];
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" role="img">`,
    '<title>Keelson and its peers, side by side</title>',
    `<style>${STYLE}\n</style>`,
    `<rect class="paper" x=".5" y=".5" width="${width - 1}" height="${height - 1}" rx="8"/>`,
    ...drawn,
    '</svg>\n',
  ].join('\n');
}

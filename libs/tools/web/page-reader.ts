import { isUtf8 } from 'node:buffer';
import type { CheerioAPI } from 'cheerio';
import { KeelsonError, messageOf } from '#core';
import { parseHtml } from './html-tree.ts';

export interface PageSource {
  url: string;
  body: Uint8Array;
  /** From the Content-Type header. A byte order mark wins over it, and it wins over a `meta` tag. */
  charset: string | undefined;
  selector: string | undefined;
  extractLinks: boolean;
  /** Puts each heading on one line, after this and its level. */
  headingMark?: string;
}

export interface Page {
  title: string;
  text: string;
  links?: { text: string; url: string }[];
}

type Node = ReturnType<CheerioAPI['root']>[number]['children'][number];

const MAX_LINKS = 500;
const UNSEEN = new Set(['script', 'style', 'noscript', 'template', 'svg', 'iframe']);
const BLOCKS = new Set(
  (
    'address article aside blockquote br caption dd details div dl dt fieldset figcaption figure footer form ' +
    'h1 h2 h3 h4 h5 h6 header hr li main nav ol option p pre section summary table tr ul'
  ).split(' '),
);

/** Runs off the main thread: both the page and the selector come from outside. */
export default function readPage({ url, body, charset, selector, extractLinks, headingMark }: PageSource): Page {
  const defaultEncoding = isUtf8(body) ? 'utf8' : 'windows-1252';
  const $ = parseHtml(body, { transportLayerEncodingLabel: charset, defaultEncoding });
  const title = oneLine($('title').not('svg *').first().text());
  const base = URL.parse($('base[href]').attr('href') ?? '', url)?.href ?? url;
  const roots = select($, selector ?? 'body');
  if (selector !== undefined && roots.length === 0)
    throw new KeelsonError('tool_error', 'Nothing on the page matches the selector.');
  const text = readableText(roots, selector === undefined ? 'nav' : undefined, headingMark);
  return { title, text, ...(extractLinks && { links: linksIn(roots, base) }) };
}

/** The outermost matches: one inside another is already part of that one's text. */
function select($: CheerioAPI, selector: string): Node[] {
  let matches: Set<Node>;
  try {
    matches = new Set($.root().find(selector));
  } catch (error) {
    throw new KeelsonError('tool_error', `The selector is not valid CSS: ${messageOf(error)}`);
  }
  const isInMatch = ({ parent }: Node): boolean => parent !== null && (matches.has(parent) || isInMatch(parent));
  return [...matches].filter((node) => !isInMatch(node));
}

/** The tree is walked by hand, since cheerio's `find` and `remove` are quadratic in the number of siblings. */
function seenChildren(node: Node): Node[] {
  if (!('tagName' in node)) return [];
  return node.children.filter(
    (child) => !('tagName' in child && (UNSEEN.has(child.tagName) || 'hidden' in child.attribs)),
  );
}

function linksIn(roots: Node[], base: string): NonNullable<Page['links']> {
  const links = new Map<string, string>();
  const visit = (node: Node): void => {
    if (links.size === MAX_LINKS) return;
    const href = 'tagName' in node && node.tagName === 'a' ? node.attribs.href : undefined;
    const url = href === undefined ? null : URL.parse(href, base);
    if (url && /^https?:$/.test(url.protocol) && !links.get(url.href))
      links.set(url.href, oneLine(readableText([node])));
    seenChildren(node).forEach(visit);
  };
  roots.forEach(visit);
  return [...links].map(([url, text]) => ({ text, url }));
}

function oneLine(text: string): string {
  return text.replaceAll(/\s+/g, ' ').trim();
}

/** One line for each block, with table cells between bars and `pre` as it is. */
function readableText(roots: Node[], skippedTag?: string, headingMark?: string): string {
  const lines: string[] = [];
  let line = '';
  const endLine = (isVerbatim: boolean): void => {
    const finished = isVerbatim ? line.trimEnd() : oneLine(line);
    if (finished) lines.push(finished);
    line = '';
  };
  const visit = (node: Node, inPre: boolean): void => {
    if (node.nodeType === 3) line += node.data;
    if (!('tagName' in node) || node.tagName === skippedTag) return;
    const isBlock = BLOCKS.has(node.tagName);
    const isVerbatim = inPre || node.tagName === 'pre';
    if (isBlock) endLine(inPre);
    if (/^t[dh]$/.test(node.tagName) && /\S/.test(line)) line += ' | ';
    if (headingMark && /^h[1-6]$/.test(node.tagName))
      line = headingMark + node.tagName[1] + oneLine(readableText([node]));
    else for (const child of seenChildren(node)) visit(child, isVerbatim);
    if (isBlock) endLine(isVerbatim);
  };
  for (const root of roots) {
    visit(root, false);
    endLine(false);
  }
  return lines.join('\n');
}

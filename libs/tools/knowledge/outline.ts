import type { DocumentFormat } from '#core';

/** A heading, and the text up to the next one of any level. Text before the first heading has level 0. */
export interface Section {
  level: number;
  heading: string;
  text: string;
}

export interface Outline {
  title?: string;
  sections: Section[];
}

/** Put before a heading's level, to find it again in the text of a page. It means nothing in a document. */
const MARK = '\u001F';
const FRONT_MATTER = /^---\n(?=[\w-]+:)([^]*?)\n---(?:\n|$)/;

/** Markdown may begin with a tag too, as many a README does. */
export function formatOf(text: string): DocumentFormat {
  if (/^\s*<(!doctype html|html|\?xml)/i.test(text)) return 'html';
  return /^\s*<(!--|[a-z][a-z\d]*[\s/>])/i.test(text) && !/^#{1,6} /m.test(text) ? 'html' : 'markdown';
}

export function outlineOf(text: string, format: DocumentFormat): Outline | Promise<Outline> {
  if (format === 'text') return { sections: [{ level: 0, heading: '', text }] };
  return format === 'html' ? htmlOutline(text) : markdownOutline(text);
}

async function markdownOutline(source: string): Promise<Outline> {
  const { default: MarkdownIt } = await import('markdown-it');
  const [frontMatter = '', fields = ''] = FRONT_MATTER.exec(source) ?? [];
  const text = source.slice(frontMatter.length);
  const lines = text.split('\n');
  const tokens = new MarkdownIt({ html: true }).parse(text, {});
  const starts = [{ level: 0, heading: '', from: 0, to: 0 }];
  for (const [index, { type, tag, level: nesting, map }] of tokens.entries()) {
    if (type !== 'heading_open' || nesting > 0 || !map) continue;
    const words = (tokens[index + 1]?.children ?? []).filter((token) => token.type !== 'html_inline');
    const heading = words.map((token) => (token.type.endsWith('break') ? ' ' : token.content)).join('');
    starts.push({ level: Number(tag[1]), heading: heading.trim(), from: map[0], to: map[1] });
  }
  return {
    title: /^title: *(["']?)(.+)\1$/m.exec(fields)?.[2],
    sections: starts.map(({ level, heading, to }, index) => ({
      level,
      heading,
      text: lines.slice(to, starts[index + 1]?.from).join('\n'),
    })),
  };
}

async function htmlOutline(source: string): Promise<Outline> {
  const { default: readPage } = await import('../web/page-reader.ts');
  const page = readPage({
    url: 'about:blank',
    body: Buffer.from(source.replaceAll(MARK, '')),
    charset: 'utf-8',
    selector: undefined,
    extractLinks: false,
    headingMark: MARK,
  });
  const sections = `0\n${page.text}`.split(MARK).map((part) => {
    const [line = ''] = part.split('\n', 1);
    return { level: Number(line[0]), heading: line.slice(1).trim(), text: part.slice(line.length) };
  });
  return { title: page.title || undefined, sections };
}

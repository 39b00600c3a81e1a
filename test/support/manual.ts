import { globSync, readFileSync } from 'node:fs';
import MarkdownIt from 'markdown-it';

export interface Block {
  /** The page, and the line of the opening fence. */
  place: string;
  language: string;
  text: string;
}

const markdown = new MarkdownIt({ html: true });

/** The Markdown that users read, by its path from the repository's root. */
export const pages = new Map(
  globSync(['*.md', 'docs/*.md'])
    .toSorted()
    .map((path) => [path, markdown.parse(readFileSync(path, 'utf8'), {})]),
);

export function blocksIn(...languages: string[]): Block[] {
  return [...pages].flatMap(([path, tokens]) =>
    tokens
      .filter(({ type, info }) => type === 'fence' && languages.includes(info))
      .map(({ map, info, content }) => ({ place: [path, map![0] + 1].join(':'), language: info, text: content })),
  );
}

export function linksOf(page: string): string[] {
  const inline = pages.get(page)!.flatMap(({ children }) => children ?? []);
  return inline.flatMap((token) => token.attrGet('href') ?? token.attrGet('src') ?? []).map(String);
}

/** As GitHub makes them from headings. */
export function anchorsOf(page: string): string[] {
  const tokens = pages.get(page) ?? [];
  const slugs = tokens
    .filter((_token, index) => tokens[index - 1]?.type === 'heading_open')
    .map(({ children }) => children!.map(({ content }) => content).join(''))
    .map((title) =>
      title
        .toLowerCase()
        .replaceAll(/[^\p{L}\p{N} _-]/gu, '')
        .replaceAll(' ', '-'),
    );
  return slugs.map((slug, index) => {
    const earlier = slugs.slice(0, index).filter((other) => other === slug).length;
    return earlier ? `${slug}-${earlier}` : slug;
  });
}

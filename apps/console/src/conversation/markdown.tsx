import { ExternalLink as ExternalIcon, type LucideIcon, Image } from 'lucide-react';
import { memo, type ReactNode } from 'react';
import ReactMarkdown, { type Components } from 'react-markdown';
import remarkGfm from 'remark-gfm';
import { Code } from '../design/code.tsx';
import { Boundary } from '../shell/boundary.tsx';
import './markdown.css';

const MAX_PARSED_CHARS = 50_000;
const MAX_PAIRS_OF_MARKS = 4_000_000;
const MARK = /[*_~`[\]>]|[-+.)]\s/g;
const PLUGINS = [remarkGfm];

/** A link that a model or a tool wrote. It works only if it leads to the web or to mail, and it shows where. */
export function SafeLink({
  href = '',
  className = 'link',
  children,
}: {
  href?: string;
  className?: string;
  children: ReactNode;
}): ReactNode {
  const url = URL.parse(href);
  if (!url || !/^(https?|mailto):$/.test(url.protocol)) return <span>{children}</span>;
  return (
    <a className={className} href={url.href} title={url.href} target="_blank" rel="noopener noreferrer nofollow">
      {children}
    </a>
  );
}

/** Loading it would tell its host whatever a model put in the address, so the reader decides. */
export function RemoteMedia({
  url = '',
  label,
  icon: Icon = Image,
}: {
  url?: string;
  label?: string;
  icon?: LucideIcon;
}): ReactNode {
  const host = URL.parse(url)?.host;
  return (
    <SafeLink href={url} className="chip">
      <Icon />
      <span className="truncate">{[label, host].filter(Boolean).join(' · ') || 'Not loaded'}</span>
      {host && <ExternalIcon />}
    </SafeLink>
  );
}

const COMPONENTS: Components = {
  a: ({ href, children }) => <SafeLink href={href}>{children}</SafeLink>,
  img: ({ src, alt }) => <RemoteMedia url={src} label={alt} />,
  pre: ({ node }) => {
    const [code] = node!.children;
    const text = code?.type === 'element' && code.children[0]?.type === 'text' ? code.children[0].value : '';
    return <Code text={text.replace(/\n$/, '')} />;
  },
};

/** The parser's time grows with the square of the marks in a paragraph: a few thousand hold the page for a second. */
function isTooHard(text: string): boolean {
  if (text.length > MAX_PARSED_CHARS) return true;
  const pairs = text.split(/\n\r?\n/).reduce((sum, block) => sum + (block.match(MARK)?.length ?? 0) ** 2, 0);
  return pairs > MAX_PAIRS_OF_MARKS;
}

/** HTML in the text is shown as text. */
export const Markdown = memo(({ text }: { text: string }): ReactNode => {
  const plain = <p className="verbatim">{text}</p>;
  return (
    <div className="markdown">
      {isTooHard(text) ? (
        plain
      ) : (
        <Boundary fallback={() => plain}>
          <ReactMarkdown remarkPlugins={PLUGINS} components={COMPONENTS}>
            {text}
          </ReactMarkdown>
        </Boundary>
      )}
    </div>
  );
});

import { ChevronRight } from 'lucide-react';
import { Fragment, type ReactNode, useEffect } from 'react';
import { Link } from 'wouter';

interface PageProps {
  title: string;
  parent?: { label: string; href: string };
  /** Stands after the title. */
  aside?: ReactNode;
  actions?: ReactNode;
  /** `wide` and `slim` are columns that scroll. With `fill`, the children have the whole height and scroll themselves. */
  layout?: 'wide' | 'slim' | 'fill';
  children: ReactNode;
}

export function Page({ title, parent, aside, actions, layout = 'wide', children }: PageProps): ReactNode {
  useEffect(() => {
    document.title = `${title} · Keelson`;
  }, [title]);
  return (
    <div className="page">
      <header className="page-header">
        {parent && (
          <>
            <Link href={parent.href} className="muted">
              {parent.label}
            </Link>
            <ChevronRight className="faint" />
          </>
        )}
        <h1 className="truncate">{title}</h1>
        {aside}
        <div className="row wrap page-actions">{actions}</div>
      </header>
      {layout === 'fill' ? (
        <div className="page-fill">{children}</div>
      ) : (
        <div className="page-scroll">
          <div className={`page-content stack ${layout}`}>{children}</div>
        </div>
      )}
    </div>
  );
}

interface CardProps {
  title?: string;
  description?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export function Card({ title, description, actions, children }: CardProps): ReactNode {
  return (
    <section className="card" aria-label={title}>
      {title && (
        <header className="row">
          <div className="grow">
            <h2>{title}</h2>
            {description && <p className="muted">{description}</p>}
          </div>
          {actions}
        </header>
      )}
      <div className="card-body stack">{children}</div>
    </section>
  );
}

/** A headline figure. Several stand in a `.grid`. */
export function Stat({ label, children }: { label: string; children: ReactNode }): ReactNode {
  return (
    <dl className="card stat">
      <dt>{label}</dt>
      <dd className="numeric">{children}</dd>
    </dl>
  );
}

/** Labelled values. Those that are `undefined` are left out. */
export function Facts({ facts }: { facts: Record<string, ReactNode> }): ReactNode {
  return (
    <dl className="facts">
      {Object.entries(facts).map(
        ([label, value]) =>
          value !== undefined && (
            <Fragment key={label}>
              <dt>{label}</dt>
              <dd>{value}</dd>
            </Fragment>
          ),
      )}
    </dl>
  );
}

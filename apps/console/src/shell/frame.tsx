import { BookOpen, Compass, LogOut, Menu, TriangleAlert } from 'lucide-react';
import { type ReactNode, Suspense, useState } from 'react';
import { Link, Redirect, Route, Switch, useLocation } from 'wouter';
import { Button, IconButton } from '../design/button.tsx';
import { Empty, Loading } from '../design/states.tsx';
import { describe, useMe } from './account.ts';
import { ROOT } from './address.ts';
import { Boundary } from './boundary.tsx';
import { signOut } from './credential.ts';
import logo from './logo.svg';
import { GROUPS, type Section, sectionsFor } from './section.ts';
import { ThemeButton } from './theme.tsx';

/** The navigation, and the page that it leads to. */
export function Frame(): ReactNode {
  const sections = sectionsFor(useMe());
  const [path] = useLocation();
  const [isMenuOpen, setMenuOpen] = useState(false);
  const current = sections.find(({ href }) => `${path}/`.startsWith(`${href}/`));
  return (
    <div className="frame" data-menu-open={isMenuOpen}>
      <Button className="skip" onClick={() => document.querySelector('main')!.focus()}>
        Skip to the page
      </Button>
      <aside className="sidebar">
        <div className="brand row">
          <img src={logo} alt="" />
          <span className="grow">Keelson</span>
          <IconButton
            className="narrow-only"
            label="Menu"
            icon={Menu}
            aria-expanded={isMenuOpen}
            onClick={() => setMenuOpen(!isMenuOpen)}
          />
        </div>
        <Navigation sections={sections} current={current} onLeave={() => setMenuOpen(false)} />
        <Account />
      </aside>
      <main tabIndex={-1}>
        <Boundary key={current?.href} fallback={(error) => <Broken error={error} />}>
          <Suspense fallback={<Loading />}>
            <Switch>
              {sections.flatMap(({ routes }) =>
                Object.entries(routes).map(([pattern, Page]) => (
                  <Route key={pattern} path={pattern}>
                    <Page />
                  </Route>
                )),
              )}
              {sections[0] && (
                <Route path="/">
                  <Redirect to={sections[0].href} replace />
                </Route>
              )}
              <Route>
                <Empty icon={Compass} title="Nothing here">
                  There is no such page, or this credential may not use it.
                </Empty>
              </Route>
            </Switch>
          </Suspense>
        </Boundary>
      </main>
    </div>
  );
}

function Navigation({
  sections,
  current,
  onLeave,
}: {
  sections: Section[];
  current?: Section;
  onLeave: () => void;
}): ReactNode {
  return (
    <nav aria-label="Main">
      {GROUPS.filter((group) => sections.some((section) => section.group === group)).map((group) => (
        <div key={group} role="group" aria-label={group}>
          <p aria-hidden>{group}</p>
          {sections
            .filter((section) => section.group === group)
            .map(({ href, label, icon: Icon, Count }) => (
              <Link key={href} href={href} aria-current={href === current?.href ? 'page' : undefined} onClick={onLeave}>
                <Icon />
                <span className="grow">{label}</span>
                {Count && <Count />}
              </Link>
            ))}
        </div>
      ))}
      <a href={`${ROOT}/docs`} target="_blank" className="reference">
        <BookOpen />
        API reference
      </a>
    </nav>
  );
}

function Account(): ReactNode {
  const { name, kind } = describe(useMe());
  return (
    <footer className="account row">
      <div className="grow">
        <div className="truncate">{name}</div>
        <small className="faint truncate">{kind}</small>
      </div>
      <ThemeButton />
      <IconButton label="Sign out" icon={LogOut} onClick={() => signOut()} />
    </footer>
  );
}

function Broken({ error }: { error: Error }): ReactNode {
  return (
    <Empty
      icon={TriangleAlert}
      title="This page could not be shown"
      action={<Button onClick={() => location.reload()}>Reload</Button>}
    >
      {error.message}
    </Empty>
  );
}

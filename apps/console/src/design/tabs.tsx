import type { KeyboardEvent, ReactNode } from 'react';

interface TabsProps<Name extends string> {
  label: string;
  /** Each tab's name and what it says. */
  tabs: Record<Name, ReactNode>;
  value: Name;
  onChange: (name: Name) => void;
}

const STEPS: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1 };

export function Tabs<Name extends string>({ label, tabs, value, onChange }: TabsProps<Name>): ReactNode {
  const names = Object.keys(tabs) as Name[];
  function move({ key, currentTarget }: KeyboardEvent): void {
    const step = STEPS[key];
    if (!step) return;
    const index = (names.indexOf(value) + step + names.length) % names.length;
    (currentTarget.children[index] as HTMLElement).focus();
    onChange(names[index]!);
  }
  return (
    <div className="tabs" role="tablist" aria-label={label} onKeyDown={move}>
      {names.map((name) => (
        <button
          key={name}
          type="button"
          role="tab"
          aria-selected={name === value}
          tabIndex={name === value ? 0 : -1}
          onClick={() => onChange(name)}
        >
          {tabs[name]}
        </button>
      ))}
    </div>
  );
}

import { Ban, CircleCheck, CirclePause, CircleX, Link2, LoaderCircle, type LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Activity } from './activity.ts';
import { kindOf } from './kinds.ts';
import type { Step } from './steps.ts';

const SHOWN_TOOLS = 6;
const MARKS: Record<string, LucideIcon> = {
  running: LoaderCircle,
  waiting: CirclePause,
  completed: CircleCheck,
  failed: CircleX,
};

interface StepHeadProps {
  step: Step;
  activity?: Activity;
  onPick?: () => void;
  /** Stands at the end of the first line. */
  children?: ReactNode;
}

export function StepHead({
  step: { name, type, detail, when, stored, tools },
  activity,
  onPick,
  children,
}: StepHeadProps): ReactNode {
  const { label, icon: Icon, tone } = kindOf(type);
  const about = detail ? `${label} · ${detail}` : label;
  // A set of tools has one entry here, so those that were called join the list by their own names.
  const names = [
    ...new Set([
      ...tools.slice(0, SHOWN_TOOLS),
      ...(activity?.tools
        .entries()
        .filter(([, isAtWork]) => isAtWork)
        .map(([tool]) => tool)
        .take(SHOWN_TOOLS) ?? []),
    ]),
  ];
  return (
    <div className="step-head">
      <div className="row">
        <span className="step-icon" data-tone={tone}>
          <Icon />
        </span>
        <div className="grow">
          <div className="step-name row">
            {onPick ? (
              <button type="button" className="truncate" title={`Show ${name} in the definition`} onClick={onPick}>
                {name}
              </button>
            ) : (
              <span className="truncate" title={name}>
                {name}
              </span>
            )}
            {stored && (
              <Link2 role="img" className="faint" aria-label={`The stored agent ${stored}`}>
                <title>{`The stored agent ${stored}`}</title>
              </Link2>
            )}
          </div>
          <small className="faint truncate" title={about}>
            {about}
          </small>
        </div>
        {activity && <Mark activity={activity} />}
        {children}
      </div>
      {when && (
        <code className="step-when truncate" title={when}>
          when {when}
        </code>
      )}
      {names.length > 0 && (
        <div className="step-tools">
          {names.map((tool) => (
            <code key={tool} className="truncate" data-at-work={activity?.tools.get(tool)}>
              {tool}
            </code>
          ))}
          {tools.length > SHOWN_TOOLS && <code>+{tools.length - SHOWN_TOOLS}</code>}
        </div>
      )}
    </div>
  );
}

function Mark({ activity: { status, count } }: { activity: Activity }): ReactNode {
  const Icon = MARKS[status] ?? Ban;
  return (
    <span className="step-mark row numeric" title={status}>
      {count > 1 && `×${count}`}
      <Icon role="img" aria-label={status} className={status === 'running' ? 'spin' : undefined} />
    </span>
  );
}

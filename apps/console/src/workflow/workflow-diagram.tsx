import { ChevronDown, ChevronRight } from 'lucide-react';
import { createContext, type ReactNode, use, useEffect, useMemo, useRef, useState } from 'react';
import type { WireEvent } from '#client/index';
import type { Path } from '#core';
import { Button, IconButton } from '../design/button.tsx';
import { type Activity, activityOf } from './activity.ts';
import { StepHead } from './step-head.tsx';
import { type Directory, type Group, rootStep, type Step } from './steps.ts';
import './workflow.css';

/** These are pixels, as in workflow.css. */
const LANE_WIDTH = 156;
const FRAME_INSET = 26;
const RAIL_INSET = 24;
const OPEN_WIDTH = LANE_WIDTH + FRAME_INSET + RAIL_INSET;
const MARGINS = 32;
/** About how many agents are drawn before anyone asks for more, and how many of one list. */
const FIRST_DRAWN = 150;
const FIRST_LISTED = 12;
const FRAMED = new Set(['sequential', 'parallel', 'loop', 'map']);
const LIVE = ':is([data-status=running], [data-status=waiting])';
const NO_EVENTS: WireEvent[] = [];

/** What a step may take up. Each group shares its own out among its steps. */
interface Room {
  width: number;
  agents: number;
}

const Diagram = createContext<{ activity: Map<string, Activity>; onPick?: (path: Path) => void }>({
  activity: new Map(),
});

interface WorkflowDiagramProps {
  name: string;
  /** It may be a draft with faults. */
  definition: unknown;
  directory: Directory;
  /** A session's log, whose latest run lights the agents up. */
  events?: readonly WireEvent[];
  onPick?: (path: Path) => void;
}

/** An agent and all below it, from top to bottom. It keeps to the width that it has, and folds what does not fit. */
export function WorkflowDiagram({
  name,
  definition,
  directory,
  events = NO_EVENTS,
  onPick,
}: WorkflowDiagramProps): ReactNode {
  const [width, setWidth] = useState(0);
  const figure = useRef<HTMLElement>(null);
  useEffect(() => {
    const element = figure.current!;
    const observer = new ResizeObserver(() => setWidth(element.offsetWidth));
    observer.observe(element);
    return () => observer.disconnect();
  }, []);
  const root = useMemo(() => rootStep(name, definition, directory), [name, definition, directory]);
  const shared = useMemo(() => ({ activity: activityOf(events), onPick }), [events, onPick]);
  // It follows the run, unless someone is looking around in it.
  useEffect(() => {
    if (!figure.current!.matches(':hover, :focus-within'))
      figure.current!.querySelector(`${LIVE}:not(:has(${LIVE})) > .step-head`)?.scrollIntoView({ block: 'nearest' });
  }, [events, width]);
  return (
    <figure ref={figure} className="workflow" aria-label="Workflow" tabIndex={0}>
      <Diagram value={shared}>
        {width > 0 && <StepView step={root} room={{ width: width - MARGINS, agents: FIRST_DRAWN }} />}
      </Diagram>
    </figure>
  );
}

function isLive(activity: Activity | undefined): boolean {
  return activity?.status === 'running' || activity?.status === 'waiting';
}

function StepView({ step, room }: { step: Step; room: Room }): ReactNode {
  const { activity: all, onPick } = use(Diagram);
  const activity = all.get(step.branch);
  const groups = useMemo(() => step.groups(), [step]);
  const [wish, setWish] = useState<boolean>();
  const count = groups.reduce((sum, { steps }) => sum + steps.length, 0);
  const fits = room.width >= OPEN_WIDTH && room.agents >= Math.min(count, FIRST_LISTED);
  const isOpen = count > 0 && (wish ?? (fits || isLive(activity)));
  const isFrame = isOpen && FRAMED.has(groups[0]!.kind);
  const inside = { width: room.width - (isFrame ? FRAME_INSET : 0), agents: room.agents / groups.length - 1 };
  const { path } = step;
  return (
    <div
      className={isFrame ? 'step framed' : 'step'}
      role="group"
      aria-label={step.name}
      data-status={activity?.status}
    >
      <StepHead step={step} activity={activity} onPick={onPick && path && (() => onPick(path))}>
        {count > 0 && (
          <IconButton
            label={`${isOpen ? 'Fold' : 'Unfold'} ${step.name} (${count})`}
            icon={isOpen ? ChevronDown : ChevronRight}
            aria-expanded={isOpen}
            onClick={() => setWish(!isOpen)}
          />
        )}
      </StepHead>
      {isOpen &&
        groups.map((group) => <GroupView key={group.kind} group={group} room={inside} isBeside={groups.length > 1} />)}
    </div>
  );
}

function GroupView({
  group: { kind, steps },
  room,
  isBeside,
}: {
  group: Group;
  room: Room;
  isBeside: boolean;
}): ReactNode {
  const { activity } = use(Diagram);
  const [listed, setListed] = useState(FIRST_LISTED);
  const shown = [...steps.entries()].filter(([index, { branch }]) => index < listed || isLive(activity.get(branch)));
  const isChain = kind === 'sequential' || kind === 'loop' || kind === 'map';
  // A lone step that hung straight below its caller would read as the next in a sequence.
  const canFan =
    !isBeside &&
    steps.length > 1 &&
    steps.every((step) => room.width / steps.length >= (step.groups().length > 0 ? OPEN_WIDTH : LANE_WIDTH));
  const layout = isChain ? 'chain' : canFan ? 'fan' : 'rail';
  const widths = {
    chain: room.width - (kind === 'loop' ? RAIL_INSET : 0),
    fan: room.width / steps.length,
    rail: room.width - RAIL_INSET,
  };
  const each = { width: widths[layout], agents: room.agents / Math.min(steps.length, FIRST_LISTED) };
  return (
    <div className="steps" data-kind={kind} data-layout={layout}>
      {!FRAMED.has(kind) && <small className="steps-label">{kind}</small>}
      <ol>
        {shown.map(([index, step]) => (
          <li key={index}>
            <StepView step={step} room={index < FIRST_LISTED ? each : { ...each, agents: 0 }} />
          </li>
        ))}
        {shown.length < steps.length && (
          <li>
            <Button onClick={() => setListed(listed * 4)}>{steps.length - shown.length} more</Button>
          </li>
        )}
      </ol>
    </div>
  );
}

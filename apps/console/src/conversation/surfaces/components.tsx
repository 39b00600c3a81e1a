import type { ComponentNode } from '@a2ui/web_core/v0_9';
import { AudioLines, Video } from 'lucide-react';
import { type ComponentType, type ReactNode, useState } from 'react';
import { Button } from '../../design/button.tsx';
import { Dialog } from '../../design/dialog.tsx';
import { Tabs } from '../../design/tabs.tsx';
import { Markdown, RemoteMedia } from '../markdown.tsx';
import { Icon } from './icons.tsx';
import { CheckBox, ChoicePicker, DateTimeInput, Slider, TextField } from './inputs.tsx';
import { type Bound, Child, textOf } from './node.tsx';

interface BoxProps {
  children?: ComponentNode[];
  justify?: string;
  align?: string;
  direction?: 'vertical' | 'horizontal';
}

function Box({ children = [], justify = 'start', align = 'stretch', direction = 'vertical' }: BoxProps): ReactNode {
  const justifyContent = justify.replace(/[A-Z]/, (letter) => `-${letter.toLowerCase()}`);
  return (
    <div className={`surface-box ${direction}`} style={{ justifyContent, alignItems: align }}>
      {children.map((node) => (
        <Child key={node.id} node={node} />
      ))}
    </div>
  );
}

function Text({ text, variant = 'body' }: { text: Bound; variant?: string }): ReactNode {
  return (
    <div className="surface-text" data-variant={variant}>
      <Markdown text={textOf(text)} />
    </div>
  );
}

function TabSet({ tabs }: { tabs: { title: Bound; child: ComponentNode }[] }): ReactNode {
  const [index, setIndex] = useState('0');
  const titles = Object.fromEntries(tabs.map(({ title }, at) => [String(at), textOf(title)]));
  return (
    <div className="stack">
      <Tabs label="Sections" tabs={titles} value={index} onChange={setIndex} />
      <Child node={tabs[Number(index)]?.child} />
    </div>
  );
}

function Modal({ trigger, content }: { trigger: ComponentNode; content: ComponentNode }): ReactNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <div onClick={() => setOpen(true)}>
        <Child node={trigger} />
      </div>
      {isOpen && (
        <Dialog title="From the agent" onClose={() => setOpen(false)}>
          <Child node={content} />
        </Dialog>
      )}
    </>
  );
}

interface ActionButtonProps {
  child: ComponentNode;
  variant?: 'default' | 'primary' | 'borderless';
  action?: () => unknown;
  isValid?: boolean;
  validationErrors?: string[];
}

const VARIANTS = { default: 'plain', primary: 'primary', borderless: 'ghost' } as const;

function ActionButton({
  child,
  variant = 'default',
  action,
  isValid = true,
  validationErrors,
}: ActionButtonProps): ReactNode {
  return (
    <Button variant={VARIANTS[variant]} disabled={!isValid} title={validationErrors?.[0]} onClick={() => action?.()}>
      <Child node={child} />
    </Button>
  );
}

interface MediaProps {
  url: Bound;
  description?: Bound;
}

/** A2UI's basic catalog, in the console's own controls. */
export const COMPONENTS: Record<string, ComponentType<never>> = {
  Text,
  Icon,
  Image: ({ url, description }: MediaProps) => <RemoteMedia url={textOf(url)} label={textOf(description)} />,
  Video: ({ url }: MediaProps) => <RemoteMedia url={textOf(url)} icon={Video} />,
  AudioPlayer: ({ url, description }: MediaProps) => (
    <RemoteMedia url={textOf(url)} label={textOf(description)} icon={AudioLines} />
  ),
  Row: (props: BoxProps) => <Box {...props} direction="horizontal" />,
  Column: Box,
  List: Box,
  Card: ({ child }: { child: ComponentNode }) => (
    <div className="card surface-card">
      <Child node={child} />
    </div>
  ),
  Tabs: TabSet,
  Modal,
  Divider: ({ axis }: { axis?: 'horizontal' | 'vertical' }) => <hr aria-orientation={axis} />,
  Button: ActionButton,
  TextField,
  CheckBox,
  ChoicePicker,
  Slider,
  DateTimeInput,
};

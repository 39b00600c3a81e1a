import type { Json, JsonObject } from '#core';

/** A component with its children inside it. `surface` flattens these, and gives an id to those that have none. */
export class UiNode {
  constructor(
    readonly component: string,
    readonly props: object,
  ) {}
}

/** A JSON Pointer into the surface's data. Inside a template, one without a leading "/" is read from the item. */
export type Binding = { path: string };
/** A function of the catalog, which the renderer evaluates. */
export type Call = { call: string; args: JsonObject; returnType?: string };
export type Dynamic<Value> = Value | Binding | Call;
export type Action = { event: { name: string; context?: JsonObject } } | { functionCall: Call };
export type Children = UiNode[] | { path: string; componentId: UiNode };

type Text = Dynamic<string>;
type Align = 'start' | 'center' | 'end' | 'stretch';

interface Common {
  /** Give one to what a later update replaces. */
  id?: string;
  weight?: number;
  accessibility?: { label?: Text; description?: Text };
}

interface Checked {
  checks?: { condition: Dynamic<boolean>; message: string }[];
}

interface Line {
  children: Children;
  justify?: Align | 'spaceAround' | 'spaceBetween' | 'spaceEvenly';
  align?: Align;
}

export function bind(path: string): Binding {
  return { path };
}

/** Children that repeat `template` for each item of a list in the data. */
export function each(path: string, template: UiNode): Children {
  return { path, componentId: template };
}

/** An action that goes back to the agent. `context` may hold bindings. */
export function event(name: string, context?: Record<string, Exclude<Json, null>>): Action {
  return { event: { name, ...(context && { context }) } };
}

/** The builder for a component of any catalog. */
export function component<Props extends object>(name: string): (props: Props & Common) => UiNode {
  return (props) => new UiNode(name, props);
}

/** The components of the basic catalog. */
export const ui = {
  Text: component<{ text: Text; variant?: 'h1' | 'h2' | 'h3' | 'h4' | 'h5' | 'caption' | 'body' }>('Text'),
  Image: component<{
    url: Text;
    description?: Text;
    fit?: 'contain' | 'cover' | 'fill' | 'none' | 'scaleDown';
    variant?: 'icon' | 'avatar' | 'smallFeature' | 'mediumFeature' | 'largeFeature' | 'header';
  }>('Image'),
  Icon: component<{ name: string | { svgPath: string } | Binding }>('Icon'),
  Video: component<{ url: Text }>('Video'),
  AudioPlayer: component<{ url: Text; description?: Text }>('AudioPlayer'),
  Row: component<Line>('Row'),
  Column: component<Line>('Column'),
  List: component<{
    children: Children;
    direction?: 'vertical' | 'horizontal';
    align?: Align;
    listStyle?: 'ordered' | 'unordered' | 'none';
  }>('List'),
  Card: component<{ child: UiNode }>('Card'),
  Tabs: component<{ tabs: { title: Text; child: UiNode }[] }>('Tabs'),
  Modal: component<{ trigger: UiNode; content: UiNode }>('Modal'),
  Divider: component<{ axis?: 'horizontal' | 'vertical' }>('Divider'),
  Button: component<Checked & { child: UiNode; action: Action; variant?: 'default' | 'primary' | 'borderless' }>(
    'Button',
  ),
  TextField: component<
    Checked & {
      label: Text;
      value?: Text;
      variant?: 'longText' | 'number' | 'shortText' | 'obscured';
      validationRegexp?: string;
    }
  >('TextField'),
  CheckBox: component<Checked & { label: Text; value: Dynamic<boolean> }>('CheckBox'),
  ChoicePicker: component<
    Checked & {
      options: { label: Text; value: string }[];
      value: Dynamic<string[]>;
      label?: Text;
      variant?: 'multipleSelection' | 'mutuallyExclusive';
      displayStyle?: 'checkbox' | 'chips';
      filterable?: boolean;
    }
  >('ChoicePicker'),
  Slider: component<Checked & { value: Dynamic<number>; max: number; min?: number; label?: Text }>('Slider'),
  DateTimeInput: component<
    Checked & { value: Text; label?: Text; enableDate?: boolean; enableTime?: boolean; min?: Text; max?: Text }
  >('DateTimeInput'),
};

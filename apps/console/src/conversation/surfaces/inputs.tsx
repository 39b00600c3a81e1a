import { type ChangeEvent, type ReactNode, useState } from 'react';
import { Checkbox, Field, Input, SearchInput, Textarea } from '../../design/fields.tsx';
import { type Bound, textOf, write } from './node.tsx';

interface InputProps<Value> {
  label?: Bound;
  value: Bound<Value>;
  validationErrors?: string[];
}

const TYPES: Record<string, string> = { number: 'number', obscured: 'password' };

export function TextField({
  label,
  value,
  variant = '',
  validationErrors,
}: InputProps<string> & { variant?: string }): ReactNode {
  const [isTouched, setTouched] = useState(false);
  const control = {
    value: textOf(value),
    onChange: ({ target }: ChangeEvent<HTMLInputElement | HTMLTextAreaElement>) => write(value, target.value),
    onBlur: () => setTouched(true),
  };
  return (
    <Field label={textOf(label)} error={isTouched ? validationErrors?.[0] : undefined}>
      {variant === 'longText' ? <Textarea {...control} /> : <Input {...control} type={TYPES[variant]} />}
    </Field>
  );
}

export function CheckBox({ label, value }: InputProps<boolean>): ReactNode {
  return (
    <Checkbox
      label={textOf(label)}
      checked={value?.value === true}
      onChange={({ target }) => write(value, target.checked)}
    />
  );
}

interface PickerProps extends InputProps<string[]> {
  options?: { label: Bound; value: string }[];
  variant?: string;
  filterable?: boolean;
}

export function ChoicePicker({
  label,
  value,
  options = [],
  variant,
  filterable,
  validationErrors,
}: PickerProps): ReactNode {
  const [filter, setFilter] = useState('');
  const isSeveral = variant === 'multipleSelection';
  const chosen = [value?.value ?? []].flat();
  const toggled = (option: string): string[] =>
    chosen.includes(option) ? chosen.filter((each) => each !== option) : [...chosen, option];
  return (
    <Field label={textOf(label)} hint={validationErrors?.[0]}>
      {filterable && <SearchInput label="Filter" value={filter} onChange={({ target }) => setFilter(target.value)} />}
      <div className="row wrap choices" role="group" aria-label={textOf(label)}>
        {options
          .filter((option) => textOf(option.label).toLowerCase().includes(filter.toLowerCase()))
          .map((option) => (
            <Checkbox
              key={option.value}
              type={isSeveral ? 'checkbox' : 'radio'}
              label={textOf(option.label)}
              checked={chosen.includes(option.value)}
              onChange={() => write(value, isSeveral ? toggled(option.value) : [option.value])}
            />
          ))}
      </div>
    </Field>
  );
}

export function Slider({
  label,
  value,
  min = 0,
  max,
  validationErrors,
}: InputProps<number> & { min?: number; max: number }): ReactNode {
  return (
    <Field label={`${textOf(label)} ${textOf(value)}`} error={validationErrors?.[0]}>
      <Input
        type="range"
        min={min}
        max={max}
        step={max - min > 1 ? 1 : 0.01}
        value={textOf(value)}
        onChange={({ target }) => write(value, target.valueAsNumber)}
      />
    </Field>
  );
}

interface DateTimeProps extends InputProps<string> {
  enableDate?: boolean;
  enableTime?: boolean;
  min?: Bound;
  max?: Bound;
}

export function DateTimeInput({
  label,
  value,
  enableDate,
  enableTime,
  min,
  max,
  validationErrors,
}: DateTimeProps): ReactNode {
  const type = enableTime ? (enableDate ? 'datetime-local' : 'time') : 'date';
  // A browser's input takes just its own part of an ISO 8601 text.
  const part = { date: /^[\d-]{10}/, time: /\d\d:\d\d/, 'datetime-local': /^[\d-]{10}T\d\d:\d\d/ }[type];
  const cut = (property: Bound): string => part.exec(textOf(property))?.[0] ?? '';
  return (
    <Field label={textOf(label)} hint={validationErrors?.[0]}>
      <Input
        type={type}
        value={cut(value)}
        min={cut(min)}
        max={cut(max)}
        onChange={({ target }) => write(value, target.value)}
      />
    </Field>
  );
}

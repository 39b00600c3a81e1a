import type { ReactNode } from 'react';
import type { Budget } from '#core';
import type { NumberSpecs } from '../../design/form-fields.tsx';
import { Form } from '../../design/form.tsx';
import { Card } from '../../design/layout.tsx';

export const BUDGET: NumberSpecs<keyof Budget> = {
  tokensPerDay: { label: 'Tokens a day', hint: 'Input and output together.', min: 0 },
  costPerMonth: { label: 'US dollars a month', hint: "The operator's models then need a price.", min: 0, step: 'any' },
};

interface SettingProps {
  title: string;
  description: string;
  /** Without it, the fields can only be read. */
  onSave?: (fields: FormData) => Promise<unknown>;
  children: ReactNode;
}

/** A group of fields that are saved together. */
export function Setting({ onSave, children, ...card }: SettingProps): ReactNode {
  return (
    <Card {...card}>
      {onSave ? (
        <Form submit="Save" onSubmit={onSave}>
          {children}
        </Form>
      ) : (
        <fieldset className="stack" disabled>
          {children}
        </fieldset>
      )}
    </Card>
  );
}

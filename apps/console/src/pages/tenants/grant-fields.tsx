import type { ReactNode } from 'react';
import type { Grants } from '#core';
import { ListField, listIn } from '../../design/form-fields.tsx';

const NAMES = 'One name on each line, or * for all.';

export function GrantFields({ grants }: { grants: Partial<Grants> }): ReactNode {
  return (
    <div className="pairs">
      <ListField name="providers" label="Model providers" hint={NAMES} example="None" values={grants.providers} />
      <ListField name="tools" label="Extensions' tools" hint={NAMES} example="None" values={grants.tools} />
      <ListField name="agents" label="Shared agents" hint={NAMES} example="None" values={grants.agents} />
      <ListField
        name="egress"
        label="Private addresses"
        hint="Such as 10.0.0.0/8, or with a port."
        example="None"
        values={grants.egress}
      />
    </div>
  );
}

export function grantsIn(fields: FormData): Grants {
  return {
    providers: listIn(fields, 'providers'),
    tools: listIn(fields, 'tools'),
    agents: listIn(fields, 'agents'),
    egress: listIn(fields, 'egress'),
  };
}

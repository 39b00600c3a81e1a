import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { OidcSettings, RunBudget, TenantSettings } from '#core';
import type { SettingsChanges } from '#core/api/tenants';
import { useChanged } from '../../design/actions.tsx';
import { Field, Input } from '../../design/fields.tsx';
import { ListField, listIn, NumberFields, numbersIn, type NumberSpecs } from '../../design/form-fields.tsx';
import { textIn } from '../../design/form.tsx';
import { Page } from '../../design/layout.tsx';
import { Loaded } from '../../design/states.tsx';
import { hasScope, useClient, useMe } from '../../shell/account.ts';
import { BUDGET, Setting } from './setting.tsx';

const RUN_BUDGET: NumberSpecs<keyof RunBudget> = {
  tokens: { ...BUDGET.tokensPerDay, label: 'Tokens' },
  cost: { ...BUDGET.costPerMonth, label: 'US dollars' },
};
const RETENTION: NumberSpecs<'sessionDays'> = { sessionDays: { label: 'Days to keep an idle session', min: 1 } };

export default function Settings(): ReactNode {
  const { settings } = useClient();
  const query = useQuery({ queryKey: ['settings'], queryFn: ({ signal }) => settings.get({ signal }) });
  return (
    <Page title="Settings" layout="slim">
      <Loaded query={query}>{(current) => <Groups current={current} />}</Loaded>
    </Page>
  );
}

function Groups({ current }: { current: TenantSettings }): ReactNode {
  const { settings } = useClient();
  const canManage = hasScope(useMe(), 'manage');
  const changed = useChanged('settings');
  function saving(read: (fields: FormData) => SettingsChanges): ((fields: FormData) => Promise<void>) | undefined {
    return canManage ? (fields) => settings.update(read(fields)).then(() => changed('Settings saved')) : undefined;
  }
  return (
    <>
      <Setting
        title="Origins"
        description="The web pages that may call the API from a browser."
        onSave={saving((fields) => ({ corsOrigins: listIn(fields, 'origins') }))}
      >
        <ListField
          name="origins"
          label="Allowed origins"
          hint="One on each line, or * for all."
          example="https://app.example.com"
          values={current.corsOrigins}
        />
      </Setting>
      <Setting
        title="OpenID Connect"
        description="Lets your end users call agents with tokens of your own identity provider. Empty the issuer to turn it off."
        onSave={saving((fields) => ({ oidc: oidcIn(fields) }))}
      >
        <OidcFields oidc={current.oidc} />
      </Setting>
      <Setting
        title="Budget of each user"
        description="A user who has spent it is refused until the next day or month, in UTC."
        onSave={saving((fields) => ({ userBudget: numbersIn(fields, BUDGET, undefined) }))}
      >
        <NumberFields specs={BUDGET} values={current.userBudget} unset="No limit" />
      </Setting>
      <Setting
        title="Budget of each run"
        description="A run that has spent it fails at its next model call."
        onSave={saving((fields) => ({ runBudget: numbersIn(fields, RUN_BUDGET, undefined) }))}
      >
        <NumberFields specs={RUN_BUDGET} values={current.runBudget} unset="No limit" />
      </Setting>
      <Setting
        title="Retention"
        description="Sessions that are idle for longer are deleted for good, also those that are so already."
        onSave={saving((fields) => ({ retention: numbersIn(fields, RETENTION, undefined) }))}
      >
        <NumberFields specs={RETENTION} values={current.retention} unset="No limit" />
      </Setting>
    </>
  );
}

function OidcFields({ oidc }: { oidc?: OidcSettings }): ReactNode {
  return (
    <div className="pairs">
      <Field label="Issuer" hint="Exactly as in the tokens' iss.">
        <Input name="issuer" type="url" defaultValue={oidc?.issuer} placeholder="https://login.example.com/" />
      </Field>
      <Field label="Audience" hint="As in the tokens' aud.">
        <Input name="audience" defaultValue={oidc?.audience} />
      </Field>
      <Field label="URL of the signing keys">
        <Input
          name="jwksUrl"
          type="url"
          defaultValue={oidc?.jwksUrl}
          placeholder="From the issuer's discovery document"
        />
      </Field>
      <Field label="Claim with the user's id">
        <Input name="userClaim" defaultValue={oidc?.userClaim} placeholder="sub" />
      </Field>
    </div>
  );
}

function oidcIn(fields: FormData): OidcSettings | null {
  const [issuer, audience = '', jwksUrl, userClaim] = ['issuer', 'audience', 'jwksUrl', 'userClaim'].map(
    (name) => textIn(fields, name) || undefined,
  );
  return issuer ? { issuer, audience, jwksUrl, userClaim } : null;
}

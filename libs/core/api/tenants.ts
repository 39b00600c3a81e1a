import { z } from 'zod';
import { Budget } from '../budget.ts';
import { Name } from '../names.ts';
import { TenantSettings } from '../tenant-settings.ts';
import { Grants } from '../tenant.ts';

const Count = z.int().min(1).max(1e9);

/** One that is left out is the operator's default, from `[limits]`. */
export const TenantLimits = z.strictObject({
  requestsPerMinute: Count.optional(),
  requestsPerSecond: Count.optional().describe("Bounds a burst. Without it, a minute's requests may come at once."),
  userRequestsPerMinute: Count.optional().describe('For each end user.'),
  liveRuns: Count.optional().describe('Runs that are at work at once. Those that wait do not count.'),
});
export type TenantLimits = z.infer<typeof TenantLimits>;

export const TenantRecord = z.object({
  id: Name,
  grants: Grants,
  budget: Budget,
  limits: TenantLimits,
  suspended: z.boolean(),
  settings: TenantSettings,
});
export type TenantRecord = z.infer<typeof TenantRecord>;

export const NewTenant = z
  .strictObject({ id: Name, grants: Grants.prefault({}), budget: Budget.default({}), limits: TenantLimits.default({}) })
  .meta({ example: { id: 'acme', grants: { providers: ['*'] } } });
export type NewTenant = z.infer<typeof NewTenant>;

export const CreatedTenant = z.object({ id: Name, apiKey: z.string().describe('Shown only this once.') });
export type CreatedTenant = z.infer<typeof CreatedTenant>;

type Changes<Shape extends z.ZodRawShape> = {
  [Key in keyof Shape]: z.ZodOptional<z.ZodNullable<Shape[Key] extends z.ZodDefault<infer Inner> ? Inner : Shape[Key]>>;
};

/** Each field that is given replaces the one before, and `null` puts it back to its default. */
function changesOf<Shape extends z.ZodRawShape>({ shape }: z.ZodObject<Shape>): z.ZodObject<Changes<Shape>> {
  const fields = Object.entries(shape).map(([key, field]) => [
    key,
    z.nullish(field instanceof z.ZodDefault ? field.unwrap() : field),
  ]);
  return z
    .strictObject(Object.fromEntries(fields) as Changes<Shape>)
    .describe('Each field that is given replaces the one before; null removes it.');
}

export const TenantChanges = z
  .strictObject({
    grants: changesOf(Grants),
    budget: changesOf(Budget),
    limits: changesOf(TenantLimits),
    suspended: z.boolean().describe("Stops the tenant's runs, and refuses its keys and tokens."),
  })
  .partial()
  .meta({ example: { budget: { tokensPerDay: 1_000_000 } } });
export type TenantChanges = z.infer<typeof TenantChanges>;

export const SettingsChanges = changesOf(TenantSettings).meta({
  example: { corsOrigins: ['https://app.example.com'] },
});
export type SettingsChanges = z.infer<typeof SettingsChanges>;

import type { z } from 'zod';
import { Name } from '../names.ts';
import { ProviderDefinition } from '../provider.ts';

export const NamedProvider = ProviderDefinition.extend({ name: Name });
export type NamedProvider = z.infer<typeof NamedProvider>;

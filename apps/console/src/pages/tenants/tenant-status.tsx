import type { ReactNode } from 'react';
import { Status } from '../../design/badge.tsx';

export function TenantStatus({ suspended }: { suspended: boolean }): ReactNode {
  return <Status status={suspended ? 'suspended' : 'active'} tone={suspended ? 'danger' : 'success'} />;
}

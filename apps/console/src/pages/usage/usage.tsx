import type { ReactNode } from 'react';
import { Page } from '../../design/layout.tsx';
import { Report } from './report.tsx';

export default function Usage(): ReactNode {
  return (
    <Page title="Usage">
      <Report />
    </Page>
  );
}

import type { ReactNode } from 'react';
import { Page } from '../../design/layout.tsx';
import { KeyList } from './key-list.tsx';

export default function Keys(): ReactNode {
  return (
    <Page title="Keys">
      <KeyList />
    </Page>
  );
}

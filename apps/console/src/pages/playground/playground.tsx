import type { ReactNode } from 'react';
import { useSegment } from '../../shell/address.ts';
import { Chat } from './chat.tsx';
import { NewChat } from './new-chat.tsx';
import './playground.css';

export function Playground(): ReactNode {
  const id = useSegment('id');
  return id ? <Chat key={id} sessionId={id} /> : <NewChat />;
}

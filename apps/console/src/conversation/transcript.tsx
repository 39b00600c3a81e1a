import { defaultRangeExtractor, useVirtualizer } from '@tanstack/react-virtual';
import { ArrowDown, LoaderCircle } from 'lucide-react';
import {
  type KeyboardEvent,
  memo,
  type MouseEvent,
  type ReactNode,
  useCallback,
  useLayoutEffect,
  useMemo,
  useRef,
  useState,
} from 'react';
import { Button } from '../design/button.tsx';
import { Note } from '../design/note.tsx';
import { PauseCard } from '../pauses/pause-card.tsx';
import { MessageView } from './message.tsx';
import { messageRow, type Row, storedRows } from './rows.ts';
import { Scene } from './scene.ts';
import type { SessionLog } from './session-log.ts';
import { placeSurfaces } from './surfaces/placing.ts';
import './conversation.css';

const NEAR_END_PX = 80;

interface TranscriptProps {
  sessionId: string;
  log: SessionLog;
  /** Sends a surface's action as the user's message. Without it, surfaces can only be read. */
  onAction?: Scene['onAction'];
  /** Whoever sends a message wants to see it, wherever they had scrolled to. */
  sentCount?: number;
  empty: ReactNode;
}

/** A session's messages. Only those in sight are in the page, and it follows the newest until the reader scrolls up. */
export function Transcript({ sessionId, log, onAction, sentCount, empty }: TranscriptProps): ReactNode {
  const { events, conversation } = log;
  const { messages, drafts, pauses, status, invocationId = '' } = conversation;
  const stored = useMemo(() => storedRows(messages, events), [messages, events]);
  const rows = useMemo(() => {
    const all = [...stored];
    for (const draft of drafts) all.push(messageRow(draft, all.at(-1)));
    for (const pause of pauses) all.push({ key: pause.id, kind: 'pause', pause, invocationId });
    if (status === 'running' && drafts.length + pauses.length === 0) all.push({ key: 'activity', kind: 'activity' });
    return all;
  }, [stored, drafts, pauses, status, invocationId]);

  const [unfolded] = useState(() => new Set<string>());
  const scene = useMemo(
    () => ({ sessionId, events, unfolded, onAction, surfaces: placeSurfaces(messages) }),
    [sessionId, events, unfolded, onAction, messages],
  );
  return (
    <Scene value={scene}>
      {rows.length === 0 ? (
        empty
      ) : (
        <Rows rows={rows} pauses={pauses.length} isBusy={status === 'running'} sentCount={sentCount} />
      )}
    </Scene>
  );
}

interface RowsProps extends Pick<TranscriptProps, 'sentCount'> {
  rows: Row[];
  pauses: number;
  isBusy: boolean;
}

function Rows({ rows, pauses, isBusy, sentCount }: RowsProps): ReactNode {
  const scroller = useRef<HTMLDivElement>(null);
  const isFollowing = useRef(true);
  const [isAway, setAway] = useState(false);
  const list = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    getItemKey: useCallback((index: number) => rows[index]!.key, [rows]),
    estimateSize: () => 80,
    initialOffset: () => rows.length * 80,
    overscan: 4,
    paddingStart: 12,
    paddingEnd: 24,

    // The forms of open pauses are last, and stay in the page with what was typed in them.
    rangeExtractor: useCallback(
      (range) =>
        [
          ...new Set([
            ...defaultRangeExtractor(range),
            ...Array.from({ length: pauses }, (_, i) => range.count - pauses + i),
          ]),
        ].sort((a, b) => a - b),
      [pauses],
    ),
  });
  const height = list.getTotalSize();
  const viewHeight = list.scrollRect?.height;
  const lastTop = useRef(0);

  const toEnd = useCallback(() => {
    isFollowing.current = true;
    scroller.current!.scrollTop = scroller.current!.scrollHeight;
    lastTop.current = scroller.current!.scrollTop;
  }, []);
  useLayoutEffect(() => {
    if (isFollowing.current) toEnd();
    else onScroll();
  }, [height, viewHeight, toEnd]);
  useLayoutEffect(toEnd, [sentCount, toEnd]);

  function onScroll(): void {
    const { scrollTop, scrollHeight, clientHeight } = scroller.current!;
    const below = scrollHeight - scrollTop - clientHeight;
    if (scrollTop < lastTop.current) isFollowing.current = below < 2;
    else if (below < (scrollTop > lastTop.current ? NEAR_END_PX : 2)) isFollowing.current = true;
    lastTop.current = scrollTop;
    setAway(!isFollowing.current && below > NEAR_END_PX);
  }

  /** The browser would glide there, and be stopped by the first row whose height was guessed wrong. */
  function onKeyDown(event: KeyboardEvent): void {
    if (event.target !== scroller.current || (event.key !== 'Home' && event.key !== 'End')) return;
    event.preventDefault();
    if (event.key === 'End') return toEnd();
    isFollowing.current = false;
    scroller.current.scrollTop = 0;
  }

  /** What the reader unfolds stays where it is. */
  function onClick({ target }: MouseEvent): void {
    if ((target as Element).closest('[aria-expanded=false]')) isFollowing.current = false;
  }

  return (
    <div className="transcript">
      <div
        ref={scroller}
        role="region"
        aria-label="Conversation"
        aria-busy={isBusy}
        tabIndex={0}
        onScroll={onScroll}
        onClickCapture={onClick}
        onKeyDown={onKeyDown}
      >
        <div className="transcript-rows" style={{ height }}>
          {list.getVirtualItems().map(({ key, index, start }) => (
            <div key={key} ref={list.measureElement} data-index={index} style={{ top: start }}>
              <RowView row={rows[index]!} />
            </div>
          ))}
        </div>
      </div>
      {isAway && (
        <Button className="to-end" icon={ArrowDown} onClick={toEnd}>
          Latest
        </Button>
      )}
    </div>
  );
}

const RowView = memo(({ row }: { row: Row }): ReactNode => {
  switch (row.kind) {
    case 'message':
      return <MessageView message={row.message} isSequel={row.isSequel} />;
    case 'pause':
      return <PauseCard pause={row.pause} invocationId={row.invocationId} />;
    case 'notice':
      return row.isFailure ? <Note tone="danger">{row.text}</Note> : <p className="divider">{row.text}</p>;
    case 'activity':
      return (
        <p className="row faint activity" role="status">
          <LoaderCircle className="spin" />
          Working…
        </p>
      );
  }
});

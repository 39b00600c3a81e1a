import { Check, ChevronRight, CircleDashed, Clock, Hand, LoaderCircle, X } from 'lucide-react';
import { lazy, type ReactNode, Suspense } from 'react';
import type { ToolCall } from '#client/index';
import { renderJson } from '#core/json-values';
import { Badge } from '../design/badge.tsx';
import { JsonView } from '../design/code.tsx';
import { formatDuration } from '../design/figures.tsx';
import { ErrorNote, Loading } from '../design/states.tsx';
import { Boundary } from '../shell/boundary.tsx';
import { Attachment } from './attachment.tsx';
import { useScene, useUnfolded } from './scene.ts';
import { operationsIn } from './surfaces/placing.ts';

const Surface = lazy(() => import('./surfaces/surface.tsx'));

const LOOKS = {
  pending: { icon: CircleDashed, tone: 'neutral' },
  running: { icon: LoaderCircle, tone: 'accent' },
  waiting: { icon: Hand, tone: 'warning' },
  background: { icon: Clock, tone: 'accent' },
  completed: { icon: Check, tone: 'success' },
  failed: { icon: X, tone: 'danger' },
};
const GLIMPSE_CHARS = 160;

export function ToolCallView({
  call,
  messageId,
  action,
}: {
  call: ToolCall;
  messageId: string;
  action: ReactNode;
}): ReactNode {
  const { name, args, argsText, status, progress, result, error, answer, artifacts = {}, startedAt, finishedAt } = call;
  const [isUnfolded, toggle] = useUnfolded(`${messageId} ${call.id}`);
  const { icon: Icon, tone } = LOOKS[status];
  const isReporting = finishedAt === undefined && progress !== undefined && !operationsIn(progress);
  const glimpse =
    argsText ??
    Object.entries(args)
      .map(([key, value]) => `${key}: ${JSON.stringify(value)}`)
      .join(', ');
  return (
    <>
      <div className="call">
        <button type="button" className="row disclosure" aria-expanded={isUnfolded} onClick={toggle}>
          <Icon
            data-tone={tone}
            className={status === 'running' ? 'spin' : undefined}
            role="img"
            aria-hidden={false}
            aria-label={status}
          />
          <code>{name}</code>
          <code className="faint grow truncate">{glimpse.slice(0, GLIMPSE_CHARS)}</code>
          {answer?.decision === 'approve' && <Badge>{answer.args ? 'Approved with changes' : 'Approved'}</Badge>}
          {error && <Badge tone="danger">{error.code.replaceAll('_', ' ')}</Badge>}
          {startedAt !== undefined && finishedAt !== undefined && (
            <small className="faint numeric">{formatDuration(finishedAt - startedAt)}</small>
          )}
          <ChevronRight />
        </button>
        {isReporting && <p className="call-progress muted truncate">{renderJson(progress).slice(0, GLIMPSE_CHARS)}</p>}
        {isUnfolded && (
          <div className="call-body">
            <h4 className="row">
              <span className="grow">Arguments</span>
              {action}
            </h4>
            <JsonView value={argsText ?? args} />
            {result !== undefined && (
              <>
                <h4>{error ? 'Error' : 'Result'}</h4>
                <JsonView value={error?.message ?? result} />
              </>
            )}
          </div>
        )}
      </div>
      {Object.entries(artifacts).map(([artifact, version]) => (
        <div key={artifact}>
          <Attachment part={{ fileData: { artifact, version } }} />
        </div>
      ))}
      {useScene()
        .surfaces.get(call)
        ?.map((surface) => (
          <Boundary key={`${surface.id} ${surface.isPreview}`} fallback={(failure) => <ErrorNote error={failure} />}>
            <Suspense fallback={<Loading />}>
              <Surface {...surface} />
            </Suspense>
          </Boundary>
        ))}
    </>
  );
}

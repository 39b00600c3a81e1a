import { useMutation, useQueryClient } from '@tanstack/react-query';
import { Braces, Download, ListChecks, Paperclip } from 'lucide-react';
import { type ReactNode, useEffect } from 'react';
import type { Task } from '#client/index';
import type { ArtifactInfo } from '#core';
import { renderJson } from '#core/json-values';
import { saveAs } from '../../conversation/attachment.tsx';
import { type SessionLog, useSession } from '../../conversation/session-log.ts';
import { Status } from '../../design/badge.tsx';
import { Button, IconButton } from '../../design/button.tsx';
import { JsonView } from '../../design/code.tsx';
import { formatBytes, Time } from '../../design/figures.tsx';
import { Paged } from '../../design/paged.tsx';
import { Empty, Loaded } from '../../design/states.tsx';
import { Table } from '../../design/table.tsx';
import { toastError } from '../../design/toast.tsx';
import { can, useClient, useMe } from '../../shell/account.ts';

interface Props {
  sessionId: string;
  log: SessionLog;
}

/** From the server, since the log has neither the first state nor what other sessions wrote to shared keys. */
export function State({ sessionId, log: { conversation } }: Props): ReactNode {
  const session = useSession(sessionId);
  const { refetch } = session;
  useEffect(() => void refetch(), [refetch, conversation.state, conversation.status]);
  return (
    <Loaded query={session}>
      {({ state }) =>
        Object.keys(state).length === 0 ? (
          <Empty icon={Braces} title="No state">
            What agents and tools remember in this session shows here.
          </Empty>
        ) : (
          Object.entries(state).map(([key, value]) => (
            <div key={key} className="field">
              <code>{key}</code>
              <JsonView value={value} />
            </div>
          ))
        )
      }
    </Loaded>
  );
}

export function Artifacts({ sessionId, log }: Props): ReactNode {
  const client = useClient();
  const download = ({ name, version }: ArtifactInfo): void =>
    void client.artifacts.download(sessionId, name, { version }).then((blob) => saveAs(blob, name), toastError);
  return (
    <Paged
      queryKey={['artifacts', sessionId, log.conversation.artifacts]}
      load={(cursor) => client.artifacts.list(sessionId, { cursor })}
      empty={
        <Empty icon={Paperclip} title="No artifacts">
          Attachments, and the files that tools save, show here.
        </Empty>
      }
    >
      {(artifacts) => (
        <Table
          label="Artifacts"
          items={artifacts}
          keyOf={({ name }) => name}
          columns={[
            { header: 'Name', className: 'fills', cell: ({ name }) => name },
            { header: 'Type', className: 'muted wide-only', cell: ({ mimeType }) => mimeType },
            { header: 'Version', className: 'muted end wide-only', cell: ({ version }) => version },
            { header: 'Size', className: 'muted end', cell: ({ size }) => formatBytes(size) },
            { header: 'Saved', className: 'muted end wide-only', cell: ({ createdAt }) => <Time at={createdAt} /> },
            {
              header: '',
              cell: (artifact) => (
                <IconButton label={`Download ${artifact.name}`} icon={Download} onClick={() => download(artifact)} />
              ),
            },
          ]}
        />
      )}
    </Paged>
  );
}

export function Tasks({ sessionId }: Props): ReactNode {
  const client = useClient();
  return (
    <Paged
      queryKey={['tasks', sessionId]}
      load={(cursor) => client.tasks.list(sessionId, { cursor })}
      refreshMs={3000}
      empty={
        <Empty icon={ListChecks} title="No tasks">
          Calls that run on a worker or in the background show here.
        </Empty>
      }
    >
      {(tasks) => (
        <Table
          label="Tasks"
          items={tasks}
          keyOf={({ id }) => id}
          columns={[
            { header: 'Tool', cell: ({ call }) => <code>{call.name}</code> },
            { header: 'Status', cell: ({ status }) => <Status status={status} /> },
            {
              header: 'Latest',
              className: 'muted fills',
              cell: ({ error, result, progress }) =>
                renderJson(error?.message ?? result ?? progress ?? '').slice(0, 300),
            },
            { header: 'Attempts', className: 'muted end wide-only', cell: ({ attempts }) => attempts },
            { header: 'Created', className: 'muted end wide-only', cell: ({ createdAt }) => <Time at={createdAt} /> },
            { header: '', cell: (task) => <CancelTask sessionId={sessionId} task={task} /> },
          ]}
        />
      )}
    </Paged>
  );
}

function CancelTask({ sessionId, task }: { sessionId: string; task: Task }): ReactNode {
  const client = useClient();
  const queries = useQueryClient();
  const cancel = useMutation({
    mutationFn: () => client.tasks.cancel(sessionId, task.id),
    onSuccess: () => queries.invalidateQueries({ queryKey: ['tasks', sessionId] }),
    onError: toastError,
  });
  return (
    can(useMe(), 'run') &&
    ['awaiting_approval', 'queued', 'running'].includes(task.status) && (
      <Button isBusy={cancel.isPending} onClick={() => cancel.mutate()}>
        Cancel
      </Button>
    )
  );
}

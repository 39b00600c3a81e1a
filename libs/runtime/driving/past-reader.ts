import type { AgentNode } from '#engine/agent-node';
import { readsPast } from '#engine/past';
import type { RunRecord } from '#engine/run-record';
import type { SessionLog } from '#engine/session-log';
import type { History } from '#store/journal/journal';

/** Leaves earlier runs unread while nothing looks at them, and reads them when something does. */
export class PastReader {
  /** The latest run needs no event up to here, whatever prompts need. */
  private runFloor: number | undefined;
  private reading: Promise<void> | undefined;

  /** `history` shares its events with `log`. */
  constructor(
    private readonly log: SessionLog,
    private readonly history: History,
    private readonly complete: (stretch: History, seq: number) => Promise<void>,
  ) {}

  /** A later claim need not read the events up to here. Unknown until a run has been walked. */
  get floor(): number | undefined {
    return this.runFloor === undefined ? undefined : Math.max(this.runFloor, this.log.floor);
  }

  async prepare(root: AgentNode, run: RunRecord): Promise<void> {
    this.runFloor = readsPast(root) ? 0 : run.started.seq - 1;
    if (this.runFloor === 0) await this.recall();
  }

  async recall(): Promise<void> {
    if (this.log.from > this.log.floor) await (this.reading ??= this.read().finally(() => (this.reading = undefined)));
  }

  private async read(): Promise<void> {
    const { log, history } = this;
    const past: History = { from: log.floor, events: [], chars: 0 };
    await this.complete(past, log.from);
    log.prepend(past.events);
    history.from = log.from;
    history.chars += past.chars;
  }
}

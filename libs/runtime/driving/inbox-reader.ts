import type { Session } from '#store/session';
import { persist } from '../persistence.ts';
import type { DriverServices } from './driver-services.ts';
import type { Mailbox } from './mailbox.ts';
import { Fenced, type Writer } from './writer.ts';

/** Brings a held session's new inbox entries to its mailbox, in order, while its run goes on. */
export class InboxReader {
  private isWanted = false;
  private reading: Promise<void> | undefined;

  constructor(
    private readonly session: Session,
    private readonly token: string,
    /** The inbox counter as of the last read. */
    public seen: number,
    private readonly mailbox: Mailbox,
    private readonly writer: Writer,
    private readonly services: DriverServices,
    private readonly onReceived: (unblockedCall: string | undefined) => void,
  ) {}

  get isSettled(): boolean {
    return this.reading === undefined;
  }

  /** `counter` is what the session's row said, if the news came from there. */
  noticed(counter = Infinity): void {
    if (counter <= this.seen || this.writer.ended) return;
    this.isWanted = true;
    this.reading ??= this.read().catch((cause: unknown) =>
      this.writer.fence(new Fenced('The inbox could not be read.', { cause })),
    );
  }

  async settled(): Promise<void> {
    await this.reading;
    if (this.writer.ended) throw this.writer.ended;
  }

  private async read(): Promise<void> {
    const { session, writer, mailbox } = this;
    const isHeld = (): boolean => !writer.ended;
    while (this.isWanted) {
      this.isWanted = false;
      const news = await persist(() => this.services.store.inbox.read(session, this.token, this.seen), isHeld);
      if (!news) {
        if (!writer.isLettingGo) writer.fence(new Fenced('The lease is gone.'));
        break;
      }
      for (const item of news.items) {
        if (item.kind === 'answer' && !mailbox.openCall(item)) {
          // Its run has ended, and the call may live on as a task, whose row comes with that commit.
          await writer.committed();
          await persist(() => this.services.tasks.decide(session, item), isHeld);
        }
        this.onReceived(mailbox.receive(item)?.key);
      }
      this.seen = news.counter;
    }
    this.reading = undefined;
  }
}

import { type ClientOptions, Connection } from './connection.ts';
import { Pauses } from './resources/pauses.ts';
import { Runs } from './resources/runs.ts';
import { Schedules } from './resources/schedules.ts';
import { Sessions } from './resources/sessions.ts';
import { Tasks } from './resources/tasks.ts';
import { Webhooks } from './resources/webhooks.ts';

/** Keelson's HTTP API. A refusal is thrown as an `ApiError`, and a lost connection as a `NetworkError`. */
export class KeelsonClient {
  readonly pauses: Pauses;
  readonly runs: Runs;
  readonly schedules: Schedules;
  readonly sessions: Sessions;
  readonly tasks: Tasks;
  readonly webhooks: Webhooks;

  constructor(options: ClientOptions) {
    const connection = new Connection(options);
    this.pauses = new Pauses(connection);
    this.runs = new Runs(connection);
    this.schedules = new Schedules(connection);
    this.sessions = new Sessions(connection);
    this.tasks = new Tasks(connection);
    this.webhooks = new Webhooks(connection);
  }
}

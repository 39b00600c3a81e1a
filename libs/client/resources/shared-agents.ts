import type { SharedAgent } from '#core/api/shared-agents';
import type { Connection } from '../connection.ts';
import { Agents } from './agents.ts';

/** The agents that the operator publishes. It takes the admin key. */
export class SharedAgents extends Agents<SharedAgent> {
  constructor(connection: Connection) {
    super(connection, '/shared-agents');
  }
}

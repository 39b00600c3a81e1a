import type { z } from 'zod';
import type { IssuedToken, NewToken } from '#core/api/tokens';
import type { Connection, RequestOptions } from '../connection.ts';

export class Tokens {
  constructor(private readonly connection: Connection) {}

  /** An end user's or an approver's token. It takes a key with the scope `run`. */
  create(token: z.input<typeof NewToken>, options?: RequestOptions): Promise<IssuedToken> {
    return this.connection.post('/tokens', token, options);
  }
}

import { hasCode } from '#core';
import type { EgressPools } from '#platform/egress';
import type { Store } from '#store/store';
import type { Callback } from '#tools/mcp/sign-in';
import type { Tenants } from '../tenants/tenants.ts';

/** Ends the OAuth sign-ins that MCP tools begin. */
export class SignIns {
  constructor(
    private readonly tenants: Tenants,
    private readonly store: Store,
    private readonly egress: EgressPools,
  ) {}

  /** Returns what to tell the person at the browser. */
  async complete(callback: Callback): Promise<string> {
    const { CODE_MINUTES, completeSignIn } = await import('#tools/mcp/sign-in');
    const code = await completeSignIn(callback, async (id) => {
      try {
        return { egress: this.egress.for(await this.tenants.get(id)), secrets: this.store.of(id).secrets };
      } catch (error) {
        // A stranger must not learn which tenants exist.
        if (hasCode(error, 'not_found')) return undefined;
        throw error;
      }
    });
    return [
      `Your code is ${code}`,
      `To finish, enter it within ${CODE_MINUTES} minutes in your own conversation, where you were asked to sign in.`,
      'Give it to nobody else: it would let them use your account. If another person sent you here, close this page.',
    ].join('\n\n');
  }
}

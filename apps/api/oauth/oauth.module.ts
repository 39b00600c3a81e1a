import { Controller, Get, Header, Module, Query } from '@nestjs/common';
import { SignIns } from '#sdk/tools/sign-ins';
import { z } from 'zod';
import { API, Route } from '../http/route.ts';

/** Authorization servers add parameters of their own, which are dropped. */
const Callback = z.object({ state: z.string(), code: z.string().optional(), iss: z.string().optional() });

@Controller(`${API}/oauth`)
class OAuthController {
  constructor(private readonly signIns: SignIns) {}

  @Get('callback')
  @Header('cache-control', 'no-store')
  @Route('everyone', "Where a user's browser returns after signing in to an MCP server, and is shown a code")
  callback(@Query({ schema: Callback }) query: z.infer<typeof Callback>): Promise<string> {
    return this.signIns.complete(query);
  }
}

@Module({ controllers: [OAuthController] })
export class OAuthModule {}

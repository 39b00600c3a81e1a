import { Body, Controller, Module, Post } from '@nestjs/common';
import { IssuedToken, NewToken } from '#core/api/tokens';
import { Credentials, type KeyHolder } from '#sdk/identity/credentials';
import { Audit } from '#sdk/identity/audit';
import { API, Caller, Route } from '../http/route.ts';

@Controller(`${API}/tokens`)
class TokensController {
  constructor(
    private readonly credentials: Credentials,
    private readonly audit: Audit,
  ) {}

  @Post()
  @Route('key', "Issue an end user's token", {
    returns: IssuedToken,
    scopes: ['run'],
  })
  async issue(@Caller() caller: KeyHolder, @Body({ schema: NewToken }) body: NewToken): Promise<IssuedToken> {
    const issued = await this.credentials.issueToken(caller, body);
    // An approval names its approver, and this names the key that vouched for them.
    if (body.role === 'approver') {
      const target = `approvers/${encodeURIComponent(body.userId)}`;
      await this.audit.record(caller, { action: 'POST /tokens', target, details: { expiresAt: issued.expiresAt } });
    }
    return issued;
  }
}

@Module({ controllers: [TokensController] })
export class TokensModule {}

import { Body, Controller, Get, Header, Module, Post } from '@nestjs/common';
import { Me, SCOPES, SignedIn, SignInRequest } from '#core/api/keys';
import type { Identity } from '#sdk/identity/identity';
import { Keys } from '#sdk/identity/keys';
import { AuditController } from '../audit/audit.controller.ts';
import { API, Caller, Route } from '../http/route.ts';
import { KeysController, TenantKeysController } from '../keys/keys.controllers.ts';

@Controller(API)
class IdentityController {
  constructor(private readonly keys: Keys) {}

  @Get('me')
  @Route('any', 'Tell what the credential is', { returns: Me, scopes: SCOPES })
  me(@Caller() caller: Identity): Me {
    return Me.parse(caller);
  }

  @Post('sign-ins')
  @Header('cache-control', 'no-store')
  @Route('everyone', "Trade the code of a sign-in link for the console's key, once", { returns: SignedIn })
  signIn(@Body({ schema: SignInRequest }) { code }: SignInRequest): Promise<SignedIn> {
    return this.keys.signIn(code);
  }
}

@Module({ controllers: [IdentityController, KeysController, TenantKeysController, AuditController] })
export class IdentityModule {}

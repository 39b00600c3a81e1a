import { Module } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import { restRefusal, rpcRefusal } from '#protocols/a2a/refusals';
import { shapeErrors } from '../http/error-shape.ts';
import { A2aLoader } from './a2a-loader.ts';
import { A2aCallsController } from './calls.controller.ts';
import { A2aCardsController } from './cards.controller.ts';

@Module({ controllers: [A2aCardsController, A2aCallsController], providers: [A2aLoader] })
export class A2aModule {
  constructor(host: HttpAdapterHost) {
    shapeErrors(host, /\/:name\/a2a(\/\*)?$/, (error, { statusCode, request }) =>
      (request.params as { '*'?: string })['*'] ? restRefusal(error, statusCode) : rpcRefusal(error),
    );
  }
}

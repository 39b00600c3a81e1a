import { type DynamicModule, Module } from '@nestjs/common';
import { BodyRoom } from './body-room.ts';
import { ErrorReplies } from './error-reply.ts';
import { EventSender } from './event-sender.ts';

@Module({})
export class HttpModule {
  static of(errors: ErrorReplies, room: BodyRoom): DynamicModule {
    const providers = [{ provide: ErrorReplies, useValue: errors }, { provide: BodyRoom, useValue: room }, EventSender];
    return { module: HttpModule, global: true, providers, exports: providers };
  }
}

import { Controller, Get, Module } from '@nestjs/common';
import { Readiness } from '../../process/readiness.ts';
import { Route } from '../http/route.ts';

@Controller()
class HealthController {
  constructor(private readonly readiness: Readiness) {}

  @Get('health')
  @Route('everyone', 'Answers OK while the process lives')
  health(): string {
    return 'OK';
  }

  @Get('readiness')
  @Route('everyone', 'Answers READY, or 503 with the part that is down')
  ready(): Promise<string> {
    return this.readiness.check();
  }
}

@Module({ controllers: [HealthController] })
export class HealthModule {}

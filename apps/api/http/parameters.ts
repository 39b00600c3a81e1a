import { Param } from '@nestjs/common';
import { Id, Name } from '#core';

export function IdParam(name = 'id'): ParameterDecorator {
  return Param(name, { schema: Id });
}

export function NameParam(name = 'name'): ParameterDecorator {
  return Param(name, { schema: Name });
}

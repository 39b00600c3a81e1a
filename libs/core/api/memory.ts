import { z } from 'zod';
import { Id, Name } from '../names.ts';
import { PageQuery, SearchQuery } from './paging.ts';
import { ContentShape, Time } from './shapes.ts';

export const MemoryScope = z.strictObject({
  userId: Id.optional().describe("Required with a tenant's key."),
  appName: Name.optional().describe('Omitted: every app.'),
});
export const MemorySearch = SearchQuery.extend({ appName: Name, userId: MemoryScope.shape.userId });
export const MemoryQuery = PageQuery.extend(MemoryScope.shape);

const Remembered = z.object({ content: ContentShape, author: z.string(), timestamp: Time });
export const FoundMemories = z.object({ memories: z.array(Remembered) });
export const MemoryEntryShape = Remembered.extend({ id: z.string(), appName: z.string(), sessionId: z.string() });
export const AddedMemories = z.object({ added: z.int() });

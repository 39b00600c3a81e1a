/**
 * For a look-up that anyone can cause, with or without a credential. Those that are asked for while a query is under way
 * share the next, so a flood of them takes one connection. `load` answers in the order of its keys.
 */
export function sharedLookup<Value>(load: (keys: string[]) => Promise<Value[]>): (key: string) => Promise<Value> {
  let earlier: Promise<unknown> = Promise.resolve();
  let next: { keys: string[]; values: Promise<Value[]> } | undefined;
  return async (key) => {
    if (!next) {
      const keys: string[] = [];
      const values = earlier.then(() => {
        next = undefined;
        return load(keys);
      });
      next = { keys, values };
      earlier = values.catch(() => {});
    }
    const index = next.keys.push(key) - 1;
    return (await next.values)[index]!;
  };
}

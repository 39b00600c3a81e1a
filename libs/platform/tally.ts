/** A key that comes back to zero is removed. */
export function count(tally: Map<string, number>, key: string, change: number): void {
  const total = (tally.get(key) ?? 0) + change;
  if (total === 0) tally.delete(key);
  else tally.set(key, total);
}

import { useEffect, useState } from 'react';
import { useSearch } from 'wouter';

const TYPING_MS = 250;

/** A value that is kept in the address, so that it survives a reload and can be shared. Empty when absent. */
export function useParameter(name: string): [string, (value: string) => void] {
  // Only to be told of changes: the router's own text is decoded once too often.
  useSearch();
  function set(value: string): void {
    const url = new URL(location.href);
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
    history.replaceState(null, '', url);
  }
  return [new URLSearchParams(location.search).get(name) ?? '', set];
}

/** The value, once it has stopped changing. */
export function useSettled<Value>(value: Value): Value {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), TYPING_MS);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}

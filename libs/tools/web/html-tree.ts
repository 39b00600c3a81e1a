import { type CheerioAPI, loadBuffer } from 'cheerio';
import { adapter } from 'parse5-htmlparser2-tree-adapter';
import { KeelsonError } from '#core';

/** Where browsers stop nesting too. The parser looks through all open elements at most tags. */
const MAX_DEPTH = 512;
/** Formatting that is left open is built again in each paragraph, so a small page can make millions. */
const MAX_ELEMENTS = 250_000;

type Encoding = NonNullable<Parameters<typeof loadBuffer>[1]>['encoding'];

/** Throws `too_deep` or `too_large` as soon as the parser gets there. The tree is for reading only. */
export function parseHtml(html: Uint8Array, encoding: Encoding): CheerioAPI {
  let depth = 0;
  let elements = 0;
  const treeAdapter: typeof adapter = {
    ...adapter,
    createElement(...element) {
      if (++elements > MAX_ELEMENTS) throw new KeelsonError('too_large', `HTML may have ${MAX_ELEMENTS} elements.`);
      return adapter.createElement(...element);
    },
    onItemPush(): void {
      if (++depth > MAX_DEPTH) throw new KeelsonError('too_deep', `HTML may be nested ${MAX_DEPTH} elements deep.`);
    },
    onItemPop(): void {
      depth--;
    },
  };
  return loadBuffer(Buffer.from(html), { encoding, treeAdapter });
}

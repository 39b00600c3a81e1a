import { Decoration, EditorView } from '@codemirror/view';

/** A long line wraps to its own indentation, or an instruction would break up the shape of the YAML. */
export const hangingIndent = EditorView.decorations.compute(['doc'], ({ doc }) => {
  const lines = [];
  let from = 0;
  for (const text of doc.iterLines()) {
    const indent = Math.max(text.search(/[^ -]/), 0);
    const style = `padding-left: calc(${indent}ch + 6px); text-indent: -${indent}ch`;
    if (indent > 0) lines.push(Decoration.line({ attributes: { style } }).range(from));
    from += text.length + 1;
  }
  return Decoration.set(lines);
});

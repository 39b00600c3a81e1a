import { setDiagnostics, setDiagnosticsEffect } from '@codemirror/lint';
import { type EditorState, StateField, type TransactionSpec } from '@codemirror/state';
import { Decoration, type DecorationSet, EditorView, WidgetType } from '@codemirror/view';
import type { Problem } from './source.ts';

class FaultLine extends WidgetType {
  constructor(private readonly message: string) {
    super();
  }

  override eq(other: FaultLine): boolean {
    return other.message === this.message;
  }

  toDOM(): HTMLElement {
    return Object.assign(document.createElement('div'), { className: 'fault-line', textContent: this.message });
  }
}

/** Writes each fault's message under its line, where it can be read without a pointer. */
export const faultLines = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update(lines, { effects, changes, newDoc }) {
    const faults = effects.find((effect) => effect.is(setDiagnosticsEffect))?.value;
    if (!faults) return lines.map(changes);
    const widgets = faults.map(({ from, message }) =>
      Decoration.widget({ widget: new FaultLine(message), block: true, side: 1 }).range(newDoc.lineAt(from).to),
    );
    return Decoration.set(widgets, true);
  },
  provide: (field) => EditorView.decorations.from(field),
});

export function marking(state: EditorState, problems: Problem[]): TransactionSpec {
  const marks = problems.map(({ from: offset, message }) => {
    const from = Math.min(offset, state.doc.length);
    return { from, to: state.doc.lineAt(from).to, message, severity: 'error' as const };
  });
  return setDiagnostics(state, marks);
}

import { defaultKeymap, history, historyKeymap, indentWithTab } from '@codemirror/commands';
import { json } from '@codemirror/lang-json';
import { yaml } from '@codemirror/lang-yaml';
import {
  bracketMatching,
  foldGutter,
  foldKeymap,
  HighlightStyle,
  indentOnInput,
  syntaxHighlighting,
} from '@codemirror/language';
import { nextDiagnostic } from '@codemirror/lint';
import { Annotation, Compartment, EditorState } from '@codemirror/state';
import { EditorView, highlightActiveLine, keymap, lineNumbers } from '@codemirror/view';
import { tags } from '@lezer/highlight';
import { type ReactNode, type Ref, useEffectEvent, useImperativeHandle, useLayoutEffect, useRef } from 'react';
import { faultLines, marking } from './fault-lines.ts';
import { hangingIndent } from './hanging-indent.ts';
import type { Format, Problem } from './source.ts';
import './editor.css';

export interface EditorHandle {
  /** Puts the cursor there. */
  reveal(offset: number): void;
}

interface EditorProps {
  ref: Ref<EditorHandle>;
  text: string;
  format: Format;
  /** While absent, the last ones stay, and move with the text. */
  problems?: Problem[];
  isReadOnly: boolean;
  onChange: (text: string) => void;
  onSave: () => void;
}

const LANGUAGES = { yaml: yaml(), json: json() };
const language = new Compartment();
/** Marks a change that came through `text`, which is not to be reported back. */
const given = Annotation.define<true>();

/** Left to type over a selection, Chromium writes `style` attributes, and the content security policy reports each. */
const typingOver = EditorView.domEventHandlers({
  beforeinput({ inputType, data }, view) {
    const { state } = view;
    if (inputType !== 'insertText' || !data || state.selection.main.empty || state.readOnly) return false;
    view.dispatch(state.replaceSelection(data), { scrollIntoView: true, userEvent: 'input.type' });
    return true;
  },
});

const BASICS = [
  // CodeMirror adds a <style>, which the content security policy takes only with the page's nonce.
  EditorView.cspNonce.of(document.querySelector<HTMLElement>('meta[name="style-nonce"]')!.nonce ?? ''),
  EditorView.contentAttributes.of({
    'aria-label': 'Definition',
    'aria-description': 'Tab indents. To leave, press Escape and then Tab.',
  }),
  EditorView.lineWrapping,
  hangingIndent,
  typingOver,
  lineNumbers(),
  foldGutter(),
  history(),
  indentOnInput(),
  bracketMatching(),
  highlightActiveLine(),
  faultLines,
  syntaxHighlighting(
    HighlightStyle.define([
      { tag: tags.propertyName, color: 'var(--accent)' },
      { tag: tags.string, color: 'var(--success)' },
      { tag: [tags.number, tags.bool, tags.null, tags.labelName], color: 'var(--violet)' },
      { tag: [tags.comment, tags.punctuation], color: 'var(--faint)' },
    ]),
  ),
  keymap.of([...defaultKeymap, ...historyKeymap, ...foldKeymap, indentWithTab, { key: 'F8', run: nextDiagnostic }]),
];

export default function Editor({ ref, text, format, problems, isReadOnly, onChange, onSave }: EditorProps): ReactNode {
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null!);
  const report = useEffectEvent(onChange);
  const save = useEffectEvent(onSave);
  const firstText = useEffectEvent(() => text);

  useLayoutEffect(() => {
    const editor = new EditorView({
      parent: parent.current!,
      doc: firstText(),
      extensions: [
        BASICS,
        language.of([]),
        EditorState.readOnly.of(isReadOnly),
        keymap.of([{ key: 'Mod-s', run: () => (save(), true) }]),
        EditorView.updateListener.of(({ docChanged, transactions, state }) => {
          if (docChanged && !transactions.some((each) => each.annotation(given))) report(state.doc.toString());
        }),
      ],
    });
    view.current = editor;
    return () => editor.destroy();
  }, [isReadOnly]);

  useLayoutEffect(
    () => view.current.dispatch({ effects: language.reconfigure(LANGUAGES[format]) }),
    [format, isReadOnly],
  );

  useLayoutEffect(() => {
    const { doc, selection } = view.current.state;
    if (doc.toString() === text) return;
    const anchor = Math.min(selection.main.head, text.length);
    view.current.dispatch({
      changes: { from: 0, to: doc.length, insert: text },
      selection: { anchor },
      annotations: given.of(true),
    });
  }, [text]);

  useLayoutEffect(() => {
    if (problems) view.current.dispatch(marking(view.current.state, problems));
  }, [problems]);

  useImperativeHandle(ref, () => ({
    reveal(offset) {
      const anchor = Math.min(offset, view.current.state.doc.length);
      view.current.dispatch({ selection: { anchor }, effects: EditorView.scrollIntoView(anchor, { y: 'center' }) });
      view.current.focus();
    },
  }));

  return <div ref={parent} className="editor" />;
}

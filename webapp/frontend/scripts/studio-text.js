// The studio's editor of rule files, calendars, sheets, and any other file as text.
import { defaultKeymap, history, historyKeymap, redo, undo } from "@codemirror/commands";
import { lintGutter, setDiagnostics } from "@codemirror/lint";
import { EditorView, highlightActiveLine, keymap, lineNumbers } from "@codemirror/view";
import { edit, setup, surface } from "./studio/editing.js";

edit(async (changed) => {
  // The file keeps its byte order mark and its line ends.
  const mark = setup.text.match(/^\ufeff?/)[0];
  const lineEnd = setup.text.includes("\r\n") ? "\r\n" : "\n";
  const view = new EditorView({
    parent: surface,
    doc: setup.text.slice(mark.length),
    extensions: [
      [lineNumbers(), lintGutter(), highlightActiveLine(), history(), keymap.of([...defaultKeymap, ...historyKeymap])],
      EditorView.contentAttributes.of({ "aria-label": setup.name, tabindex: 0 }),
      EditorView.updateListener.of(({ docChanged }) => docChanged && changed()),
    ],
  });
  // A sheet's finding names a cell, such as C8.
  const lineOf = ({ line, element }) => {
    const number = Number(line || element?.match(/^[A-Z]{1,3}(\d+)$/)?.[1]);
    return number ? view.state.doc.line(Math.min(number, view.state.doc.lines)) : null;
  };
  return {
    read: async () => mark + view.state.doc.toJSON().join(lineEnd),
    pin(findings) {
      const placed = findings.filter(lineOf).map((each) => ({ from: lineOf(each).from, to: lineOf(each).to, severity: each.severity, message: each.text }));
      view.dispatch(setDiagnostics(view.state, placed));
    },
    reveal(place) {
      if (!lineOf(place)) return;
      view.dispatch({ selection: { anchor: lineOf(place).from }, scrollIntoView: true });
      view.focus();
    },
    undo: () => undo(view),
    redo: () => redo(view),
  };
});

// The CodeMirror extensions of the YAML editor: its theme, layer markers, completion and keys.

import * as cm from "../vendor/codemirror.js";

/** How long after Escape a Tab moves the focus. Any other key ends this sooner. */
const TAB_FOCUS_DURATION_MS = 60_000;
const LAYERS = ["base", "defaults", "template", "call-site", "workflow"];

const editorTheme = cm.EditorView.theme({
  "&": { height: "100%", fontSize: "12.5px" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--font-mono)", lineHeight: "1.55" },
  ".cm-content": { caretColor: "var(--text)" },
  ".cm-line": { borderLeft: "3px solid var(--line-marker-color, transparent)" },
  ".cm-gutters": { border: "none", background: "var(--surface)", color: "var(--muted)" },
  ".cm-activeLine": { background: "color-mix(in srgb, var(--surface-hover) 55%, transparent)" },
  ".cm-tooltip": {
    maxWidth: "420px",
    border: "1px solid var(--border)",
    borderRadius: "6px",
    background: "var(--surface)",
    fontFamily: "var(--font-sans)",
  },
  ".cm-completionDetail": { color: "inherit", opacity: "0.8" },
  ...Object.fromEntries(LAYERS.map((layer) => [`.from-${layer}`, { "--line-marker-color": `var(--${layer})` }])),
});

const syntaxStyle = cm.HighlightStyle.define([
  { tag: cm.tags.propertyName, color: "var(--defaults)" },
  { tag: cm.tags.string, color: "var(--base)" },
  { tag: cm.tags.labelName, color: "var(--template)" },
  { tag: cm.tags.comment, color: "var(--muted)", fontStyle: "italic" },
]);

/** Replaces the decorations in `layerMarkersField`. */
export const layerMarkersEffect = cm.StateEffect.define();
/** Line decorations that show the layer of each line that contributes to the selected step. */
const layerMarkersField = cm.StateField.define({
  create: () => cm.Decoration.none,
  update(decorations, transaction) {
    const replacement = transaction.effects.find((effect) => effect.is(layerMarkersEffect));
    return replacement ? replacement.value : decorations.map(transaction.changes);
  },
  provide: (field) => cm.EditorView.decorations.from(field),
});

/** Insert a newline indented to the current line's key, or one level deeper if the line opens a block. */
function insertIndentedNewline(view) {
  const { from } = view.state.selection.main;
  const line = view.state.doc.lineAt(from);
  const textBeforeCursor = line.text.slice(0, from - line.from).replace(/\s+#.*/, "");
  const [prefix] = textBeforeCursor.match(/^ *(?:- +(?=[\w.$-]+:(?: |$)))*/);
  const opensBlock = /(?::|: [|>][-+]?) *$/.test(textBeforeCursor);
  const indent = " ".repeat(opensBlock ? prefix.length + 2 : prefix.length);
  view.dispatch(view.state.replaceSelection(`\n${indent}`), { scrollIntoView: true, userEvent: "input" });
  return true;
}

/** If the completion list is open, accept its selected option, or else its first one. Return whether it is open. */
function acceptAnyCompletion(view) {
  if (cm.selectedCompletionIndex(view.state) === null) cm.moveCompletionSelection(true)(view);
  return cm.acceptCompletion(view);
}

/** Accept a completion only for a key without its colon. A value or a list item can be complete as it was typed. */
function acceptKeyCompletion(view) {
  const line = view.state.doc.lineAt(view.state.selection.main.head);
  return /^\s*[\w$.-]*$/.test(line.text) && acceptAnyCompletion(view);
}

/** Let the Tab after an Escape leave the editor, unless that Escape closes the completion list. */
function allowTabFocusAfterEscape(event, view) {
  if (event.key === "Escape" && !view.dom.querySelector(".cm-tooltip-autocomplete")) view.setTabFocusMode(TAB_FOCUS_DURATION_MS);
}

/** Return the extensions of an editor named `label`. `getCompletions` is its completion source; Mod-s calls `onSave`. */
export function buildExtensions({ label, getCompletions, onSave }) {
  return [
    editorTheme,
    layerMarkersField,
    cm.lineNumbers(),
    cm.lintGutter(),
    cm.history(),
    cm.highlightActiveLine(),
    cm.yaml(),
    cm.syntaxHighlighting(syntaxStyle),
    cm.EditorView.lineWrapping,
    // CodeMirror binds Enter to the selected option, so no option is selected until the user presses an arrow key.
    cm.autocompletion({ override: [getCompletions], icons: false, selectOnOpen: false }),
    cm.keymap.of([
      { key: "Enter", run: acceptKeyCompletion },
      { key: "Enter", run: insertIndentedNewline },
      { key: "Tab", run: acceptAnyCompletion },
      { key: "Tab", run: cm.indentMore, shift: cm.indentLess },
      { key: "Mod-s", run: onSave, preventDefault: true },
    ]),
    cm.keymap.of([...cm.defaultKeymap, ...cm.historyKeymap, ...cm.lintKeymap]),
    cm.EditorView.domEventObservers({ keydown: allowTabFocusAfterEscape }),
    cm.EditorView.contentAttributes.of({
      "aria-label": label,
      "aria-description": "Tab indents. To leave the editor, press Escape, then Tab.",
      tabindex: "0",
    }),
  ];
}

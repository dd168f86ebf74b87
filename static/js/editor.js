// The YAML editor. It saves automatically, and each save swaps in the updated graph and panel.

import * as cm from "../vendor/codemirror.js";
import { Autosaver } from "./autosaver.js";
import { getCompletions } from "./completion.js";
import { clearAlert, createElement, delegateEvent, queryOne, showAlert } from "./dom.js";
import { getDraftKey, readDraft, writeDraft } from "./edit_drafts.js";
import { buildExtensions, layerMarkersEffect } from "./editor_extensions.js";
import { showFailure } from "./failures.js";
import { getHighlightRanges, selectLine } from "./highlight.js";
import { buildUrl, getCurrentUrl, navigateTo, replaceUrlParams, restartSourceNavigation } from "./navigation.js";
import { requestRegions } from "./requests.js";
import { setOpenEditor } from "./unsaved_edits.js";

const SAVE_DEBOUNCE_MS = 120;
/** The regions that depend on the text of the open file. */
const DEPENDENT_REGIONS = ["app-header", "sidebar-content", "graph", "panel", "line-impact", "editor-status"];
const LABEL_BY_STATE = { saving: "Saving…", failed: "Not saved", conflict: "Not saved" };

let activeEditor = null;

/** Return the `problems`, `types`, `stepKeys` and `syntax` that the server sent for the saved text. */
function readEditorState() {
  return JSON.parse(queryOne("#editor-status").dataset.editorState);
}

/** Return the `stored` text, `mergedText` and `diffElement` in the `html` of a 409 response. */
function parseConflict(html) {
  const diffElement = createElement("template", { innerHTML: html }).content.firstElementChild;
  return { ...JSON.parse(diffElement.dataset.conflict), diffElement };
}

/** Show the panel for `conflict`, or hide it if that is null. */
function showConflict(conflict) {
  queryOne("#conflict").hidden = !conflict;
  const container = queryOne("#conflict-diff");
  if (!conflict || container.firstChild === conflict.diffElement) return;
  const top = container.firstChild?.scrollTop;
  container.replaceChildren(conflict.diffElement);
  conflict.diffElement.scrollTo({ top });
  queryOne("[data-editor-action=merge]").hidden = conflict.mergedText === null;
}

/** A CodeMirror view that replaces the textarea of the editor form and saves to that form's URL. */
class Editor {
  constructor(form) {
    const textarea = queryOne("textarea", form);
    this.form = form;
    this.fileName = queryOne("#source").dataset.file;
    this.savePath = new URL(form.action).pathname;
    this.controller = new AbortController();
    this.draftKey = getDraftKey();
    const draft = readDraft(this.draftKey);
    this.saver = new Autosaver({
      stored: { text: textarea.defaultValue, stamp: form.elements.stamp.value, version: form.dataset.uploadVersion },
      draft,
      postFields: (fields) => this.postFields(fields),
      onChange: () => this.syncSaveState(),
      onSaved: () => this.updateAnnotations(),
    });
    // The user can type in the textarea while this module loads.
    const hasTypedText = textarea.value !== textarea.defaultValue;
    this.mountView(textarea);
    this.initCursor(draft.cursor);
    if (hasTypedText) this.replaceText(textarea.value, textarea.selectionEnd);
    this.view.focus();
    this.saver.save();
  }

  get cursorLineNumber() {
    return this.view.state.doc.lineAt(this.view.state.selection.main.head).number;
  }

  /** Return line `lineNumber` of the document, or the last line if the document is shorter. */
  getLine(lineNumber) {
    const { doc } = this.view.state;
    return doc.line(Math.min(lineNumber, doc.lines));
  }

  mountView(textarea) {
    // In a shadow root CodeMirror needs no inline styles, which the Content Security Policy forbids.
    const host = document.createElement("div");
    const root = host.attachShadow({ mode: "open" });
    textarea.replaceWith(host);
    const extensions = buildExtensions({
      label: this.fileName,
      getCompletions: (context) => getCompletions(context, readEditorState()),
      onSave: () => void this.flush(),
    });
    extensions.push(cm.EditorView.updateListener.of((update) => this.handleUpdate(update)));
    this.view = new cm.EditorView({ root, parent: root, doc: this.saver.text, extensions });
  }

  destroy() {
    clearTimeout(this.saveTimer);
    this.saver.close();
    this.controller.abort();
    this.view.destroy();
  }

  /** Move the cursor to the requested or first highlighted line: to `draftCursor` if on that line, else to its end. */
  initCursor(draftCursor) {
    const { doc } = this.view.state;
    const lineNumber = Number(this.form.dataset.line) || getHighlightRanges(this.fileName)[0]?.firstLine || 1;
    const isDraftOnLine = draftCursor <= doc.length && doc.lineAt(draftCursor).number === lineNumber;
    const anchor = isDraftOnLine ? draftCursor : this.getLine(lineNumber).to;
    this.view.dispatch({ selection: { anchor }, effects: cm.EditorView.scrollIntoView(anchor, { y: "center" }) });
  }

  /** Replace the whole text as one undoable change, and move the cursor to `cursor`. */
  replaceText(text, cursor = this.view.state.selection.main.head) {
    const changes = { from: 0, to: this.view.state.doc.length, insert: text };
    const selection = { anchor: Math.min(cursor, text.length) };
    this.view.dispatch({ changes, selection, annotations: cm.isolateHistory.of("full"), scrollIntoView: true });
  }

  /** Record a change at once. After the debounce delay, save it and show the impact of the cursor's line. */
  handleUpdate({ docChanged, selectionSet, state }) {
    if (!docChanged && !selectionSet) return;
    if (docChanged) {
      this.saver.setText(state.doc.toString());
      restartSourceNavigation();
    } else {
      this.syncSaveState();
    }
    this.hasUnsentChange ||= docChanged;
    clearTimeout(this.saveTimer);
    this.saveTimer = setTimeout(async () => {
      const shouldSave = this.hasUnsentChange;
      this.hasUnsentChange = false;
      if (shouldSave) await this.saver.save();
      this.showLineImpact();
    }, SAVE_DEBOUNCE_MS);
  }

  showLineImpact() {
    if (!this.form.isConnected || !this.view.hasFocus || this.saver.isDirty) return;
    if (String(this.cursorLineNumber) !== queryOne("#line-impact").dataset.line) selectLine(this.cursorLineNumber);
  }

  /** Store the draft, and show the save status. */
  syncSaveState() {
    writeDraft(this.draftKey, { ...this.saver.toDraft(), cursor: this.view.state.selection.main.head });
    this.showSaveStatus();
  }

  showSaveStatus() {
    if (!this.form.isConnected) return;
    const { state, conflict } = this.saver;
    const status = queryOne("#editor-status");
    status.dataset.state = state;
    queryOne("[data-saved]").textContent = LABEL_BY_STATE[state] ?? status.dataset.savedLabel;
    const isNewConflict = conflict && queryOne("#conflict").hidden;
    showConflict(conflict);
    // The panel shrinks the editor, which can hide the cursor.
    if (isNewConflict) this.view.dispatch({ scrollIntoView: true });
  }

  showSaveFailure(failure) {
    showFailure(failure, () => this.flush(), "Your edit is not saved. ");
  }

  /** Save now, and return whether every edit is saved. If not, show the cause. */
  async flush() {
    if (await this.saver.flush()) return true;
    if (this.saver.failure) this.showSaveFailure(this.saver.failure);
    else if (this.saver.conflict) showAlert("Your edit is not saved. First choose which version of the file to keep.");
    return false;
  }

  /** Post the form `fields` of a save and swap in the affected regions. Return the result that `Autosaver` expects. */
  async postFields(fields) {
    const buildSaveUrl = (line) => buildUrl({ file: this.fileName, edit: 1, effective: null, line });
    const viewQuery = buildSaveUrl(null).search;
    const body = new FormData();
    for (const [name, value] of Object.entries(fields)) body.set(name, value);
    let failure;
    const options = { body, signal: this.controller.signal, onFailure: (result) => (failure = result) };
    const panelScrollTop = queryOne("#panel").scrollTop;
    const url = this.savePath + buildSaveUrl(this.cursorLineNumber).search;
    const response = await requestRegions("POST", url, DEPENDENT_REGIONS, options);
    if (!response || !this.form.isConnected) {
      // An automatic retry does not reopen an alert that the user has dismissed.
      if (failure && !(failure.isTransient && this.saver.failure?.isTransient)) this.showSaveFailure(failure);
      return { failure };
    }
    if (response.status === 409) return { conflict: parseConflict(response.text) };
    queryOne("#panel").scrollTo({ top: panelScrollTop });
    // If the user navigated during the request, its response has swapped in the previous view.
    if (buildSaveUrl(null).search !== viewQuery) this.refreshDependentRegions();
    else replaceUrlParams({ step: queryOne("#panel").dataset.selected }); // The edit may have renamed the step.
    return { stamp: response.headers.get("X-Stamp"), version: response.headers.get("X-Version") };
  }

  refreshDependentRegions() {
    navigateTo(getCurrentUrl(), DEPENDENT_REGIONS, { replace: true });
  }

  /** End a conflict or a failed save by continuing with `text`. Undo restores the previous text. */
  async continueWithText(text) {
    if (text !== this.saver.text) this.replaceText(text);
    this.saver.rebase();
    this.view.focus();
    clearAlert(`POST ${this.savePath}`);
    await this.saver.save();
    if (this.form.isConnected && !this.saver.isDirty) this.refreshDependentRegions();
  }

  /** Continue with the merge of both versions, unless edits since the conflict was shown make that impossible. */
  async mergeVersions() {
    const { text } = this.saver;
    await this.saver.save();
    const { conflict, failure } = this.saver;
    if (failure) this.showSaveFailure(failure);
    else if (typeof conflict?.mergedText === "string" && text === this.saver.text) this.continueWithText(conflict.mergedText);
  }

  downloadText() {
    const href = URL.createObjectURL(new Blob([this.saver.text]));
    createElement("a", { href, download: this.fileName.split("/").at(-1) }).click();
    URL.revokeObjectURL(href);
  }

  /** Show diagnostics and layer markers. Their line numbers refer to the saved text, so skip this while dirty. */
  updateAnnotations() {
    if (this.saver.isDirty || !this.form.isConnected) return;
    const diagnostics = cm.setDiagnostics(this.view.state, this.buildDiagnostics());
    this.view.dispatch(diagnostics, { effects: layerMarkersEffect.of(this.buildLayerMarkers()) });
  }

  buildDiagnostics() {
    return readEditorState().problems.map(({ line, column, severity, text, fixUrl }) => {
      const { from, to } = this.getLine(line);
      const actions = fixUrl ? [{ name: "Fix this one", apply: () => this.openFixPreview(fixUrl) }] : [];
      return { from: Math.min(from + column - 1, to), to, severity, message: text, actions };
    });
  }

  /** Open the preview at `url`, whose line number refers to the saved text. After an edit, only save it. */
  async openFixPreview(url) {
    if (this.saver.isDirty) await this.flush();
    else location.assign(url);
  }

  buildLayerMarkers() {
    const layerByOffset = new Map();
    for (const { firstLine, lastLine, layer } of getHighlightRanges(this.fileName)) {
      for (let lineNumber = firstLine; lineNumber <= lastLine; lineNumber++) {
        layerByOffset.set(this.getLine(lineNumber).from, layer);
      }
    }
    const markers = [];
    for (const [offset, layer] of layerByOffset) {
      markers.push(cm.Decoration.line({ class: `from-${layer}` }).range(offset));
    }
    return cm.Decoration.set(markers, true);
  }
}

const EDITOR_ACTIONS = {
  merge: (editor) => editor.mergeVersions(),
  overwrite: (editor) => editor.continueWithText(editor.saver.text),
  discard: (editor) => editor.continueWithText(editor.saver.stored.text),
  download: (editor) => editor.downloadText(),
};

delegateEvent("click", "[data-editor-action]", (button) => EDITOR_ACTIONS[button.dataset.editorAction](activeEditor));

/** Create, replace or destroy the editor to match the page's editor form, and update its status and annotations. */
export function syncEditor() {
  const form = queryOne("#editor");
  if (activeEditor?.form !== form) {
    activeEditor?.destroy();
    activeEditor = form ? new Editor(form) : null;
    setOpenEditor(activeEditor);
  }
  activeEditor?.showSaveStatus();
  activeEditor?.updateAnnotations();
}

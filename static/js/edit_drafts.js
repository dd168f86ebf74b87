// Keeps the editor's unsaved text in sessionStorage, so that it survives a reload or a lost connection.
// A draft is `{ cursor, text, base, unacknowledgedHashes }`, as in `Autosaver`. Once saved, it has only `cursor`.

import { queryOne } from "./dom.js";

/** Return the storage key of the draft of the open file. */
export function getDraftKey() {
  return `draft ${new URL("edit", location).pathname} ${queryOne("#source").dataset.file}`;
}

export function readDraft(draftKey) {
  return JSON.parse(sessionStorage.getItem(draftKey) ?? "{}");
}

export function writeDraft(draftKey, draft) {
  try {
    sessionStorage.setItem(draftKey, JSON.stringify(draft));
  } catch {
    // The draft exceeds the storage quota. Restoring an older draft would undo newer edits.
    sessionStorage.removeItem(draftKey);
  }
}

/** If the source pane lists a file that has an unsaved draft, show that instead of the server's save status. */
export function showDraftStatus() {
  const label = queryOne("#source[data-file]:has(> .listing) [data-saved]");
  if (!label || readDraft(getDraftKey()).text === undefined) return;
  label.textContent = "Not saved: Edit restores your draft";
  label.className = "error";
}

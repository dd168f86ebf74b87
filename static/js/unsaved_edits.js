// Makes navigation, downloads and closing the tab wait for the editor's unsaved edits.

import { createElement, isUnmodifiedClick } from "./dom.js";

/** The open editor, or null. Its module is large, so this one does not import it. */
let openEditor = null;

const hasUnsavedEdits = () => Boolean(openEditor?.saver.isDirty);

export function setOpenEditor(editor) {
  openEditor = editor;
}

/** Save the editor's pending edits, and resolve to whether every edit is saved. If not, the editor shows the cause. */
export async function flushEdits() {
  return !hasUnsavedEdits() || openEditor.flush();
}

// The listener is on the window, so it sees only the clicks that no listener on the document has handled.
addEventListener("click", async (event) => {
  const link = event.target.closest?.("a[href]:not([href^='#'], [target])");
  if (!link || !isUnmodifiedClick(event) || !hasUnsavedEdits()) return;
  event.preventDefault();
  // The save can replace the link, so a detached copy is followed.
  const linkCopy = createElement("a", { href: link.getAttribute("href") });
  linkCopy.toggleAttribute("download", link.hasAttribute("download"));
  if (await flushEdits()) linkCopy.click();
});

addEventListener("beforeunload", (event) => {
  if (hasUnsavedEdits()) event.preventDefault();
});

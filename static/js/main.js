// Entry point: loads the modules, and synchronizes their state with the markup after every swap.

import "./failures.js";
import "./live_reload.js";
import "./masking.js";
import "./page_forms.js";
import "./shortcuts.js";
import "./upload.js";
import { syncCanvas } from "./canvas.js";
import { revealCurrentTab } from "./controls.js";
import { showDraftStatus } from "./edit_drafts.js";
import { syncHighlights } from "./highlight.js";
import { addSwapListener } from "./navigation.js";
import { syncReview } from "./review.js";
import { syncWhatIf } from "./what_if.js";

let editorModule;

/** Synchronize every module with the current markup. CodeMirror is large, so the editor loads on first use. */
async function syncPage() {
  syncWhatIf();
  syncCanvas();
  syncHighlights();
  syncReview();
  showDraftStatus();
  revealCurrentTab();
  if (document.getElementById("editor")) editorModule ??= await import("./editor.js");
  editorModule?.syncEditor();
}

addSwapListener(syncPage);
syncPage();

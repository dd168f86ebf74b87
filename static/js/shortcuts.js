// Keyboard shortcuts. A control declares its keys in `data-shortcut`.

import { delegateEvent, queryAll, queryOne } from "./dom.js";
import { isTextField } from "./focus.js";
import { getCurrentUrl } from "./navigation.js";

const STEP_OFFSET_BY_LETTER = { j: 1, k: -1 };
const STEP_OFFSET_BY_ARROW = { ArrowDown: 1, ArrowUp: -1 };

/** The keys with which the user deliberately leaves a text field. */
const RESUMING_KEYS = ["Escape", "Tab"];

/** True if the user may be typing for a text field that has not appeared yet, or that a swap has removed. */
let isSuspended = false;
/** True from the submission of a form until the next text input. The user then expects its field to disappear. */
let hasFinishedTyping = false;

/** Click the sidebar link `offset` positions after the selected step's link. If `focus`, also focus it. */
function selectAdjacentStep(offset, { focus = false } = {}) {
  const links = queryAll("#sidebar-content :is(.steps, ul:has(.search-result)) a");
  const selectedKey = getCurrentUrl().searchParams.get("step") ?? queryOne("#panel")?.dataset.selected;
  const selectedIndex = links.findIndex((link) => link.dataset.step === selectedKey);
  const adjacentLink = links[selectedIndex + offset];
  adjacentLink?.click();
  if (focus) adjacentLink?.focus();
}

function suspendShortcuts() {
  isSuspended = true;
}

function resumeShortcuts() {
  isSuspended = false;
}

/** Return whether the keydown `event` is text input, has a modifier, is the space bar, or occurs in a dialog. */
function shouldIgnoreKey(event) {
  const [target] = event.composedPath();
  if (isTextField(target) || event.isComposing || isSuspended) return true;
  return event.metaKey || event.ctrlKey || event.altKey || event.key === " " || Boolean(queryOne("dialog[open]"));
}

delegateEvent("click", "[data-opens-editor]", suspendShortcuts);
document.addEventListener("submit", () => (hasFinishedTyping = true));
document.addEventListener("input", () => (hasFinishedTyping = false));
document.addEventListener("daglens:text-field-removed", () => {
  if (!hasFinishedTyping) suspendShortcuts();
});
document.addEventListener("focusin", ({ target }) => {
  if (!isTextField(target)) return;
  hasFinishedTyping = false;
  resumeShortcuts();
});
document.addEventListener("pointerdown", resumeShortcuts, { capture: true });

document.addEventListener("keydown", (event) => {
  if (RESUMING_KEYS.includes(event.key)) resumeShortcuts();
  if (shouldIgnoreKey(event)) return;
  const offset = STEP_OFFSET_BY_LETTER[event.key];
  if (offset) {
    selectAdjacentStep(offset);
    return;
  }
  const control = queryOne(`[data-shortcut~="${CSS.escape(event.key)}"]`);
  if (!control) return;
  event.preventDefault();
  if (control.matches("input")) control.select();
  else control.click();
});

delegateEvent("keydown", "#sidebar-content .steps", (list, event) => {
  const offset = STEP_OFFSET_BY_ARROW[event.key];
  if (!offset) return;
  event.preventDefault();
  selectAdjacentStep(offset, { focus: true });
});

delegateEvent("keydown", "#search", (input, event) => {
  if (event.key === "Escape" && !input.value) queryOne("#canvas").focus();
});

delegateEvent("keydown", "[data-submit-on-enter]", (textarea, event) => {
  if (event.key === "Enter" && (event.metaKey || event.ctrlKey)) textarea.form.requestSubmit();
});

//# allFunctionsCalledOnLoad
// Preserves keyboard focus when a swap replaces the focused element.

import { queryOne } from "./dom.js";

const IDENTIFYING_DATA_ATTRIBUTES = ["step", "shortcut", "params"];
const TEXT_FIELD_SELECTOR = "#editor > div, textarea, select, input:not([type=checkbox], [type=radio], [type=file])";
const NEW_THREAD_SELECTOR = "#threads > footer textarea";

/** The element focused before the swap and the selectors to try instead, `{ element, selectors, wasTextField }`, or null. */
let savedFocus = null;

/** Return whether the keys pressed in `element` are text input. The editor is represented by its shadow host. */
export function isTextField(element) {
  return Boolean(element.isContentEditable || element.matches?.(TEXT_FIELD_SELECTOR));
}

/** Return a selector for the equivalent of `element` in new markup, or null if nothing identifies it. */
function buildEquivalentSelector(element) {
  if (element.matches(NEW_THREAD_SELECTOR)) return NEW_THREAD_SELECTOR; // Its id depends on the selected step.
  if (element.id) return `#${CSS.escape(element.id)}`;
  const name = IDENTIFYING_DATA_ATTRIBUTES.find((attribute) => attribute in element.dataset);
  if (!name) return null;
  return `#${CSS.escape(element.closest("[id]").id)} [data-${name}="${CSS.escape(element.dataset[name])}"]`;
}

/** Record the focused element and, if it is in a swappable region, where to move the focus. Call before a swap. */
export function saveFocus() {
  const element = document.activeElement;
  const region = element.closest("#app-header, #sidebar, #graph, #source, #panel");
  const selectors = region ? [buildEquivalentSelector(element), `#${region.id} [tabindex="0"]`, `#${region.id}`, "#canvas"] : [];
  savedFocus = { element, selectors: selectors.filter(Boolean), wasTextField: isTextField(element) };
}

/** If the swap removed the saved element, focus its equivalent, else its region, else the canvas. */
export function restoreFocus() {
  if (!savedFocus || savedFocus.element.isConnected) return;
  const { selectors, wasTextField } = savedFocus;
  savedFocus = null;
  // A text field that has the focus now, such as a new editor, keeps it.
  if (isTextField(document.activeElement)) return;
  if (wasTextField) document.dispatchEvent(new Event("daglens:text-field-removed"));
  for (const selector of selectors) {
    const candidate = queryOne(selector);
    if (!candidate) continue;
    candidate.focus({ preventScroll: true });
    if (document.activeElement === candidate) return;
  }
}

// The unsent text of review forms, which stays in sessionStorage until the server has stored it.
//
// A draft is `{ nonce, value, field, version, sentValue }`. `version` is that of the comment or verdict when the user
// started to change it, and `sentValue` is the text of the draft's latest submission.

import { clearAlert, delegateEvent, queryAll, queryOne } from "./dom.js";

export const TEXTAREA_SELECTOR = "[data-review-form] textarea";

const getDraftKey = (form) => `say ${new URL(form.action).pathname} ${form.id}`;
const getStoredVersion = (form) => form.elements.version?.value;
const isSameText = (text, otherText) => text?.trim() === otherText.trim();

/** Return the draft of `form`, or null. */
export function readDraft(form) {
  return JSON.parse(sessionStorage.getItem(getDraftKey(form)));
}

/** Merge `changes` into the draft of `form`, creating the draft if needed. */
export function updateDraft(form, changes) {
  // The server uses the nonce to distinguish a retry from a second comment with the same text.
  const nonce = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const draft = { nonce, version: getStoredVersion(form), ...readDraft(form), ...changes };
  sessionStorage.setItem(getDraftKey(form), JSON.stringify(draft));
}

/** Delete the draft of `form`. */
export function removeDraft(form) {
  sessionStorage.removeItem(getDraftKey(form));
}

/**
 * Show the draft of `form`, or without one its stored text, if it edits a comment or a verdict. If another tab has
 * changed the stored text since the draft began, also show that text and the choice between the two.
 */
export function syncEditForm(form) {
  const conflict = queryOne(".edit-conflict", form);
  if (!conflict) return;
  const textarea = form.elements.body;
  const draft = readDraft(form);
  // A live update replaces the text of a field without the focus, and leaves that of a focused field outdated.
  const text = draft?.value ?? textarea.defaultValue;
  if (textarea.value !== text) textarea.value = text;
  const isOutdated = draft && draft.version !== getStoredVersion(form);
  const isOwnChange = isOutdated && [draft.value, draft.sentValue].some((value) => isSameText(value, textarea.defaultValue));
  if (isOwnChange) updateDraft(form, { version: getStoredVersion(form) });
  conflict.hidden = !isOutdated || isOwnChange;
  queryOne("pre", conflict).textContent = conflict.hidden ? "" : textarea.defaultValue;
}

// On a slow connection, the user can type before this script has loaded, and before an earlier draft is restored.
for (const { form, value, defaultValue } of queryAll(TEXTAREA_SELECTOR)) {
  if (value === defaultValue) continue;
  const draft = readDraft(form);
  updateDraft(form, { value: draft?.value ? `${draft.value}\n${value}` : value, field: draft?.field ?? form.elements.field?.value });
}

delegateEvent("input", TEXTAREA_SELECTOR, ({ form, value, defaultValue }) => {
  if (getStoredVersion(form) && value === defaultValue) removeDraft(form);
  else updateDraft(form, { value, field: form.elements.field?.value });
  syncEditForm(form);
});

delegateEvent("click", "[data-keeps-draft], [data-discards-draft]", (button) => {
  const { form } = button;
  if (button.hasAttribute("data-keeps-draft")) updateDraft(form, { version: getStoredVersion(form) });
  else removeDraft(form);
  clearAlert(`POST ${new URL(form.action).pathname}`);
  syncEditForm(form);
  form.elements.body.focus();
});

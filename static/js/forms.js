// Submits review forms, and restores their drafts.

import { createElement, delegateEvent, queryAll, queryOne, showAlert } from "./dom.js";
import { TEXTAREA_SELECTOR, readDraft, removeDraft, syncEditForm, updateDraft } from "./drafts.js";
import { showFailure } from "./failures.js";
import { buildUrl, navigateTo } from "./navigation.js";
import { requestRegions } from "./requests.js";
import { flushEdits } from "./unsaved_edits.js";

const restoredTextareas = new WeakSet();

const isModified = (control) => control.value !== control.defaultValue;

/** Anchor the new-thread form to the panel field `field`, or to the whole step if it is "". */
async function setCommentField(field) {
  updateDraft(queryOne("#threads > footer .comment-form"), { field });
  await navigateTo(buildUrl({ field }), ["threads"], { replace: true });
}

/** Fill each newly swapped-in review form with its draft, and expand the elements that hide it. */
export function restoreDrafts() {
  for (const textarea of queryAll(TEXTAREA_SELECTOR)) {
    const { form } = textarea;
    syncEditForm(form);
    if (restoredTextareas.has(textarea)) continue;
    restoredTextareas.add(textarea);
    const draft = readDraft(form);
    if (!draft?.value) continue;
    textarea.value = draft.value;
    form.closest(".comment-editor")?.setAttribute("open", "");
    form.closest(".thread > details")?.setAttribute("open", "");
    if (draft.field !== form.elements.field?.value) setTimeout(setCommentField, 0, draft.field);
  }
}

/** Await `update`, which returns whether it succeeded. If it removed a form with a draft, show the draft in an alert. */
export async function runPreservingDrafts(update) {
  const textareas = queryAll(TEXTAREA_SELECTOR);
  const succeeded = await update();
  if (!succeeded) return;
  const removed = textareas.find((textarea) => !textarea.isConnected && isModified(textarea) && readDraft(textarea.form));
  if (!removed || document.getElementById(removed.id)) return;
  showAlert("The thread or comment you were writing in is no longer on this page. Your unsent text:");
  queryOne("#alert p").after(createElement("textarea", { value: removed.value, rows: 4, ariaLabel: "Your text" }));
}

/** Post `form` as submitted by `submitter`, and return whether the server stored it. Show an alert if not. */
async function postForm(form, submitter) {
  const body = new FormData(form, submitter);
  const draft = readDraft(form);
  if (draft) {
    body.set("nonce", draft.nonce);
    if (draft.version) body.set("version", draft.version);
    updateDraft(form, { sentValue: draft.value });
  }
  if (!(await flushEdits())) return false;
  const url = submitter?.getAttribute("formaction") ?? form.action;
  // A swap can replace the form before the retry. Its replacement holds the same draft.
  const retry = () => (form.isConnected ? form.requestSubmit(submitter) : document.getElementById(form.id)?.requestSubmit());
  const response = await requestRegions("POST", url, [], { body, onFailure: (failure) => showFailure(failure, retry) });
  return response?.status === 204;
}

/**
 * End the draft of `form`, whose `submittedText` is stored, and return whether it is complete. Text typed during the
 * request remains: as the next comment, or as a further edit.
 */
function finishDraft(form, submittedText) {
  const { value = submittedText, field } = readDraft(form) ?? {};
  const isComplete = value === submittedText;
  if (form.elements.version) {
    if (isComplete) removeDraft(form);
    return isComplete;
  }
  removeDraft(form);
  const remainingText = value.startsWith(submittedText) ? value.slice(submittedText.length) : value;
  if (remainingText) updateDraft(form, { value: remainingText, field });
  // A navigation during the request replaces the form.
  const textarea = document.getElementById(form.id)?.elements.body;
  if (textarea) textarea.value = remainingText;
  return isComplete;
}

function closeEnclosingDetails(form) {
  const details = form.closest("details");
  details.open = false;
  queryOne("summary", details).focus();
}

delegateEvent("click", "[data-comment-field]", async (link, event) => {
  event.preventDefault();
  await setCommentField(link.dataset.commentField);
  queryOne("#threads > footer textarea")?.focus();
});

delegateEvent("submit", "[data-review-form]", async (form, event) => {
  if (event.defaultPrevented) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  const textarea = queryOne("textarea", form);
  const submittedText = textarea?.value;
  form.ariaBusy = "true";
  const isStored = await postForm(form, event.submitter);
  form.ariaBusy = null;
  if (!isStored) return;
  const isComplete = !textarea || finishDraft(form, submittedText);
  if (isComplete && textarea && form.elements.field?.value && form.isConnected) await setCommentField("");
  if (isComplete && [form, event.submitter].some((element) => element?.hasAttribute("data-closes-details"))) {
    closeEnclosingDetails(form);
  }
  document.dispatchEvent(new Event("daglens:submitted"));
});

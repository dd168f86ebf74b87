// Posts the forms whose response is a whole page. If the request fails, the current page and its typed text stay.

import { showFailure } from "./failures.js";
import { requestRegions } from "./requests.js";
import { flushEdits } from "./unsaved_edits.js";

/** Show the page that the `response` to a form leads to, unless its headers have made htmx do so. */
async function showResponse({ raw, status, headers, text }) {
  if (headers.has("HX-Redirect") || headers.has("HX-Retarget")) return;
  if (raw.redirected) location.assign(raw.url);
  else if (status === 204) location.reload();
  else await htmx.swap({ text, target: document.body, swap: "innerHTML", sourceElement: document.body });
}

async function postPageForm(url, body) {
  const onFailure = (failure) => showFailure(failure, () => postPageForm(url, body));
  const response = await requestRegions("POST", url, [], { body, onFailure });
  if (response) await showResponse(response);
}

// The listener is on the window, so it sees only the forms that no listener on the document has handled or cancelled.
addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  if (event.defaultPrevented || !form.matches("[method=post][action]")) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  if (await flushEdits()) {
    // A save replaces the forms that name the file's version.
    const replacement = form.isConnected ? null : document.getElementById(form.id);
    const body = replacement ? new FormData(replacement) : new FormData(form, submitter);
    await postPageForm(submitter?.getAttribute("formaction") ?? form.getAttribute("action"), body);
  }
  form.ariaBusy = null;
});

// Submits the owner's choice to mask or unmask a value. The page stays intact if the request fails.

import { delegateEvent, queryOne } from "./dom.js";
import { showFailure } from "./failures.js";
import { CONTENT_REGIONS, getCurrentUrl, refreshRegions } from "./navigation.js";
import { requestRegions } from "./requests.js";

delegateEvent("submit", "[data-masking-form]", async (form, event) => {
  event.preventDefault();
  if (form.ariaBusy) return;
  const { submitter } = event;
  const body = new FormData(form, submitter);
  const onFailure = (failure) => showFailure(failure, () => form.requestSubmit(submitter));
  form.ariaBusy = "true";
  const response = await requestRegions("POST", form.action, [], { body, onFailure });
  form.ariaBusy = null;
  // The panel is updated in place. Any other form gets a redirect, which htmx follows.
  if (response?.status !== 204 || response.headers.has("HX-Redirect")) return;
  if (await refreshRegions(getCurrentUrl(), CONTENT_REGIONS)) {
    queryOne(`.masking-control[value="${submitter.value}"]`)?.focus({ preventScroll: true });
  }
});

//# allFunctionsCalledOnLoad
// The one handler for failed htmx requests: network errors, timeouts, a proxy's error pages and the server's errors.
// The response of a failed request is never swapped in, so the page and its URL stay as they were.
//
// A failure is `{ requestKey, message, isTransient }`. `message` is a list of strings and nodes, and `isTransient` is
// whether the same request can succeed later.

import { clearAlert, createElement, queryOne, showAlert } from "./dom.js";

const RESPONSE_TIMEOUT_MS = 60_000;
/** The timeout grows with the request's body, so that a large upload completes at this transfer rate. */
const MIN_UPLOAD_BYTES_PER_MS = 4;
const BUSY_INDICATOR_DELAY_MS = 200;
/** The statuses below 500 that do not depend on the request's content: signed out, timed out and rate limited. */
const TRANSIENT_CLIENT_STATUSES = [401, 408, 429];
const PAGE_INTACT_MESSAGE = "Nothing on this page is lost.";

const generateIdempotencyKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

let activeRequestCount = 0;
/** Sent with every POST until one succeeds, so that the server can recognize a request whose response was lost. */
let idempotencyKey = generateIdempotencyKey();

/** Return whether `response` comes from DAG Lens, and not from a proxy or a sign-in portal in front of it. */
export function isAppResponse(response) {
  return response.headers.has("X-DAG-Lens");
}

/** Show `failure` in the alert, after `prefix`. If it is transient, offer a Retry button that calls `retry`. */
export function showFailure({ requestKey, message, isTransient }, retry, prefix = "") {
  showAlert([prefix, ...message], { requestKey, retry: isTransient ? retry : null });
}

/** Return the approximate size in bytes of a request `body`, which is FormData, URLSearchParams or null. */
function estimateBodySize(body) {
  return [...(body?.values() ?? [])].reduce((total, value) => total + (value.size ?? value.length), 0);
}

/** Return the `response` and its `text`. Reject with a TimeoutError if the headers or the body take too long. */
async function fetchWithTimeout(fetchResponse, url, init) {
  const controller = new AbortController();
  const startTimer = (delayMs) => setTimeout(() => controller.abort(new DOMException("", "TimeoutError")), delayMs);
  init.signal?.addEventListener("abort", () => controller.abort());
  if (init.signal?.aborted) controller.abort();
  let timer = startTimer(RESPONSE_TIMEOUT_MS + estimateBodySize(init.body) / MIN_UPLOAD_BYTES_PER_MS);
  try {
    const response = await fetchResponse(url, { ...init, signal: controller.signal });
    clearTimeout(timer);
    timer = startTimer(RESPONSE_TIMEOUT_MS);
    return { response, text: await response.text() };
  } catch (error) {
    throw controller.signal.reason ?? error;
  } finally {
    clearTimeout(timer);
  }
}

function describeFetchError(error) {
  const cause = error.name === "TimeoutError" ? "The server did not respond in time." : "The server cannot be reached.";
  return { message: [`${cause} ${PAGE_INTACT_MESSAGE}`], isTransient: true };
}

function describeProxyResponse({ ok, status }) {
  const isTooLarge = status === 413;
  let cause = `The server is not available: a proxy returned HTTP ${status}.`;
  if (isTooLarge) cause = "A proxy rejected the request as too large (HTTP 413).";
  else if (ok) cause = "A proxy responded instead of the server. You may need to sign in to it in another tab.";
  return { message: [`${cause} ${PAGE_INTACT_MESSAGE}`], isTransient: !isTooLarge };
}

/** Return the `message` and `isTransient` of a failed `response`, or null if its `text` is content for the page. */
function describeResponseError(response, text) {
  if (!isAppResponse(response)) return describeProxyResponse(response);
  if (response.ok) return null;
  const paragraph = queryOne("#alert p", createElement("template", { innerHTML: text }).content);
  if (!paragraph) return null;
  const isTransient = response.status >= 500 || TRANSIENT_CLIENT_STATUSES.includes(response.status);
  return { message: [...paragraph.childNodes], isTransient };
}

/** Repeat a request that `requestRegions` did not issue: that of an htmx form, or one for the whole current page. */
function retryHtmxRequest({ sourceElement }) {
  if (sourceElement.matches("form")) sourceElement.requestSubmit();
  else location.reload();
}

/**
 * Return a replacement for the `fetch` of htmx's request `context`. It passes a failure to `context.onFailure`, by
 * default to the alert, and then aborts the request. A success clears the alert that it makes obsolete.
 */
function wrapFetch(context) {
  const { fetch: fetchResponse, onFailure = (failure) => showFailure(failure, () => retryHtmxRequest(context)) } = context;
  return async (url, init) => {
    const requestKey = `${init.method ?? "GET"} ${new URL(url, location).pathname}`;
    const isPost = init.method === "POST";
    if (isPost) init.headers["Idempotency-Key"] = idempotencyKey;
    let description;
    try {
      const { response, text } = await fetchWithTimeout(fetchResponse, url, init);
      description = describeResponseError(response, text);
      if (!description) {
        if (isPost) idempotencyKey = generateIdempotencyKey();
        if (!init.headers["X-Morph"]) clearAlert(requestKey);
        return Object.assign(response, { text: async () => text });
      }
    } catch (error) {
      if (error.name === "AbortError") throw error;
      description = describeFetchError(error);
    } finally {
      activeRequestCount--;
      setTimeout(updateBusyIndicator);
    }
    onFailure({ requestKey, ...description });
    throw new DOMException("The request failed.", "AbortError");
  };
}

function updateBusyIndicator() {
  document.documentElement.classList.toggle("busy", activeRequestCount > 0);
}

document.addEventListener("htmx:before:request", ({ detail: { ctx: context } }) => {
  activeRequestCount++;
  setTimeout(updateBusyIndicator, BUSY_INDICATOR_DELAY_MS);
  // Later htmx events do not reach the document if the source element is removed, so observe the fetch itself.
  context.fetch = wrapFetch(context);
});

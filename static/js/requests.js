//# allFunctionsCalledOnLoad
// Requests and prefetches page regions, which htmx swaps in.

import { queryAll } from "./dom.js";
import { isAppResponse, showFailure } from "./failures.js";

const PREFETCH_TTL_MS = 1000;
const HTMX_ELEMENT_SELECTOR = "form:is([hx-get], [hx-post])";

/** The latest unused prefetch, `{ key, startTime, controller, response }`, or null. */
let prefetch = null;

const buildRegionHeaders = (regions) => ({ "X-Regions": regions.join(" ") });
const buildRequestKey = (method, url, regions) => `${method} ${url} ${regions}`;
const isPrefetched = (key) => prefetch?.key === key && performance.now() - prefetch.startTime < PREFETCH_TTL_MS;

/** Start a GET that `requestRegions` is likely to need next, for example between pointerdown and click. */
export function prefetchRegions(url, regions) {
  const key = buildRequestKey("GET", url, regions);
  if (isPrefetched(key)) return;
  prefetch?.controller.abort();
  const controller = new AbortController();
  const headers = { ...buildRegionHeaders(regions), "HX-Request": "true" };
  const response = fetch(url, { headers, signal: controller.signal });
  prefetch = { key, startTime: performance.now(), controller, response };
  // A failed prefetch must not become the response of a later request, which may succeed.
  response.then((result) => result.ok && isAppResponse(result), () => false).then((succeeded) => {
    if (!succeeded && prefetch?.response === response) prefetch = null;
  });
}

/** Consume the prefetch for `key` and return a `fetch` replacement that gives its response. Undefined if none. */
function takePrefetch(key) {
  if (!isPrefetched(key)) return undefined;
  const { controller, response } = prefetch;
  prefetch = null;
  return (url, { signal }) => {
    signal.addEventListener("abort", () => controller.abort());
    return response;
  };
}

/**
 * Fetch and swap `regions` through htmx, with extra `headers`. Return the response's `status`, `headers`, `text`
 * and `raw` Response, or undefined if the request failed or was aborted.
 *
 * `options` are fetch options, and `onFailure`, which receives a failure as failures.js defines it. By default, an alert
 * reports the failure and offers to send the same request again.
 */
export async function requestRegions(method, url, regions, options = {}, headers = {}) {
  const retry = () => requestRegions(method, url, regions, options, headers);
  const { onFailure = (failure) => showFailure(failure, retry), ...init } = options;
  // htmx queues requests by source element, so each request gets a separate one.
  const source = document.head.appendChild(document.createElement("meta"));
  let context;
  source.setAttribute("hx-encoding", "multipart/form-data");
  source.addEventListener("htmx:config:request", ({ detail }) => {
    context = detail.ctx;
    Object.assign(context.request, init);
    context.fetch = takePrefetch(buildRequestKey(method, url, regions));
    context.onFailure = onFailure;
  });
  await htmx.ajax(method, `${url}`, { source, swap: "none", headers: { ...buildRegionHeaders(regions), ...headers } });
  source.remove();
  return context.response && { ...context.response, text: context.text };
}

// htmx tests every attribute of new markup with XPath, which is slow on a large graph. Few elements use it.
document.addEventListener("htmx:before:process", (event) => {
  if (event.target.matches(HTMX_ELEMENT_SELECTOR)) return;
  event.preventDefault();
  for (const element of queryAll(HTMX_ELEMENT_SELECTOR, event.target)) htmx.process(element);
});

//# allFunctionsCalledOnLoad
// Navigation within the graph page. The URL holds the whole state: a navigation changes some query
// parameters (`data-params`) and has htmx swap the regions that depend on them (`data-regions`).

import { delegateEvent, isUnmodifiedClick, queryAll, queryOne } from "./dom.js";
import { showFailure } from "./failures.js";
import { restoreFocus, saveFocus } from "./focus.js";
import { prefetchRegions, requestRegions } from "./requests.js";
import { flushEdits } from "./unsaved_edits.js";

/** The regions that show a project's content. */
export const CONTENT_REGIONS = ["sidebar-content", "graph", "source", "panel"];
const HEADER_REGIONS = ["app-header", "review-bar"];
/** The query parameters that select a different graph. Changing one needs a full page load. */
const GRAPH_PARAMS = ["w", "rev", "against"];
/** On the map, a card is a plain link. */
const STEP_LINK_SELECTOR = "a[data-step]:not(.map *)";
/** The query parameters that change often, and that the header has only in its links. */
const PATCHED_PARAMS = ["step", "whatif"];
const FILTER_DEBOUNCE_MS = 60;
const HOVER_PREFETCH_DELAY_MS = 80;

/** The URL that the page shows or is navigating to. */
let currentUrl = new URL(location);
/** The navigation in progress, `{ controller, regions, replace, shownUrl }`, or null. The page still shows `shownUrl`. */
let pendingNavigation = null;
let refreshController = null;
let hoverTimer;
let filterTimer;

history.replaceState({ htmx: true }, ""); // htmx restores only history entries that have this state.

/** Return a copy of the page's URL. During a navigation it can be newer than `location`. */
export function getCurrentUrl() {
  return new URL(pendingNavigation ? currentUrl : location);
}

/** Return whether this is the Graph or the Changes page. */
export function isGraphPage() {
  return ["graph", "changes"].includes(queryOne(".app")?.dataset.page);
}

/** Call `listener` after every htmx swap. */
export function addSwapListener(listener) {
  document.addEventListener("daglens:settled", listener);
}

/** Decode `:`, `,`, `=` and `/` in the query of `url`, and return it. They are valid there, and easier to read. */
function decodeSeparators(url) {
  url.search = url.search.replace(/%(3A|2C|3D|2F)/g, decodeURIComponent);
  return url;
}

/** Return `baseUrl` with `params` set and no fragment. Null removes a parameter, as does "" except for `step`. */
export function buildUrl(params, baseUrl = getCurrentUrl()) {
  const url = new URL(baseUrl);
  url.hash = "";
  for (const [name, value] of Object.entries(params)) {
    if (value === null || (value === "" && name !== "step")) url.searchParams.delete(name);
    else url.searchParams.set(name, value);
  }
  return decodeSeparators(url);
}

/** Return the names of the query parameters that differ between `url` and `currentUrl`. */
function listChangedParams(url) {
  const names = new Set([...url.searchParams.keys(), ...currentUrl.searchParams.keys()]);
  return [...names].filter((name) => url.searchParams.get(name) !== currentUrl.searchParams.get(name));
}

/** Return whether `url` selects a step and differs from `currentUrl` in no other query parameter. */
function changesOnlyStep(url) {
  const changedParams = listChangedParams(url);
  return changedParams.length === 1 && changedParams[0] === "step" && url.searchParams.has("step");
}

/** Return whether the header's markup stays valid for `url`, apart from the values of `PATCHED_PARAMS` in its links. */
function canReuseHeader(url) {
  const changedParams = listChangedParams(url);
  const isPatched = (name) => PATCHED_PARAMS.includes(name) && url.searchParams.has(name) && currentUrl.searchParams.has(name);
  return changedParams.length > 0 && changedParams.every(isPatched);
}

function addHeaderRegions(url, regions) {
  return canReuseHeader(url) ? regions : [...HEADER_REGIONS, ...regions];
}

/** Copy `PATCHED_PARAMS` from `params` to the header's links and forms, which avoids fetching the header again. */
function updateHeaderLinks(params) {
  for (const element of queryAll(":is(#app-header, #review-bar) :is(a[href], form)")) {
    const attribute = element.matches("a") ? "href" : "action";
    const url = new URL(element.getAttribute(attribute), location);
    const names = PATCHED_PARAMS.filter((name) => url.searchParams.has(name) && params.has(name));
    if (!names.length) continue;
    for (const name of names) url.searchParams.set(name, params.get(name));
    element.setAttribute(attribute, decodeSeparators(url));
  }
}

/** Push `currentUrl` onto the history, or `replace` the current entry, unless `location` already equals it. */
function updateHistory(replace) {
  if (currentUrl.href === location.href) return;
  if (replace) history.replaceState({ htmx: true }, "", currentUrl);
  else history.pushState({ htmx: true }, "", currentUrl);
}

function waitForPaint() {
  return new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
}

/** Abort any pending request for regions, and return a navigation to `url` that includes the regions it was to swap. */
function startNavigation(url, regions, replace) {
  const previous = pendingNavigation;
  refreshController?.abort();
  previous?.controller.abort();
  pendingNavigation = {
    controller: new AbortController(),
    regions: new Set([...addHeaderRegions(url, regions), ...(previous?.regions ?? [])]),
    replace: replace && (previous?.replace ?? true),
    shownUrl: previous?.shownUrl ?? currentUrl,
  };
  currentUrl = url;
  document.dispatchEvent(new Event("daglens:navigated"));
  return pendingNavigation;
}

/** End the pending navigation and restore the URL that the page shows. Return a function that starts it again. */
function cancelNavigation() {
  const { controller, regions, replace, shownUrl } = pendingNavigation;
  const params = Object.fromEntries(listChangedParams(shownUrl).map((name) => [name, currentUrl.searchParams.get(name)]));
  controller.abort();
  pendingNavigation = null;
  currentUrl = shownUrl;
  if (currentUrl.search !== location.search) updateHistory(true); // Back and Forward change `location` beforehand.
  return () => navigateTo(buildUrl(params), [...regions], { replace });
}

/** Swap the regions of `navigation`, then put its URL in the history. Return false if it failed or was superseded. */
async function swapNavigationRegions(navigation) {
  if (pendingNavigation !== navigation) return false;
  const onFailure = (failure) => showFailure(failure, cancelNavigation());
  await requestRegions("GET", currentUrl, [...navigation.regions], { signal: navigation.controller.signal, onFailure });
  if (pendingNavigation !== navigation) return false;
  updateHistory(navigation.replace);
  Object.assign(navigation, { replace: true, shownUrl: currentUrl });
  return true;
}

/**
 * Navigate to `url` by swapping `regions`, then `deferredRegions` once those are painted. Return whether that succeeded.
 * The browser's URL changes only after the swap, so a failed navigation leaves no trace.
 */
export async function navigateTo(url, regions, { replace = false, deferredRegions = [] } = {}) {
  const navigation = startNavigation(url, regions, replace);
  // Swapping the source region removes the editor, so its edits are saved first.
  if (navigation.regions.has("source") && !(await flushEdits())) {
    if (pendingNavigation === navigation) cancelNavigation();
    return false;
  }
  if (!(await swapNavigationRegions(navigation))) return false;
  if (!navigation.regions.has("app-header")) updateHeaderLinks(url.searchParams);
  if (deferredRegions.length) {
    navigation.regions = new Set(deferredRegions);
    await waitForPaint();
    if (!(await swapNavigationRegions(navigation))) return false;
  }
  pendingNavigation = null;
  return true;
}

/** If a pending navigation is about to remove the editor, start it again, so that it first saves the latest edit. */
export function restartSourceNavigation() {
  if (pendingNavigation?.regions.has("source")) navigateTo(currentUrl, [], { replace: true });
}

/** Morph `regions` from `url` into the page, and return whether that succeeded. Any navigation cancels it. */
export async function refreshRegions(url, regions) {
  if (pendingNavigation) return false;
  refreshController = new AbortController();
  const { signal } = refreshController;
  // The user did not ask for this request, and the caller repeats it, so a failure shows no alert.
  const response = await requestRegions("GET", url, regions, { signal, onFailure() {} }, { "X-Morph": "1" });
  return response?.status === 200 && !signal.aborted;
}

/** Set `params` in the URL without a request or a new history entry. Used for values that the server chose. */
export function replaceUrlParams(params) {
  currentUrl = buildUrl(params);
  if (pendingNavigation) pendingNavigation.shownUrl = buildUrl(params, pendingNavigation.shownUrl);
  history.replaceState({ htmx: true }, "", buildUrl(params, location) + location.hash);
}

/** Return the `url`, `regions` and `deferredRegions` of the navigation that selects `stepKey` ("" for the workflow). */
function planStepNavigation(stepKey) {
  const stepSelector = `[data-step="${CSS.escape(stepKey)}"]`;
  const isDrawn = stepKey === "" || queryOne(`.card${stepSelector}`);
  const isListed = queryOne(`#sidebar-content ${stepSelector}`) || queryOne("#sidebar-content[data-search-matches]");
  const canvas = queryOne("#canvas");
  const regions = ["panel"];
  // In a very large workflow the graph and the step list follow the selection. The panel does not wait for them.
  const deferredRegions = [];
  if ("neighborhoodOnly" in canvas.dataset) deferredRegions.push("graph");
  else if (!isDrawn) regions.push("graph");
  if (!isListed) deferredRegions.push("sidebar-content");
  if (queryOne(".listing .more, #source:not([data-file]) .listing")) regions.push("source");
  if (queryOne("#line-impact")) regions.push("line-impact");
  // A focused subgraph keeps its anchor step until a step outside the subgraph is selected.
  const anchor = isDrawn ? canvas.dataset.anchor : null;
  const url = buildUrl({ step: stepKey, line: null, field: null, on: anchor ?? null });
  return { url, regions, deferredRegions };
}

/** Select the step `stepKey`. `options` are passed to `navigateTo`. */
export function selectStep(stepKey, options) {
  const { url, regions, deferredRegions } = planStepNavigation(stepKey);
  return navigateTo(url, regions, { ...options, deferredRegions });
}

/** If `url` shows the current graph, swap only the regions that differ, which keeps the zoom. Return whether it does. */
function tryNavigateInPlace(url, options) {
  if (!isGraphPage() || url.pathname !== currentUrl.pathname) return false;
  if (listChangedParams(url).some((name) => GRAPH_PARAMS.includes(name))) return false;
  if (changesOnlyStep(url)) selectStep(url.searchParams.get("step"), options);
  else navigateTo(url, ["sidebar", "graph", "source", "panel"], options);
  return true;
}

/** Navigate to `url` in place if possible, and with a full page load otherwise. */
export function openUrl(url) {
  if (!tryNavigateInPlace(url)) location.assign(url);
}

/** Return the parameters that `element` names in `data-params`, with their `values` (URLSearchParams or FormData). */
function readParams(element, values) {
  const names = element.dataset.params.split(" ");
  return Object.fromEntries(names.map((name) => [name, values.get(name)]));
}

function prefetchStep(link) {
  if (queryOne("#editor") || link.hasAttribute("aria-current")) return;
  const { url, regions } = planStepNavigation(link.dataset.step);
  prefetchRegions(url, addHeaderRegions(url, regions));
}

function submitFilterForm(form) {
  const url = buildUrl(readParams(form, new FormData(form)));
  return navigateTo(url, form.dataset.regions.split(" "), { replace: true });
}

// Capture phase: Panzoom stops the propagation of pointerdown events in the graph.
delegateEvent("pointerdown", STEP_LINK_SELECTOR, prefetchStep, { capture: true });

// A touchpad tap has almost no delay between pointerdown and click, so hovering also starts the prefetch.
delegateEvent("pointerover", STEP_LINK_SELECTOR, (link) => {
  clearTimeout(hoverTimer);
  hoverTimer = setTimeout(() => {
    if (link.matches(":hover")) prefetchStep(link);
  }, HOVER_PREFETCH_DELAY_MS);
});

delegateEvent("click", STEP_LINK_SELECTOR, (link, event) => {
  if (!isUnmodifiedClick(event)) return;
  event.preventDefault();
  selectStep(link.dataset.step);
});

delegateEvent("click", "a[data-params]", (link, event) => {
  const url = buildUrl(readParams(link, new URL(link.href).searchParams));
  link.href = url;
  if (!isUnmodifiedClick(event) || !link.dataset.regions) return;
  event.preventDefault();
  navigateTo(url, link.dataset.regions.split(" "));
});

delegateEvent("input", "form[data-params]", (form) => {
  clearTimeout(filterTimer);
  filterTimer = setTimeout(submitFilterForm, FILTER_DEBOUNCE_MS, form);
});

delegateEvent("submit", "form[data-params]", async (form, event) => {
  event.preventDefault();
  clearTimeout(filterTimer);
  const succeeded = await submitFilterForm(form);
  if (succeeded && form.role === "search") queryOne("#sidebar-content .search-result")?.click();
});

document.addEventListener("htmx:before:history:restore", (event) => {
  if (tryNavigateInPlace(new URL(location), { replace: true })) event.preventDefault();
});

document.addEventListener("htmx:before:swap", saveFocus);

document.addEventListener("htmx:finally:swap", () => {
  if (!pendingNavigation) currentUrl = new URL(location);
  document.dispatchEvent(new Event("daglens:settled"));
  restoreFocus();
});

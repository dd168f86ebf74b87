//# allFunctionsCalledOnLoad
// Highlights across regions: the selected step, its source lines, the steps that a line affects, and search matches.

import { refreshCanvas, selectCard } from "./canvas.js";
import { delegateEvent, queryAll, queryOne, revealElement } from "./dom.js";
import { buildUrl, getCurrentUrl, navigateTo } from "./navigation.js";

const LINE_OFFSET_BY_KEY = { ArrowDown: 1, ArrowUp: -1 };

const seenRegions = new WeakSet();
let previousStepKey;
let previousFocusMode = null;
/** The search query at the time that Focus was chosen. Its matches do not dim the focused steps. */
let queryAtFocus = null;

/** Record the region that matches `selector`, and return whether it was swapped in since the previous call. */
function detectNewRegion(selector) {
  const region = queryOne(selector);
  if (!region || seenRegions.has(region)) return false;
  seenRegions.add(region);
  return true;
}

/** Parse a JSON list of step keys into a set. Return null if `json` is missing. */
function parseStepKeys(json) {
  return json ? new Set(JSON.parse(json)) : null;
}

/** Return the keys of the steps that the search matches, or null if there is no search or Focus was chosen after it. */
function getSearchMatches() {
  const { searchParams } = getCurrentUrl();
  const focusMode = searchParams.get("focus");
  if (focusMode !== previousFocusMode) queryAtFocus = focusMode && searchParams.get("q");
  previousFocusMode = focusMode;
  if (searchParams.get("q") === queryAtFocus) return null;
  return parseStepKeys(queryOne("#sidebar-content").dataset.searchMatches);
}

/** Return the `{ firstLine, lastLine, layer }` ranges of `fileName` that contribute to the selected step. */
export function getHighlightRanges(fileName) {
  const ranges = JSON.parse(queryOne("#panel").dataset.highlights)[fileName] ?? [];
  return ranges.map(([firstLine, lastLine, layer]) => ({ firstLine, lastLine, layer }));
}

/** Apply the highlights to every region after a swap, and scroll a new selection into view. */
export function syncHighlights() {
  const panel = queryOne("#panel");
  if (!panel) {
    previousStepKey = undefined;
    return;
  }
  const hasNewPanel = detectNewRegion("#panel");
  const hasNewSource = detectNewRegion("#source");
  const hasNewLineImpact = detectNewRegion("#line-impact");
  const hasNewSidebar = detectNewRegion("#sidebar-content");
  const stepKey = panel.dataset.selected;
  const hasStepChanged = hasNewPanel && stepKey !== previousStepKey;
  const isInitialLoad = previousStepKey === undefined;
  previousStepKey = stepKey;

  selectCard(stepKey, hasStepChanged);
  highlightSidebarStep(stepKey);
  if (hasNewSidebar) revealElement(queryOne(".workflows [aria-current]"), queryOne(".workflows"));
  if (hasNewSidebar || hasStepChanged) revealElement(queryOne(".steps [aria-current]"), queryOne("#sidebar-content"));
  toggleCardClass("unmatched", getSearchMatches(), { invert: true });
  toggleCardClass("affected", parseStepKeys(queryOne("#line-impact")?.dataset.steps));
  refreshCanvas();
  if (hasNewPanel || hasNewSource || hasNewLineImpact) {
    highlightFileTabs();
    highlightSourceLines(hasStepChanged || hasNewSource);
  }
  if (hasNewSource && !isInitialLoad) revealSourceOnNarrowScreen();
}

function revealSourceOnNarrowScreen() {
  const source = queryOne("#source");
  if (!source.hidden && matchMedia("(max-width: 900px)").matches) source.scrollIntoView();
}

function highlightSidebarStep(stepKey) {
  for (const link of queryAll("#sidebar-content [data-step][aria-current]")) link.removeAttribute("aria-current");
  for (const link of queryAll(`#sidebar-content [data-step="${CSS.escape(stepKey)}"]`)) {
    link.setAttribute("aria-current", "true");
  }
  // Roving tabindex: the step list is a single tab stop, and the arrow keys move within it.
  for (const link of queryAll('.steps [data-step][tabindex="0"]')) link.tabIndex = -1;
  const selectedLink = queryOne(".steps [aria-current]");
  if (selectedLink && stepKey) selectedLink.tabIndex = 0;
}

/** Set `className` on exactly the cards in `stepKeys`, or on the others if `invert`. Null `stepKeys` clears it. */
function toggleCardClass(className, stepKeys, { invert = false } = {}) {
  if (!stepKeys) {
    for (const card of queryAll(`.card.${className}`)) card.classList.remove(className);
    return;
  }
  for (const card of queryAll(".card[data-step]")) {
    card.classList.toggle(className, stepKeys.has(card.dataset.step) !== invert);
  }
}

/** Give each file's tab the layer of the file's first highlighted range. */
function highlightFileTabs() {
  for (const tab of queryAll("[data-tab]")) {
    const [firstRange] = getHighlightRanges(tab.dataset.tab);
    tab.className = firstRange ? `highlighted ${firstRange.layer}` : "";
  }
}

/** Highlight the step's lines. Scroll to the selected line or, if none and `shouldReveal`, to the first highlight. */
function highlightSourceLines(shouldReveal) {
  const listing = queryOne("#source[data-file] .listing");
  if (!listing) {
    // The server highlights a listing that is not a file, such as the effective YAML.
    revealElement(queryOne(".listing .highlighted"), queryOne(".listing"));
    return;
  }
  const lines = queryAll("[data-line]", listing);
  const getLine = (lineNumber) => lines[lineNumber - listing.dataset.firstLine];
  for (const line of queryAll("[data-line][class]", listing)) line.removeAttribute("class");
  const ranges = getHighlightRanges(queryOne("#source").dataset.file);
  for (const { firstLine, lastLine, layer } of ranges) {
    for (let lineNumber = firstLine; lineNumber <= lastLine; lineNumber++) {
      getLine(lineNumber)?.setAttribute("class", `highlighted ${layer}`);
    }
  }
  const selectedLine = getLine(queryOne("#line-impact").dataset.line);
  if (selectedLine) {
    selectedLine.classList.add("selected");
    revealElement(selectedLine, listing);
  } else if (shouldReveal) {
    revealElement(getLine(ranges[0]?.firstLine), listing);
  }
}

/** Select source line `lineNumber` and show the steps that it affects. */
export function selectLine(lineNumber) {
  return navigateTo(buildUrl({ line: lineNumber }), ["line-impact"], { replace: true });
}

delegateEvent("click", "[data-file] .listing > [data-line]", (line) => {
  if (getSelection().isCollapsed) selectLine(line.dataset.line);
});

delegateEvent("keydown", "[data-file] .listing", (listing, event) => {
  const offset = LINE_OFFSET_BY_KEY[event.key];
  if (!offset) return;
  const currentLineNumber = Number(getCurrentUrl().searchParams.get("line") ?? listing.dataset.firstLine - 1);
  const line = queryOne(`[data-line="${currentLineNumber + offset}"]`, listing);
  if (!line) return;
  event.preventDefault();
  selectLine(line.dataset.line);
});

// Reloads a page that shows a local directory when a file in it changes.

import { queryAll, queryOne } from "./dom.js";
import { isAppResponse } from "./failures.js";
import { CONTENT_REGIONS, getCurrentUrl, isGraphPage, navigateTo } from "./navigation.js";

const POLL_INTERVAL_MS = 500;
const SCROLL_PANE_SELECTORS = [".listing", "#panel", "#main", "#page-list"];

/** The latest version for which a reload started. A version that fails to load is not retried. */
let attemptedVersion;

/** Record the scroll positions, and return a function that restores them. */
function captureScrollPositions() {
  const positions = SCROLL_PANE_SELECTORS.map((selector) => ({ selector, top: queryOne(selector)?.scrollTop }));
  // In a scrolled Markdown page, anchor to the preceding heading, so that edits above it do not shift the view.
  const isAboveReadingPosition = (element) => element.getBoundingClientRect().top < innerHeight / 4;
  const heading = queryAll(".prose [id^=h-]").findLast(isAboveReadingPosition);
  // A graph in view is the better anchor: `preview.js` moves it to the new page, where code above it may not be laid out yet.
  const graph = queryAll(".prose daglens-graph").find((element) => {
    const { top, bottom } = element.getBoundingClientRect();
    return top < innerHeight / 2 && bottom > innerHeight / 2;
  });
  const [graphTop, headingTop] = [graph, heading].map((element) => element?.getBoundingClientRect().top);
  const isScrolled = queryOne("#main")?.scrollTop > 0;
  return () => {
    for (const { selector, top } of positions) queryOne(selector)?.scrollTo({ top });
    const [anchor, oldTop] = graph?.isConnected ? [graph, graphTop] : [heading && document.getElementById(heading.id), headingTop];
    if (isScrolled && anchor) queryOne("#main").scrollBy(0, anchor.getBoundingClientRect().top - oldTop);
  };
}

/** Fetch the directory's version, and reload the page's content if it is new. */
async function reloadIfChanged() {
  const versionElement = queryOne("[data-version-url]");
  if (!versionElement || document.hidden) return;
  const response = await fetch(versionElement.dataset.versionUrl);
  if (!isAppResponse(response)) return;
  const version = await response.text();
  if (version === versionElement.dataset.version || version === attemptedVersion) return;
  attemptedVersion = version;
  let restoreScrollPositions;
  document.addEventListener("htmx:before:swap", () => {
    restoreScrollPositions = captureScrollPositions();
  }, { once: true });
  if (isGraphPage()) await navigateTo(getCurrentUrl(), CONTENT_REGIONS);
  else await htmx.ajax("GET", location.pathname + location.search, { target: "body", swap: "innerHTML" });
  restoreScrollPositions?.();
}

async function runPollLoop() {
  while (true) {
    await new Promise((resolve) => setTimeout(resolve, POLL_INTERVAL_MS));
    await reloadIfChanged().catch(() => {}); // The server may be restarting.
  }
}

runPollLoop();

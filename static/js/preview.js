// The Markdown preview. Each example's graph loads when it nears the viewport, so a long page opens quickly.

// The widget's scripts depend on this order, which script tags lose when htmx swaps the page in.
import "./graph_common.js";
import "./widget_element.js";
import "./widget.js";
import "./schedule_widget.js";
import { createElement, queryAll, queryOne, revealElement } from "./dom.js";
import { addSwapListener } from "./navigation.js";

/** The preview on the page, `{ main, slots, url }`, or null. */
let currentPreview = null;
let slotObserver;
/** The HTML that each loaded slot shows. */
const htmlBySlot = new WeakMap();

const WIDGET_SELECTOR = "daglens-graph, daglens-schedule";

/** Fetch the graphs of `slot` and replace its content with them, or with an error message. */
async function loadSlot(slot) {
  const response = await fetch(slot.dataset.graphUrl).catch(() => null);
  if (!response?.ok) {
    const textContent = "This graph could not be loaded. Reload to try again.";
    htmlBySlot.delete(slot);
    slot.replaceChildren(createElement("p", { className: "empty", textContent }));
    return;
  }
  const html = await response.text();
  if (html === htmlBySlot.get(slot)) return;
  htmlBySlot.set(slot, html);
  const states = queryAll(WIDGET_SELECTOR, slot).map((widget) => widget.state);
  const fragment = createElement("template", { innerHTML: html }).content;
  const widgets = queryAll(WIDGET_SELECTOR, fragment);
  for (const [index, widget] of widgets.entries()) widget.previousState = states[index];
  slot.replaceChildren(fragment);
  slot.dataset.loaded = "";
  // The page scrolls inside a pane, where the widget's observer would not fire until the widget is visible.
  for (const widget of widgets) widget.build?.();
}

/** Return what identifies the example of `slot`: its title, which names its file if it has one, and its source text. */
function getExampleKey(slot) {
  return queryAll("figcaption > b, .listing > [data-line]", slot.parentNode).map((line) => line.textContent).join("\n");
}

/** Return a map from each of `newSlots` to its old slot: by key, or for the others by order if their count is unchanged. */
function matchSlots(oldSlots, newSlots) {
  const oldSlotsByKey = Map.groupBy(oldSlots, getExampleKey);
  const matches = new Map(newSlots.map((slot) => [slot, oldSlotsByKey.get(getExampleKey(slot))?.shift()]));
  const matchedSlots = new Set(matches.values());
  const remainingSlots = oldSlots.filter((slot) => !matchedSlots.has(slot));
  const editedSlots = newSlots.filter((slot) => !matches.get(slot));
  if (editedSlots.length === remainingSlots.length) {
    for (const [index, slot] of editedSlots.entries()) matches.set(slot, remainingSlots[index]);
  }
  return matches;
}

/** Move loaded graphs to `newSlots`. They remain until a different one loads, which avoids a layout shift. */
function reuseLoadedGraphs(oldSlots, newSlots) {
  for (const [slot, oldSlot] of matchSlots(oldSlots, newSlots)) {
    if (!htmlBySlot.has(oldSlot)) continue;
    htmlBySlot.set(slot, htmlBySlot.get(oldSlot));
    slot.replaceChildren(...oldSlot.childNodes);
    slot.dataset.loaded = "";
  }
}

/** Load each of `slots` once it is within one pane height of the visible part of `main`. */
function observeSlots(main, slots) {
  slotObserver = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) {
      if (!isIntersecting) continue;
      slotObserver.unobserve(target);
      loadSlot(target);
    }
  }, { root: main, rootMargin: "100% 0px" });
  for (const slot of slots) slotObserver.observe(slot);
}

/** Attach to the preview if a swap replaced it. */
function syncPreview() {
  const main = queryOne(".preview #main");
  if (main === currentPreview?.main) return;
  slotObserver?.disconnect();
  if (!main) {
    currentPreview = null;
    return;
  }
  const previousPreview = currentPreview;
  const slots = queryAll(".preview .graph-slot");
  currentPreview = { main, slots, url: location.pathname + location.search };
  if (previousPreview?.url === currentPreview.url) reuseLoadedGraphs(previousPreview.slots, slots);
  else revealElement(queryOne("#page-list [aria-current]"), queryOne("#page-list"));
  observeSlots(main, slots);
}

addSwapListener(syncPreview);
syncPreview();

//# allFunctionsCalledOnLoad
// Panning, zooming and keyboard navigation of the graph.

import "./graph_common.js";
import { ViewportCuller } from "./culling.js";
import { delegateEvent, isUnmodifiedClick, queryOne } from "./dom.js";
import { buildUrl, getCurrentUrl, isGraphPage, navigateTo, selectStep } from "./navigation.js";
import { drawStatusLabels } from "./what_if.js";

const { SCALES, ZOOM_FACTOR, DRAG_THRESHOLD_PX, KEYBOARD_PAN_PX, DIRECTIONS } = daglensGraph;
const { findNearestStep, getCardCenter, getGraphSize, highlightStep } = daglensGraph;
const MARGIN = 20;
const MAX_FIT_SCALE = 1.1;
/** The width of a caller and its child on the map, and enough of the next column to show that there is one. */
const MIN_VISIBLE_MAP_WIDTH = 630;
/** How far a label or a collapsed group can extend beyond its bounds. */
const CULLING_MARGIN = 80;

let svg;
let panzoom;
/** The `ViewportCuller` of a large graph, or null. */
let culler;
/** Identifies the graph's layout. A swap that keeps it also keeps the user's pan and zoom. */
let layoutKey;
let canvasSize;
let hasUserTransform = false;
let pointerDownPosition = { x: 0, y: 0 };

const getCanvasRect = () => queryOne("#canvas").getBoundingClientRect();
const isZoomedOut = () => panzoom.getScale() < SCALES.minForText;

function isDrag({ clientX, clientY }) {
  return Math.hypot(clientX - pointerDownPosition.x, clientY - pointerDownPosition.y) > DRAG_THRESHOLD_PX;
}

/** Return the visible area in graph coordinates, extended by `CULLING_MARGIN`. */
function getViewportBounds() {
  const { x, y } = panzoom.getPan();
  const scale = panzoom.getScale();
  return {
    left: -x - CULLING_MARGIN,
    top: -y - CULLING_MARGIN,
    right: canvasSize.width / scale - x + CULLING_MARGIN,
    bottom: canvasSize.height / scale - y + CULLING_MARGIN,
  };
}

/** Update the level of detail and the visible shapes for the current pan, zoom and highlights. */
export function refreshCanvas() {
  if (!svg) return;
  svg.classList.toggle("zoomed-out", isZoomedOut());
  if (isZoomedOut()) culler?.showLowDetail();
  else culler?.showFullDetail(getViewportBounds());
  drawStatusLabels();
}

/** In the low-detail view, show the real card under the pointer so that it can be clicked. */
function showCardUnderPointer({ target, clientX, clientY }) {
  if (!target.matches(".card-outlines")) return;
  const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(target.getScreenCTM().inverse());
  culler.showCardAt(x, y);
}

function computeFitScale() {
  const { width, height } = getGraphSize(svg);
  return Math.min((canvasSize.width - 2 * MARGIN) / width, (canvasSize.height - 2 * MARGIN) / height, MAX_FIT_SCALE);
}

function setTransform({ x, y, scale }) {
  // Panzoom applies its start position asynchronously after construction, so that must be updated too.
  panzoom.setOptions({ startX: x, startY: y });
  panzoom.zoom(scale);
  panzoom.pan(x, y);
}

/** Return the pan on one axis that centers `coordinate`, clamped to leave at most `MARGIN` beside the graph. */
function computePanOffset(coordinate, canvasLength, graphLength, scale) {
  const visibleLength = canvasLength / scale;
  const margin = MARGIN / scale;
  const graphFits = graphLength + 2 * margin <= visibleLength + 1;
  if (graphFits) return (visibleLength - graphLength) / 2;
  return Math.min(margin, Math.max(visibleLength - graphLength - margin, visibleLength / 2 - coordinate));
}

/** Zoom to `scale`, and pan `point` (in graph coordinates) as near to the center as the graph's edges allow. */
function centerOnPoint(point, scale) {
  const { width, height } = getGraphSize(svg);
  const x = computePanOffset(point.x, canvasSize.width, width, scale);
  const y = computePanOffset(point.y, canvasSize.height, height, scale);
  setTransform({ x, y, scale });
}

function fitGraph() {
  const { width, height } = getGraphSize(svg);
  centerOnPoint({ x: width / 2, y: height / 2 }, computeFitScale());
}

/** Fit the whole graph, or center the selected step if the fitted graph would be too small to read. */
function resetTransform() {
  if (computeFitScale() >= SCALES.minReadable) {
    fitGraph();
    return;
  }
  const card = highlightStep(svg, queryOne("[data-selected]").dataset.selected);
  if (card || isGraphPage()) centerOnPoint(getCardCenter(card ?? queryOne(".card")), SCALES.initial);
  else centerOnPoint({ x: 0, y: 0 }, Math.min(SCALES.initial, canvasSize.width / MIN_VISIBLE_MAP_WIDTH));
}

/** Return whether `point` (in graph coordinates) is at least twice `MARGIN` inside the canvas. */
function isPointVisible(point) {
  const pan = panzoom.getPan();
  const scale = panzoom.getScale();
  const isInside = (offset, canvasLength) => offset > 2 * MARGIN && offset < canvasLength / scale - 2 * MARGIN;
  return isInside(point.x + pan.x, canvasSize.width) && isInside(point.y + pan.y, canvasSize.height);
}

/** Highlight the card of the step `stepKey`. If `shouldReveal`, also pan it into view. */
export function selectCard(stepKey, shouldReveal) {
  if (!svg) return;
  const card = highlightStep(svg, stepKey);
  if (!card || !shouldReveal) return;
  const center = getCardCenter(card);
  if (!isPointVisible(center)) centerOnPoint(center, panzoom.getScale());
}

const resizeObserver = new ResizeObserver(([{ contentRect }]) => {
  if (!svg?.isConnected) return;
  if (contentRect.width === canvasSize.width && contentRect.height === canvasSize.height) return;
  canvasSize = contentRect;
  if (hasUserTransform) refreshCanvas();
  else resetTransform();
});

/** Set up culling and Panzoom for `svg`, starting at `savedTransform`, or at the default one if that is null. */
function initPanzoom(savedTransform) {
  const initializedSvg = svg;
  svg.style.display = "none"; // Hidden until the first transform is applied, so that it is laid out only once.
  canvasSize = getCanvasRect();
  culler = queryOne(".large") ? new ViewportCuller(svg) : null;
  const scene = queryOne(".scene", svg); // The culler replaces the scene element.
  scene.addEventListener("panzoomchange", ({ detail: { originalEvent } }) => {
    if (initializedSvg !== svg) return;
    if (originalEvent && isDrag(originalEvent)) hasUserTransform = true;
    // The low-detail view does not depend on the transform.
    if (!svg.matches(".zoomed-out") || !isZoomedOut()) refreshCanvas();
    svg.style.display = "";
  });
  scene.addEventListener("pointermove", showCardUnderPointer);
  scene.addEventListener("pointerdown", showCardUnderPointer);
  panzoom = Panzoom(scene, { canvas: true, cursor: "", minScale: 0.001, maxScale: SCALES.max, step: 0.35 });
  if (savedTransform) setTransform(savedTransform);
  else resetTransform();
  svg.addEventListener("wheel", (event) => {
    hasUserTransform = true;
    panzoom.zoomWithWheel(event);
  }, { passive: false });
}

/** Attach to the graph if a swap replaced it. Keep the user's pan and zoom if the layout is unchanged. */
export function syncCanvas() {
  const newSvg = queryOne("#canvas svg");
  if (newSvg === svg) return;
  const newLayoutKey = newSvg ? `${location.pathname} ${queryOne("#canvas").dataset.layoutKey}` : null;
  if (newLayoutKey !== layoutKey) hasUserTransform = false;
  const savedTransform = hasUserTransform ? { ...panzoom.getPan(), scale: panzoom.getScale() } : null;
  panzoom?.destroy();
  resizeObserver.disconnect();
  svg = newSvg;
  layoutKey = newLayoutKey;
  if (!svg) return;
  if (!isGraphPage()) highlightStep(svg, queryOne("#canvas").dataset.selected);
  initPanzoom(savedTransform);
  resizeObserver.observe(queryOne("#canvas"));
}

delegateEvent("click", "[data-zoom]", (button) => {
  hasUserTransform = true;
  if (button.dataset.zoom === "fit") {
    fitGraph();
    return;
  }
  const { left, top, width, height } = getCanvasRect();
  const factor = button.dataset.zoom === "in" ? ZOOM_FACTOR : 1 / ZOOM_FACTOR;
  panzoom.zoomToPoint(panzoom.getScale() * factor, { clientX: left + width / 2, clientY: top + height / 2 });
});

document.addEventListener("pointerdown", (event) => {
  pointerDownPosition = { x: event.clientX, y: event.clientY };
}, { capture: true });

delegateEvent("click", "#canvas", (canvas, event) => {
  // The click that ends a drag must not select a step. `detail` is 0 for a keyboard or scripted click.
  if (event.detail && isDrag(event)) event.preventDefault();
  canvas.focus({ preventScroll: true, focusVisible: false });
}, { capture: true });

delegateEvent("click", "[data-expand-group]", (card, event) => {
  if (event.defaultPrevented) return;
  event.preventDefault();
  const step = new URL(card.getAttribute("href"), location).searchParams.get("step");
  navigateTo(buildUrl({ fans: "open", step }), ["sidebar-content", "graph", "panel"]);
});

delegateEvent("keydown", "#canvas", (canvas, event) => {
  const direction = DIRECTIONS[event.key];
  if (!direction || event.altKey || event.metaKey) return;
  event.preventDefault();
  if (event.shiftKey) {
    hasUserTransform = true;
    const distance = KEYBOARD_PAN_PX / panzoom.getScale();
    panzoom.pan(-direction.x * distance, -direction.y * distance, { relative: true });
    return;
  }
  const stepKey = findNearestStep(svg, direction);
  if (stepKey === undefined) return;
  if (isGraphPage()) selectStep(stepKey);
  else selectMapCard(stepKey, true);
});

/** Select the card `key` of the map, and announce its description. If `shouldReveal`, also pan it into view. */
function selectMapCard(key, shouldReveal) {
  selectCard(key, shouldReveal);
  refreshCanvas();
  queryOne("#card-description").textContent = queryOne("[aria-current] > title", svg).textContent;
}

// Not `pointerover`, which also fires when the keyboard pans the map under a resting pointer.
delegateEvent("pointermove", ".map .card:not([aria-current])", (card, event) => {
  if (!event.buttons) selectMapCard(card.dataset.step, false);
});

/** Select the step of `card`, and add its key to the URL's `expand` or remove it. See `expanded_calls.py`. */
function toggleCall(card) {
  const { step } = card.dataset;
  const keys = new Set(getCurrentUrl().searchParams.get("expand")?.split(","));
  const escapedKey = step.replace(/[%,]/g, encodeURIComponent);
  if (!keys.delete(escapedKey)) keys.add(escapedKey);
  const on = queryOne("#canvas").dataset.anchor ?? null;
  navigateTo(buildUrl({ expand: [...keys].join(","), step, on, line: null, field: null }), ["graph", "panel"]);
}

// Capture phase, so that the click does not also select the step.
delegateEvent("click", ".call-toggle", (toggle, event) => {
  if (!isUnmodifiedClick(event)) return;
  event.preventDefault();
  toggleCall(toggle.closest(".card"));
}, { capture: true });

delegateEvent("keydown", "#canvas", (canvas, event) => {
  const card = queryOne("[aria-current]", canvas);
  if (event.key !== "Enter" || !card) return;
  if (!isGraphPage()) location.assign(card.getAttribute("href"));
  else if (queryOne("#call-toggle")) toggleCall(card);
});

//# allFunctionsCalledOnLoad
// Viewport culling for large graphs: renders only the shapes near the viewport, or merged outlines when zoomed out.

import { appendSvgElement, queryAll, queryOne } from "./dom.js";

/** In paint order, bottom to top. */
const SHAPE_KINDS = ["edge", "card", "label"];
/** Maps the class of an unhighlighted shape to the class of the single path that outlines all such shapes. */
const OUTLINE_CLASS_BY_SHAPE_CLASS = {
  edge: "low-detail edge",
  "edge implied": "low-detail edge implied",
  card: "low-detail card-outlines",
  "card unmatched": "low-detail card-outlines unmatched",
};
for (const status of ["not_started", "running", "succeeded", "partially_succeeded", "failed", "aborted", "skipped"]) {
  OUTLINE_CLASS_BY_SHAPE_CLASS[`card status-${status}`] = `low-detail card-outlines status-${status}`;
}

const getEdgePathData = (edge) => edge.getAttribute("d") ?? edge.lastChild.getAttribute("d");

/** Return the `{ bounds, markup }` of each shape of `kind`, from the records that `deferred_svg.py` writes. */
function readDeferredShapes(kind) {
  const records = queryOne(`[data-deferred="${kind}"]`).dataset.records.split("<>").slice(0, -1);
  return records.map((record) => {
    const [left, top, right, bottom] = record.split(" ", 4).map(Number);
    return { bounds: { left, top, right, bottom }, markup: record.slice(record.indexOf("<")) };
  });
}

function hasOverlap(first, second) {
  return first.right >= second.left && first.left <= second.right && first.bottom >= second.top && first.top <= second.bottom;
}

/** Return the SVG path data of the outline of an edge or a card. */
function buildOutline({ element, kind, bounds }) {
  if (kind === "edge") return getEdgePathData(element);
  return `M${bounds.left} ${bounds.top}H${bounds.right}V${bounds.bottom}H${bounds.left}z`;
}

/**
 * Moves shapes between a new scene and a hidden container, where they can still be queried and highlighted.
 * Every card has an element. Its children, and each edge and label, are `markup` until they are first needed.
 */
export class ViewportCuller {
  /** Replace the scene of `svg` with one in which no shape is visible yet. */
  constructor(svg) {
    this.svg = svg;
    const originalScene = queryOne(".scene", svg);
    const scene = appendSvgElement(svg, "g", "scene");
    // The container is an `svg` because the browser still computes styles inside a hidden `g`.
    this.offscreen = appendSvgElement(svg, "svg", "offscreen");
    this.offscreen.appendChild(originalScene).removeAttribute("class");
    scene.append(...queryAll(".frame, .heading, .arrowheads", originalScene));
    this.outlinePaths = new Map();
    for (const [shapeClass, outlineClass] of Object.entries(OUTLINE_CLASS_BY_SHAPE_CLASS)) {
      this.outlinePaths.set(shapeClass, appendSvgElement(scene, "path", outlineClass));
    }
    this.shapes = [];
    this.visibleShapes = new Set();
    for (const kind of SHAPE_KINDS) {
      const layer = appendSvgElement(scene, "g");
      const elements = kind === "card" ? queryAll(".card", originalScene) : [];
      readDeferredShapes(kind).forEach(({ bounds, markup }, index) => {
        this.shapes.push({ element: elements[index], markup, kind, layer, bounds });
      });
    }
  }

  /** Show only the shapes that intersect `viewportBounds`. */
  showFullDetail(viewportBounds) {
    this.drawOutlines({});
    this.showOnlyShapes(this.shapes.filter(({ bounds }) => hasOverlap(bounds, viewportBounds)));
  }

  /** Show the highlighted cards and edges, and replace all others with outlines. Hide the labels. */
  showLowDetail() {
    const pathDataByClass = {};
    const highlightedShapes = [];
    this.createElements(this.shapes.filter(({ kind }) => kind === "edge"));
    for (const shape of this.shapes) {
      if (shape.kind === "label") continue;
      const shapeClass = shape.element.getAttribute("class").trim();
      const isOutlined = this.outlinePaths.has(shapeClass) && !shape.element.hasAttribute("aria-current");
      if (isOutlined) pathDataByClass[shapeClass] = (pathDataByClass[shapeClass] ?? "") + buildOutline(shape);
      else highlightedShapes.push(shape);
    }
    this.showOnlyShapes(highlightedShapes);
    this.drawOutlines(pathDataByClass);
  }

  /** Show the card at (`x`, `y`) on top of its outline, so that it can be clicked. */
  showCardAt(x, y) {
    const point = { left: x, top: y, right: x, bottom: y };
    const shape = this.shapes.find(({ kind, bounds }) => kind === "card" && hasOverlap(bounds, point));
    if (shape) this.showOnlyShapes([...this.visibleShapes, shape]);
  }

  /** Move `shapes` into the scene, and all others out of it. */
  showOnlyShapes(shapes) {
    this.createElements(shapes);
    this.fillCards(shapes);
    const previousShapes = this.visibleShapes;
    this.visibleShapes = new Set(shapes);
    for (const shape of previousShapes) {
      if (!this.visibleShapes.has(shape)) this.offscreen.append(shape.element);
    }
    for (const shape of shapes) {
      if (!previousShapes.has(shape)) shape.layer.append(shape.element);
    }
  }

  /** Create the missing element of each edge and label in `shapes`, and highlight those of the selected step. */
  createElements(shapes) {
    const newShapes = shapes.filter(({ element }) => !element);
    if (!newShapes.length) return;
    const group = this.parseMarkup(newShapes.map(({ markup }) => markup));
    [...group.children].forEach((element, index) => Object.assign(newShapes[index], { element, markup: null }));
    const selectedCard = queryOne("[aria-current]", this.svg);
    if (selectedCard) daglensGraph.highlightEdges(group, selectedCard.dataset.step);
    this.offscreen.append(group);
  }

  /** Insert the children of each card in `shapes` that is still empty. */
  fillCards(shapes) {
    const emptyCards = shapes.filter(({ kind, markup }) => kind === "card" && markup);
    if (!emptyCards.length) return;
    const { children } = this.parseMarkup(emptyCards.map(({ markup }) => `<g>${markup}</g>`));
    emptyCards.forEach((card, index) => {
      card.element.prepend(...children[index].children);
      card.markup = null;
    });
  }

  /** Return a detached group with the elements of `markups`. One call of the parser is much faster than one for each. */
  parseMarkup(markups) {
    return Object.assign(document.createElementNS(this.svg.namespaceURI, "g"), { innerHTML: markups.join("") });
  }

  /** Set each outline path from `pathDataByClass`, which is keyed by shape class. Clear the paths that it omits. */
  drawOutlines(pathDataByClass) {
    for (const [shapeClass, path] of this.outlinePaths) {
      const pathData = pathDataByClass[shapeClass] ?? "";
      if (path.getAttribute("d") !== pathData) path.setAttribute("d", pathData);
    }
  }
}

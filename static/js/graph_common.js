// Graph helpers shared by the graph page and the widget. A classic script, because exported widgets inline it.

globalThis.daglensGraph ??= {
  /** Text is hidden below `minForText`. A graph that only fits below `minReadable` opens on one step, at `initial`. */
  SCALES: { minForText: 0.22, minReadable: 0.55, initial: 0.85, max: 3 },
  /** The scale multiplier of one zoom button click. */
  ZOOM_FACTOR: 1.3,
  /** The pointer distance above which a click is a drag. */
  DRAG_THRESHOLD_PX: 5,
  KEYBOARD_PAN_PX: 80,
  /** The unit vector of each arrow key. */
  DIRECTIONS: {
    ArrowLeft: { x: -1, y: 0 },
    ArrowRight: { x: 1, y: 0 },
    ArrowUp: { x: 0, y: -1 },
    ArrowDown: { x: 0, y: 1 },
  },

  /** Return the unscaled `{ width, height }` of the graph. */
  getGraphSize(svg) {
    return { width: Number(svg.getAttribute("width")), height: Number(svg.getAttribute("height")) };
  },

  /** Return the center `{ x, y }` of `card` in graph coordinates. */
  getCardCenter(card) {
    const [x, y] = card.getAttribute("data-center").split(" ").map(Number);
    return { x, y };
  },

  /** Highlight the card and the edges of the step `stepKey`. Return the card, or null if the step is not drawn. */
  highlightStep(svg, stepKey) {
    svg.querySelector("[aria-current]")?.removeAttribute("aria-current");
    daglensGraph.highlightEdges(svg, stepKey);
    const card = svg.querySelector(`.card[data-step="${CSS.escape(stepKey)}"]`);
    card?.setAttribute("aria-current", "true");
    return card;
  },

  /** Highlight those edges under `root` that start or end at the step `stepKey`, and no others. */
  highlightEdges(root, stepKey) {
    const quotedKey = `"${CSS.escape(stepKey)}"`;
    for (const edge of root.querySelectorAll(".incident")) edge.classList.remove("incident");
    const incidentEdges = root.querySelectorAll(`.edge:is([data-from=${quotedKey}], [data-to=${quotedKey}])`);
    for (const edge of incidentEdges) edge.classList.add("incident");
  },

  /** Return the key of the step nearest to the selected one (or the origin) in `direction`, or undefined if none. */
  findNearestStep(svg, direction) {
    const minForwardDistance = 20;
    const selectedCard = svg.querySelector("[aria-current]");
    const origin = selectedCard ? daglensGraph.getCardCenter(selectedCard) : { x: 0, y: 0 };
    let nearestKey;
    let minDistance = Infinity;
    for (const card of svg.querySelectorAll(".card[data-step]")) {
      const center = daglensGraph.getCardCenter(card);
      const dx = center.x - origin.x;
      const dy = center.y - origin.y;
      const forwardDistance = dx * direction.x + dy * direction.y;
      const lateralDistance = dx * direction.y + dy * direction.x;
      if (selectedCard && forwardDistance <= minForwardDistance) continue;
      const distance = Math.abs(forwardDistance) + 2 * Math.abs(lateralDistance);
      if (distance < minDistance) {
        minDistance = distance;
        nearestKey = card.dataset.step;
      }
    }
    return nearestKey;
  },
};

// The <daglens-graph> custom element. A classic script that loads after graph_common.js and widget_element.js.

(() => {
  if (customElements.get("daglens-graph")) return;

  const { SCALES, ZOOM_FACTOR, DRAG_THRESHOLD_PX, KEYBOARD_PAN_PX, DIRECTIONS } = daglensGraph;
  const { findNearestStep, getGraphSize, highlightStep } = daglensGraph;
  const MARGIN = 16;
  /** The panel's minimum width beside the graph. */
  const PANEL_SIZE = 360;
  /** The panel's height and the graph pane's maximum height when stacked. A map is wide, and its panels are short. */
  const STACKED_HEIGHTS = { workflow: [PANEL_SIZE, 420], map: [260, 600] };
  const TOOLBAR_AND_LEGEND_HEIGHT = 84;
  const NOTICE_HEIGHT = 64;
  const ZOOM_ACTION_BY_KEY = { "+": "in", "=": "in", "-": "out", f: "fit" };

  const clamp = (min, value, max) => Math.max(min, Math.min(value, max));

  /** Return the numbers in `text`, such as "3 9:7" for 3, 9, 8 and 7. */
  function expandRanges(text) {
    return text.split(" ").flatMap((range) => {
      const [first, last = first] = range.split(":").map(Number);
      return Array.from({ length: Math.abs(last - first) + 1 }, (_, offset) => first + offset * Math.sign(last - first));
    });
  }

  /** Zooms the graph by resizing its SVG, and pans it by scrolling `container`. */
  class ScrollCanvas {
    constructor(container) {
      this.container = container;
      this.svg = container.querySelector("svg");
      const { width, height } = getGraphSize(this.svg);
      this.width = width + 2 * MARGIN;
      this.height = height + 2 * MARGIN;
      this.svg.setAttribute("viewBox", `${-MARGIN} ${-MARGIN} ${this.width} ${this.height}`);
      new ResizeObserver(() => {
        if (!this.hasUserZoom) this.resetZoom();
      }).observe(container, { box: "border-box" });
      container.addEventListener("pointerdown", (event) => {
        if (event.pointerType === "mouse" && event.button === 0) this.startDrag(event);
      });
      container.addEventListener("dragstart", (event) => event.preventDefault());
      container.addEventListener("wheel", (event) => {
        if (!event.ctrlKey && !event.metaKey) return;
        event.preventDefault();
        this.zoomAtPoint(Math.exp(clamp(-0.25, -event.deltaY / 100, 0.25)), event);
      }, { passive: false });
    }

    /** The largest scale, up to 1, at which the whole graph fits. */
    get fitScale() {
      const { offsetWidth, offsetHeight } = this.container;
      return Math.min((offsetWidth - 1) / this.width, (offsetHeight - 1) / this.height, 1);
    }

    setScale(scale) {
      this.scale = scale;
      this.svg.style.width = `${this.width * scale}px`;
      this.svg.style.height = `${this.height * scale}px`;
      this.svg.classList.toggle("zoomed-out", scale < SCALES.minForText);
      this.container.classList.toggle("overflowing", scale > this.fitScale);
    }

    /** Fit the whole graph, or show the selected step if the fitted graph would be too small to read. */
    resetZoom() {
      if (!this.container.offsetWidth) return;
      this.setScale(this.fitScale >= SCALES.minReadable ? this.fitScale : SCALES.initial);
      const cards = ["[aria-current]", ".status-failed", ".card"].map((selector) => this.svg.querySelector(selector));
      this.revealCard(cards.find(Boolean));
    }

    /** Apply the zoom `action`: "in", "out" or "fit". */
    applyZoom(action) {
      this.hasUserZoom = true;
      if (action === "fit") {
        this.setScale(this.fitScale);
        return;
      }
      const { left, top, width, height } = this.container.getBoundingClientRect();
      const factor = action === "in" ? ZOOM_FACTOR : 1 / ZOOM_FACTOR;
      this.zoomAtPoint(factor, { clientX: left + width / 2, clientY: top + height / 2 });
    }

    /** Multiply the scale by `factor`, keeping the point at (`clientX`, `clientY`) fixed. */
    zoomAtPoint(factor, { clientX, clientY }) {
      this.hasUserZoom = true;
      const oldRect = this.svg.getBoundingClientRect();
      this.setScale(clamp(this.fitScale, this.scale * factor, SCALES.max));
      const newRect = this.svg.getBoundingClientRect();
      const ratio = newRect.width / oldRect.width;
      const dx = newRect.left + (clientX - oldRect.left) * ratio - clientX;
      const dy = newRect.top + (clientY - oldRect.top) * ratio - clientY;
      this.container.scrollBy(dx, dy);
    }

    /** Scroll `card` to the center, unless it is null or fully visible. */
    revealCard(card) {
      if (!card) return;
      const { left, right, top, bottom } = card.getBoundingClientRect();
      const viewport = this.container.getBoundingClientRect();
      if (left >= viewport.left && right <= viewport.right && top >= viewport.top && bottom <= viewport.bottom) return;
      const dx = (left + right - viewport.left - viewport.right) / 2;
      const dy = (top + bottom - viewport.top - viewport.bottom) / 2;
      this.container.scrollBy(dx, dy);
    }

    /** Pan with the mouse from the pointerdown `startEvent` until the button is released. */
    startDrag(startEvent) {
      if (startEvent.target === this.container) return; // The pointer is on a scrollbar.
      const { scrollLeft, scrollTop } = this.container;
      const controller = new AbortController();
      addEventListener("pointerup", () => controller.abort(), { signal: controller.signal });
      addEventListener("pointermove", ({ clientX, clientY, pointerId }) => {
        const dx = clientX - startEvent.clientX;
        const dy = clientY - startEvent.clientY;
        // Pointer capture retargets the click that ends the drag, so it selects no step.
        if (Math.hypot(dx, dy) > DRAG_THRESHOLD_PX) this.svg.setPointerCapture(pointerId);
        if (this.svg.hasPointerCapture(pointerId)) this.container.scrollTo(scrollLeft - dx, scrollTop - dy);
      }, { signal: controller.signal });
    }
  }

  /** Hide the setting rows in `panel` that its filter inputs exclude, and the groups and headings left empty. */
  function filterRows(panel) {
    const [searchInput, overriddenCheckbox, builtInCheckbox] = panel.querySelectorAll(".filters input");
    const words = searchInput.value.toLowerCase().split(/\s+/).filter(Boolean);
    const getRowName = (row) => row.firstElementChild.textContent;
    const shadowedNames = new Set([...panel.querySelectorAll(".setting.shadowed")].map(getRowName));
    const matchesFilters = (row) => {
      const isOverride = "overriding" in row.dataset || shadowedNames.has(getRowName(row));
      if (overriddenCheckbox.checked && !isOverride) return false;
      if (words.length) return words.every((word) => row.textContent.toLowerCase().includes(word));
      return builtInCheckbox.checked || !("builtIn" in row.dataset);
    };
    for (const row of panel.querySelectorAll("#rows .setting")) row.hidden = !matchesFilters(row);

    // Iterate in reverse, because a heading is visible only if a row after it is.
    let sectionHasRows = false;
    for (const element of [...panel.querySelectorAll("#rows > :not(p)")].reverse()) {
      if (element.matches("h3")) {
        element.hidden = !sectionHasRows;
        sectionHasRows = false;
        continue;
      }
      element.hidden = !element.querySelector(".setting:not([hidden])");
      if (!element.hidden) sectionHasRows = true;
      if (element.matches("details")) element.open = words.length > 0;
    }
    panel.querySelector(":scope > .empty").hidden = Boolean(panel.querySelector("#rows .setting:not([hidden])"));
  }

  // Resize in the next frame: changing the height inside the callback would trigger the observer again.
  const resizeObserver = new ResizeObserver((entries) => {
    requestAnimationFrame(() => {
      for (const { target, contentRect } of entries) target.updateLayout(contentRect.width);
    });
  });

  const viewportObserver = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting) target.build();
    }
  }, { rootMargin: "100% 0px" });

  /** A graph and its panel. It builds its shadow root from inert templates when it nears the viewport. */
  class GraphWidget extends DagLensWidget {
    connectedCallback() {
      super.connectedCallback();
      this.style.display = "block";
      this.style.marginBlock = this.dataset.size === "fill" ? 0 : "1em";
      this.updateLayout(this.layoutWidth ?? innerWidth);
      resizeObserver.observe(this);
      viewportObserver.observe(this);
    }

    disconnectedCallback() {
      super.disconnectedCallback();
      resizeObserver.unobserve(this);
      viewportObserver.unobserve(this);
    }

    /** Set the height and the panel's position from `width` alone, so building or selecting causes no layout shift. */
    updateLayout(width) {
      this.layoutWidth = width;
      const fillsWindow = this.dataset.size === "fill" || document.fullscreenElement === this;
      const [graphWidth, graphHeight] = this.dataset.graphSize.split(" ").map((length) => Number(length) + 2 * MARGIN);
      const widthBesidePanel = Math.min(width - PANEL_SIZE, width * 0.56);
      const { kind = "workflow" } = this.dataset;
      const [panelHeight, maxPaneHeight] = STACKED_HEIGHTS[kind];
      const isStacked = widthBesidePanel < clamp(300, graphWidth * 0.7, kind === "map" ? 640 : 480);
      const canvasWidth = isStacked ? width : widthBesidePanel;
      const scale = clamp(SCALES.minReadable, canvasWidth / graphWidth, SCALES.initial);
      const paneHeight = graphHeight * scale + TOOLBAR_AND_LEGEND_HEIGHT + NOTICE_HEIGHT * this.dataset.noticeCount;
      const height = isStacked ? clamp(190, paneHeight, maxPaneHeight) + panelHeight : clamp(420, paneHeight, 620);
      this.style.height = this.dataset.size === "fill" ? "var(--daglens-height, 100dvh)" : `${Math.round(height)}px`;
      if (!this.frame) return;
      this.frame.classList.toggle("stacked", isStacked);
      this.frame.classList.toggle("fill-window", fillsWindow);
      this.frame.style.setProperty("--panel-height", fillsWindow ? "50%" : `${panelHeight}px`);
    }

    /** Fill the list of steps, and show the step in `data-step`. */
    initialize() {
      viewportObserver.unobserve(this);
      this.panelTemplates = new Map();
      const stepSelect = this.queryShadow("select");
      for (const template of this.templates.querySelectorAll("[data-panel]")) {
        this.panelTemplates.set(template.dataset.panel, template);
      }
      for (const [stepKey, template] of this.panelTemplates) stepSelect.append(new Option(template.dataset.title, stepKey));
      this.queryShadow("[data-fullscreen]").hidden = !document.fullscreenEnabled;
      this.updateLayout(this.clientWidth);
      this.canvas = new ScrollCanvas(this.queryShadow("#canvas"));
      this.addListeners();
      this.showStep(this.dataset.step);
    }

    addListeners() {
      this.queryShadow("select").addEventListener("change", ({ target }) => this.selectStep(target.value));
      this.queryShadow(".filters")?.addEventListener("input", () => filterRows(this.queryShadow("#panel")));
      this.queryShadow("#canvas").addEventListener("keydown", (event) => this.handleCanvasKey(event));
      this.frame.addEventListener("click", (event) => this.handleClick(event));
      // Keep typed text away from the host page's shortcuts, such as a docs site's search key.
      this.frame.addEventListener("keydown", (event) => {
        if (event.target.matches("input, select")) event.stopPropagation();
      });
    }

    handleClick(event) {
      const control = event.target.closest("[data-step], [data-expand-group], [data-zoom], [data-fullscreen]");
      if (!control) return;
      event.preventDefault();
      const { step, zoom, fullscreen } = control.dataset;
      if (zoom) {
        this.canvas.applyZoom(zoom);
      } else if (fullscreen !== undefined) {
        if (document.fullscreenElement) document.exitFullscreen();
        else this.requestFullscreen();
      } else if (step === undefined) {
        // A widget cannot expand a collapsed group, but its step list has every step.
        this.queryShadow("select").focus();
      } else {
        const focusTarget = this.queryShadow(control.matches(".card") ? "#canvas" : "#panel");
        focusTarget.focus({ preventScroll: true, focusVisible: false });
        this.selectStep(step);
      }
    }

    handleCanvasKey(event) {
      const direction = DIRECTIONS[event.key];
      const zoomAction = ZOOM_ACTION_BY_KEY[event.key];
      if (!(direction || zoomAction) || event.altKey || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      event.stopPropagation();
      if (zoomAction) this.canvas.applyZoom(zoomAction);
      else if (event.shiftKey) this.canvas.container.scrollBy(direction.x * KEYBOARD_PAN_PX, direction.y * KEYBOARD_PAN_PX);
      else this.selectStep(findNearestStep(this.canvas.svg, direction) ?? this.dataset.step);
    }

    /** Show the step `stepKey` and dispatch `daglens:select`. */
    selectStep(stepKey) {
      this.showStep(stepKey);
      this.dispatchEvent(new CustomEvent("daglens:select", { bubbles: true, detail: { step: stepKey } }));
    }

    /** Show the panel and the card of `requestedKey`, or the first panel if there is no such card. */
    showStep(requestedKey) {
      const stepKey = this.panelTemplates.has(requestedKey) ? requestedKey : this.panelTemplates.keys().next().value;
      this.dataset.step = stepKey;
      this.queryShadow("select").value = stepKey;
      if (this.dataset.kind === "map") this.queryShadow(".summary").replaceChildren(this.cloneTemplate("data-panel", stepKey));
      else this.showSettings(stepKey);
      this.queryShadow(".summary > header")?.after(this.cloneTemplate("data-outcome", stepKey) ?? "");
      this.queryShadow("#panel").scrollTop = 0;
      this.canvas.revealCard(highlightStep(this.canvas.svg, stepKey));
    }

    /** Fill the panel with the summary and the rows of the step `stepKey`. */
    showSettings(stepKey) {
      const [summary, rows] = document.importNode(this.panelTemplates.get(stepKey).content, true).children;
      for (const placeholder of rows.querySelectorAll("[data-row-indexes]")) {
        placeholder.replaceWith(...expandRanges(placeholder.dataset.rowIndexes).map((index) => this.cloneRow(index)));
      }
      this.queryShadow(".summary").replaceChildren(...summary.childNodes);
      this.queryShadow("#rows").replaceChildren(...rows.childNodes);
      filterRows(this.queryShadow("#panel"));
    }

    /** Return a copy of row `index`. Steps share most rows, and a negative index names one that widgets share. */
    cloneRow(index) {
      this.rowTemplate ??= this.templates.querySelector("[data-rows]");
      const [template, position] = index < 0 ? [document.getElementById("daglens-rows"), -index - 1] : [this.rowTemplate, index];
      return document.importNode(template.content.children[position], true);
    }
  }

  customElements.define("daglens-graph", GraphWidget);
  addEventListener("beforeprint", () => {
    for (const widget of document.querySelectorAll("daglens-graph")) widget.build();
  });
})();

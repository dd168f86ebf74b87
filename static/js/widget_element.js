// The base class of the widgets' custom elements. A classic script, so a page can inline it, even twice.

globalThis.DagLensWidget ??= class extends HTMLElement {
  static {
    addEventListener("pagehide", () => {
      for (const widget of document.querySelectorAll("daglens-graph, daglens-schedule")) widget.saveState();
    });
  }

  static #waitForStylesheet(link) {
    return new Promise((resolve) => {
      link.onload = resolve;
      link.onerror = resolve;
    });
  }

  /** The last scroll offsets of each pane. The browser resets them when the element is hidden or moved. */
  #scrollOffsets = new Map();
  #initialStep;
  #storageKey;

  connectedCallback() {
    for (const [pane, offsets] of this.#scrollOffsets) pane.scrollTo(offsets);
  }

  disconnectedCallback() {
    this.saveState();
  }

  /** What the reader has selected. An element that is given this as `previousState` before it is built resumes from it. */
  get state() {
    if (!this.frame) return this.previousState;
    const { step, period } = this.dataset;
    const panelScrollTop = this.#scrollOffsets.get(this.queryShadow("#panel"))?.top;
    return { initialStep: this.#initialStep, step, period, panelScrollTop };
  }

  /** Store the state of a docs site's widget, so that it outlives a live reload. */
  saveState() {
    try {
      if (this.#storageKey) sessionStorage.setItem(this.#storageKey, JSON.stringify(this.state));
    } catch {} // The browser may deny access to storage.
  }

  #loadState() {
    if (!this.dataset.content) return undefined;
    const index = [...document.querySelectorAll(this.localName)].indexOf(this);
    this.#storageKey = ["daglens", location.pathname, this.frame.ariaLabel, index].join(" ");
    try {
      return JSON.parse(sessionStorage.getItem(this.#storageKey));
    } catch {
      return undefined;
    }
  }

  /** Call `initialize` with the previous selection, unless its step is gone or the page now asks for another. */
  #initializeFromState() {
    this.#initialStep = this.dataset.step;
    const { initialStep, step, period, panelScrollTop } = this.previousState ?? this.#loadState() ?? {};
    const keepsStep = step !== undefined && initialStep === this.#initialStep && this.cloneTemplate("data-panel", step);
    if (keepsStep) this.dataset.step = step;
    if (period) this.dataset.period = period;
    this.frame.addEventListener("scroll", ({ target }) => {
      this.#scrollOffsets.set(target, { left: target.scrollLeft, top: target.scrollTop });
    }, true);
    this.initialize();
    if (keepsStep && panelScrollTop) this.queryShadow("#panel").scrollTop = panelScrollTop;
  }

  queryShadow(selector) {
    return this.shadowRoot.querySelector(selector);
  }

  /** Create the shadow root from the element's first template, then call `initialize`. Later calls do nothing. */
  async build() {
    if (document.readyState === "loading") await new Promise((resolve) => addEventListener("DOMContentLoaded", resolve));
    if (this.shadowRoot) return;
    const root = this.attachShadow({ mode: "open" });
    root.append(document.importNode(document.getElementById("daglens-styles").content, true));
    await Promise.all([...root.querySelectorAll("link")].map(DagLensWidget.#waitForStylesheet));
    // The templates are either packed into `data-content` or children of this element.
    const innerHTML = this.dataset.content;
    this.templates = innerHTML ? Object.assign(document.createElement("template"), { innerHTML }).content : this;
    const themeProbe = Object.assign(document.createElement("span"), { className: "theme-probe" });
    root.append(themeProbe, document.importNode(this.templates.firstElementChild.content, true));
    this.frame = this.queryShadow(".widget");
    this.#syncColorScheme();
    themeProbe.addEventListener("transitionend", () => this.#syncColorScheme());
    // An element that is hidden or detached has no transitions, so check again when it gets a size.
    new ResizeObserver(() => this.#syncColorScheme()).observe(themeProbe);
    this.#initializeFromState();
  }

  /** Return a copy of the content of the template whose `attribute` is `value`, or undefined if there is none. */
  cloneTemplate(attribute, value) {
    const template = this.templates.querySelector(`template[${attribute}="${CSS.escape(value)}"]`);
    return template ? document.importNode(template.content, true) : undefined;
  }

  /** Use the dark scheme if the inherited text color is light, which works with any page's theme mechanism. */
  #syncColorScheme() {
    // Painting a pixel converts any CSS color syntax to RGB.
    const context = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
    context.fillStyle = getComputedStyle(this.queryShadow(".theme-probe")).color;
    context.fillRect(0, 0, 1, 1);
    const [red, green, blue] = context.getImageData(0, 0, 1, 1).data;
    const luminance = 0.3 * red + 0.6 * green + 0.1 * blue;
    this.frame.style.colorScheme = luminance > 140 ? "dark" : "light";
  }
};

//# allFunctionsCalledOnLoad
// DOM helpers shared by the page scripts.

/** Return the first element under `root` that matches `selector`, or null. */
export function queryOne(selector, root = document) {
  return root.querySelector(selector);
}

/** Return an array of the elements under `root` that match `selector`. */
export function queryAll(selector, root = document) {
  return [...root.querySelectorAll(selector)];
}

/** Create a `tagName` element and assign `properties` to it. */
export function createElement(tagName, properties) {
  return Object.assign(document.createElement(tagName), properties);
}

/** Append to the SVG element `parent` a new `tagName` element with `className` and `attributes`, and return it. */
export function appendSvgElement(parent, tagName, className = "", attributes = {}) {
  const element = parent.appendChild(document.createElementNS(parent.namespaceURI, tagName));
  for (const [name, value] of Object.entries({ class: className, ...attributes })) element.setAttribute(name, value);
  return element;
}

/**
 * Call `listener(element, event)` for each `type` event inside an element that matches `selector`.
 * The listener is on the document, so it also covers markup that is swapped in later.
 */
export function delegateEvent(type, selector, listener, options) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) listener(element, event);
  }, options);
}

/** Return whether the click `event` has no modifier key and has not been handled. */
export function isUnmodifiedClick(event) {
  return !(event.metaKey || event.ctrlKey || event.shiftKey || event.altKey || event.defaultPrevented);
}

/**
 * Replace the page's alert with `message`, a string or a list of strings and nodes. Unsent text in the alert is kept.
 * `retry` is the listener of a Retry button. `requestKey` identifies the request that failed: see `clearAlert`.
 */
export function showAlert(message, { retry = null, requestKey = "" } = {}) {
  const paragraph = createElement("p");
  paragraph.append(...[message].flat());
  paragraph.dataset.requestKey = requestKey;
  const dismissButton = createElement("button", { textContent: "Dismiss", type: "button" });
  dismissButton.dataset.dismiss = "";
  const retryButtons = retry ? [createElement("button", { textContent: "Retry", type: "button", onclick: () => retry() })] : [];
  queryOne("#alert").replaceChildren(paragraph, ...queryAll("#alert textarea"), ...retryButtons, dismissButton);
}

/** Clear the alert, unless it reports the failure of a request other than `requestKey` or holds unsent text. */
export function clearAlert(requestKey) {
  const failedRequestKey = queryOne("#alert p")?.dataset.requestKey || requestKey;
  if (failedRequestKey === requestKey && !queryOne("#alert textarea")) queryOne("#alert").replaceChildren();
}

/** Scroll `pane`, but not the page, to show `element`. Do nothing if it is visible or either argument is missing. */
export function revealElement(element, pane) {
  if (!element || !pane) return;
  const elementRect = element.getBoundingClientRect();
  const paneRect = pane.getBoundingClientRect();
  if (elementRect.top < paneRect.top || elementRect.bottom > paneRect.bottom) {
    pane.scrollTop += elementRect.top - paneRect.top - paneRect.height / 3;
  }
}

// The what-if mode: writes the forms' fields into the URL's scenario, and shows the simulated statuses on the cards.
// A change of scenario does not redraw the graph.

import { appendSvgElement, createElement, delegateEvent, queryAll, queryOne } from "./dom.js";
import { buildUrl, getCurrentUrl, navigateTo } from "./navigation.js";

const FIELD_PREFIX = "if.";
const EMPTY_SCENARIO = "on";
const TYPING_DEBOUNCE_MS = 120;
const RESULT_REGIONS = ["what-if-outcome", "what-if-steps", "what-if-status"];
const LABEL = { left: 10, height: 18, padding: 9, baseline: 13 };

/** Announces the run's status. It outlives the swaps, since a screen reader ignores a live region that is replaced. */
const announcer = document.body.appendChild(createElement("p", { className: "visually-hidden", ariaLive: "polite" }));
/** The elements that the cards' statuses were last copied from and to. */
let shownOutcome = null;
let shownSvg = null;
/** The `[status, text, textWidth]` of each card, by step key. */
let statuses = new Map();
let typingTimer;

/** Return the text of the scenario `text` with the entries of `form`. An empty or hidden field removes its entry. */
function updateScenario(text, form) {
  const entries = new Map(text.split(",").map((entry) => [entry.split("=")[0], entry]));
  if (entries.get(EMPTY_SCENARIO) === EMPTY_SCENARIO) entries.delete(EMPTY_SCENARIO);
  const isFailing = queryOne('[value="fail"]:checked', form);
  for (const input of queryAll("input:not([type=radio], [type=hidden]), input:checked", form)) {
    const name = input.name.slice(FIELD_PREFIX.length);
    if (!input.value || (!isFailing && input.closest(".failure-fields"))) entries.delete(name);
    else entries.set(name, `${name}=${input.value.replaceAll("%", "%25").replaceAll(",", "%2C")}`);
  }
  return [...entries.values()].join(",") || EMPTY_SCENARIO;
}

/** Put the fields of `form` into the URL, and swap the regions that show results. The forms keep the user's input. */
function applyForm(form, { replace }) {
  const scenario = getCurrentUrl().searchParams.get("whatif");
  if (!scenario) return;
  navigateTo(buildUrl({ whatif: updateScenario(scenario, form) }), RESULT_REGIONS, { replace });
}

function appendLabel(card) {
  const top = queryOne(".box", card).getAttribute("height") - LABEL.height / 2;
  const label = appendSvgElement(card, "g", "status-label", { transform: `translate(${LABEL.left} ${top})` });
  appendSvgElement(label, "rect", "", { height: LABEL.height, rx: LABEL.height / 2 });
  appendSvgElement(label, "text", "", { y: LABEL.baseline });
  return label;
}

/** Give `card` the color of `status`, or none if that is undefined. */
function setCardStatus(card, status) {
  const oldStatus = card.getAttribute("data-status") ?? undefined;
  if (status === oldStatus) return;
  card.classList.remove(`status-${oldStatus}`);
  if (status) {
    card.classList.add(`status-${status}`);
    card.setAttribute("data-status", status);
  } else {
    card.removeAttribute("data-status");
  }
}

/** Show on `card` the label of its entry of `statuses`, or no label if that is undefined. */
function drawStatusLabel(card, [, text, textWidth] = []) {
  const oldLabel = queryOne(".status-label", card);
  if (oldLabel?.textContent === text) return;
  if (!text) {
    oldLabel.remove();
    return;
  }
  const [background, textElement] = (oldLabel ?? appendLabel(card)).children;
  background.setAttribute("width", textWidth + 2 * LABEL.padding);
  textElement.setAttribute("x", textWidth / 2 + LABEL.padding);
  textElement.textContent = text;
}

/** Update the status labels of the cards in the scene. In a large graph, those are the cards near the viewport. */
export function drawStatusLabels() {
  if (!shownSvg?.isConnected) return;
  for (const card of queryAll(".scene .card[data-step]", shownSvg)) drawStatusLabel(card, statuses.get(card.dataset.step));
}

/** Copy the statuses to the cards if either has been swapped. Call before the canvas is refreshed. */
export function syncWhatIf() {
  const outcome = queryOne("#what-if-outcome");
  const svg = queryOne("#canvas svg");
  if (!outcome || (outcome === shownOutcome && svg === shownSvg)) return;
  [shownOutcome, shownSvg] = [outcome, svg];
  statuses = new Map(Object.entries(JSON.parse(outcome.dataset.statuses)));
  for (const card of queryAll("#canvas .card[data-step]")) setCardStatus(card, statuses.get(card.getAttribute("data-step"))?.[0]);
  announcer.textContent = queryOne("h2", outcome).textContent;
}

/** Give `link` the current scenario. Its region may have been rendered for an earlier one. */
function updateLinkScenario(link) {
  const scenario = getCurrentUrl().searchParams.get("whatif");
  const isOwnLink = !link.closest(".thread") && !link.dataset.params?.includes("whatif");
  const url = new URL(link.getAttribute("href"), location);
  if (scenario && isOwnLink && url.origin === location.origin) link.setAttribute("href", buildUrl({ whatif: scenario }, url) + url.hash);
}

for (const type of ["pointerdown", "click"]) {
  delegateEvent(type, ':is(#sidebar, #graph, #source, #panel) a[href*="whatif="]', updateLinkScenario, { capture: true });
}

delegateEvent("input", "form[data-scenario]", (form, { target }) => {
  clearTimeout(typingTimer);
  if (target.type === "radio") applyForm(form, { replace: false });
  else typingTimer = setTimeout(applyForm, TYPING_DEBOUNCE_MS, form, { replace: true });
});

delegateEvent("submit", "form[data-scenario]", (form, event) => {
  event.preventDefault();
  clearTimeout(typingTimer);
  applyForm(form, { replace: true });
});

delegateEvent("click", "[data-fills]", ({ form, dataset, value }) => {
  form.elements.namedItem(dataset.fills).value = value;
  applyForm(form, { replace: false });
});

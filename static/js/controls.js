// Generic controls: tabs, menus, dialogs, copy buttons and the alert's buttons.

import { delegateEvent, queryAll, queryOne } from "./dom.js";
import { getCurrentUrl } from "./navigation.js";

const COPIED_LABEL_DURATION_MS = 2000;

let revealedTab = null;

/** Center the current tab of the header on a narrow screen, where the tabs scroll. */
export function revealCurrentTab() {
  const tab = queryOne("#app-header > .tabs [aria-current]");
  if (!tab || tab === revealedTab || !matchMedia("(max-width: 640px)").matches) return;
  revealedTab = tab;
  const tabs = tab.parentNode;
  tabs.scrollLeft = tab.offsetLeft - (tabs.clientWidth - tab.offsetWidth) / 2;
}

/** Clear the alert. Only its Dismiss `button` also discards the unsent text in it. */
function dismissAlert(button) {
  if (button.hasAttribute("data-dismiss") || !queryOne("#alert textarea")) queryOne("#alert").replaceChildren();
}

/** Copy `text` and confirm it on `button`. If the clipboard is unavailable, show `text` in a prompt. */
async function copyToClipboard(button, text) {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    prompt("Copy this:", text);
    return;
  }
  button.dataset.label ??= button.textContent;
  button.textContent = "Copied";
  setTimeout(() => {
    button.textContent = button.dataset.label;
  }, COPIED_LABEL_DURATION_MS);
}

document.addEventListener("click", (event) => {
  for (const menu of queryAll(".menu[open]")) {
    if (!menu.contains(event.target)) menu.open = false;
  }
});

delegateEvent("focusout", ".menu[open]", (menu, { relatedTarget }) => {
  if (relatedTarget && !menu.contains(relatedTarget) && !relatedTarget.contains(menu)) menu.open = false;
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "Escape") return;
  const menu = queryOne(".menu[open]");
  if (!menu) return;
  menu.open = false;
  queryOne("summary", menu).focus();
});

delegateEvent("submit", "[data-confirm]", (form, event) => {
  if (!confirm(form.dataset.confirm)) event.preventDefault();
});

// The second click of a double click would post the form again.
delegateEvent("click", "form[method=post] button:not([type=button])", (_button, event) => {
  if (event.detail > 1) event.preventDefault();
});

// Capture phase: the alert is cleared before a Retry button repeats its request, which can show a new alert.
delegateEvent("click", "#alert button", dismissAlert, { capture: true });

delegateEvent("click", "[data-dismisses]", (button) => queryOne(`#${button.dataset.dismisses}`).remove());
delegateEvent("click", "[data-opens-dialog]", (button) => queryOne(`#${button.dataset.opensDialog}`).showModal());
delegateEvent("change", "[data-submit-on-change]", (form) => form.requestSubmit());
delegateEvent("click", "[data-copy]", (button) => copyToClipboard(button, button.dataset.copy));

// A long list of suggestions is built on first use.
delegateEvent("focusin", "input[list]", ({ list }) => {
  if (list.dataset.options && !list.options.length) list.append(...list.dataset.options.split(" ").map((name) => new Option(name)));
});

delegateEvent("click", "[data-fills-time-zone]", ({ form, dataset }) => {
  form.elements[dataset.fillsTimeZone].value = Intl.DateTimeFormat().resolvedOptions().timeZone;
  form.requestSubmit();
});

delegateEvent("click", "[data-copy-link]", (button) => {
  const url = getCurrentUrl();
  url.searchParams.delete("secrets");
  url.searchParams.delete("edit");
  copyToClipboard(button, url.href);
});

// Presenting and following: one member's page reports its view, and the followers' pages open it.

import { delegateEvent, queryOne } from "./dom.js";
import { isTextField } from "./focus.js";
import { getCurrentUrl, openUrl } from "./navigation.js";

/** Query parameters that a follower can change without leaving the presenter's view. */
const PER_USER_PARAMS = ["field", "filter", "overridden", "builtins", "q", "secrets"];
const PAUSED_MESSAGE = "Paused while you type. Esc resumes.";

/** The view that the server last accepted from this tab, or null if it must be sent again. */
let reportedView = null;
let isFirstSync = true;

const getStorageKey = () => `follow ${queryOne("#review-bar").dataset.pollUrl}`;
const getCurrentView = () => buildViewKey(getCurrentUrl());

/** Return a string that is equal for URLs that show the same view, ignoring `PER_USER_PARAMS`. */
function buildViewKey(url) {
  const sharedParams = [...url.searchParams].filter(([name]) => !PER_USER_PARAMS.includes(name));
  return `${url.pathname} ${sharedParams.sort()}`;
}

/**
 * Return null if this tab is not following, and otherwise `{ shown, target, isPageLoad }`: the view that the page last
 * showed, the view that following last opened, and whether that takes a page load.
 */
function readFollowState() {
  return JSON.parse(sessionStorage.getItem(getStorageKey()));
}

/** Store `state` for `readFollowState`, and update the Follow button. */
function writeFollowState(state) {
  sessionStorage.setItem(getStorageKey(), JSON.stringify(state));
  queryOne("#follow-presenter")?.setAttribute("aria-pressed", state !== null);
  if (!state) showPaused(false);
}

function showPaused(isPaused) {
  const status = queryOne("#follow-status");
  const text = isPaused ? PAUSED_MESSAGE : "";
  if (status && status.textContent !== text) status.textContent = text;
}

/** Return whether this tab is the presenter's. */
export function isPresenting() {
  return Boolean(queryOne("#review-bar[data-presenting]"));
}

/**
 * Call `sendPoll` with the form fields of a poll, and return its result, which is null if it failed. A presenter's tab
 * includes its view only after a change, so that followers do not alternate between two of the presenter's tabs.
 */
export async function pollWithPresentedView(sendPoll) {
  const view = isPresenting() ? getCurrentView() : null;
  const hasChanged = view !== null && view !== reportedView;
  const fields = hasChanged ? { page: queryOne(".app").dataset.page, query: getCurrentUrl().search.slice(1) } : {};
  const state = await sendPoll(fields);
  if (state) reportedView = state.has_presented_view ? view : null;
  return state;
}

/** Open `presentedUrl` if the user is following, unless a text field has the focus or the user is navigating. */
export function followPresenter(presentedUrl) {
  const state = readFollowState();
  const currentView = getCurrentView();
  if (!state || !presentedUrl || ![state.shown, state.target].includes(currentView)) return;
  const url = new URL(presentedUrl, location);
  const presentedView = buildViewKey(url);
  // A loaded page can redirect or complete its URL, so it is not loaded again for the same view.
  const isBehind = presentedView !== currentView && !(state.isPageLoad && presentedView === state.target);
  const isPaused = isBehind && isTextField(document.activeElement);
  showPaused(isPaused);
  if (!isBehind || isPaused) return;
  openUrl(url);
  const isPageLoad = getCurrentView() === currentView;
  writeFollowState({ shown: state.shown, target: isPageLoad ? presentedView : getCurrentView(), isPageLoad, isLoading: isPageLoad });
}

/** After a page load or a swap, stop following if the user opened another view. */
export function syncFollowing() {
  const state = readFollowState();
  const currentView = getCurrentView();
  const isLoadedByFollowing = isFirstSync && state?.isLoading;
  const isFollowing = state && (isLoadedByFollowing || [state.shown, state.target].includes(currentView));
  writeFollowState(isFollowing ? { ...state, shown: currentView, isLoading: state.isLoading && !isFirstSync } : null);
  isFirstSync = false;
}

delegateEvent("click", "#follow-presenter", () => {
  writeFollowState(readFollowState() ? null : { shown: getCurrentView() });
});

document.addEventListener("keydown", ({ key, isComposing }) => {
  if (key === "Escape" && !isComposing && queryOne("#follow-status")?.textContent) document.activeElement.blur();
});

// The presenter has switched to this tab or window.
window.addEventListener("focus", () => (reportedView = null));

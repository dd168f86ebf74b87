// Polls a review for new comments, revisions, active users and the presenter's selection.

import { delegateEvent, queryAll, queryOne } from "./dom.js";
import { isAppResponse } from "./failures.js";
import { followPresenter, isPresenting, pollWithPresentedView, syncFollowing } from "./following.js";
import { restoreDrafts, runPreservingDrafts } from "./forms.js";
import { getCurrentUrl, isGraphPage, refreshRegions, replaceUrlParams } from "./navigation.js";

const POLL_INTERVAL_MS = 1000;
const POLL_TIMEOUT_MS = 8000;
const TIME_FORMAT = { day: "numeric", month: "short", hour: "numeric", minute: "2-digit" };
const ERROR_MESSAGE_BY_STATUS = {
  401: "You are signed out. Reload to sign in.",
  404: "This review has been deleted, or your link to it was replaced.",
};

/** Ends the current wait between polls. */
let pollNow = () => {};
/** True from a form submission until the next successful refresh. */
let needsFullRefresh = false;

const getReviewBar = () => queryOne("#review-bar[data-poll-url]");

/** Refresh the regions that were rendered with a different `cursor` or `stamp` than the server's. */
async function refreshStaleRegions({ cursor, stamp }) {
  const isStale = ({ dataset }) => (dataset.cursor ?? cursor) !== cursor || (dataset.stamp ?? stamp) !== stamp;
  // Marking a step as viewed is private and does not advance the cursor, so a submission refreshes every region.
  const isFullRefresh = needsFullRefresh;
  const regions = queryAll("#review-bar, #sidebar-content, [data-cursor]")
    .filter((region) => isFullRefresh || isStale(region))
    .map((region) => region.id);
  if (!regions.length) return;
  const url = isGraphPage() ? getCurrentUrl() : getReviewBar().dataset.regionsUrl + getCurrentUrl().search;
  needsFullRefresh = false;
  await runPreservingDrafts(async () => {
    const succeeded = await refreshRegions(url, regions);
    if (isFullRefresh && !succeeded) needsFullRefresh = true;
    return succeeded;
  });
}

/** Post the form `fields` as a poll, and return the review's state. If that fails, say why and return null. */
async function sendPoll(fields) {
  const init = { method: "POST", body: new URLSearchParams(fields), signal: AbortSignal.timeout(POLL_TIMEOUT_MS) };
  const response = await fetch(getReviewBar().dataset.pollUrl, init).catch(() => null);
  const status = response && isAppResponse(response) ? response.status : null;
  queryOne("#connection").textContent = status === 200 ? "" : ERROR_MESSAGE_BY_STATUS[status] ?? "Reconnecting…";
  return status === 200 ? response.json() : null;
}

/** Report presence and, if presenting, the current view. Then apply the server's state to the page. */
async function pollReview() {
  const state = await pollWithPresentedView(sendPoll);
  if (!state) return;
  await refreshStaleRegions(state);
  followPresenter(state.presented);
}

async function runPollLoop() {
  while (true) {
    const interval = new Promise((resolve) => {
      pollNow = resolve;
      setTimeout(resolve, POLL_INTERVAL_MS);
    });
    if (getReviewBar() && !document.hidden) await pollReview().catch(() => {});
    await interval;
  }
}

/** Show `count` in `element`, or nothing if it is zero or undefined. */
function showCount(element, count) {
  const text = count ? String(count) : "";
  if (element.textContent !== text) element.textContent = text;
}

/** Update the thread counts of the steps, the Threads tab and the panel's fields. */
function updateThreadCounts() {
  const { steps, openCount } = queryOne("#thread-counts").dataset;
  const countByStep = new Map(Object.entries(JSON.parse(steps)));
  for (const badge of queryAll(".thread-count")) showCount(badge, countByStep.get(badge.parentNode.dataset.step));
  showCount(queryOne("#open-threads"), Number(openCount));
  const threadFields = queryAll("#threads [data-thread-field]").map((thread) => thread.dataset.threadField);
  for (const link of queryAll(".field-comment-link")) {
    showCount(link, threadFields.filter((field) => field === link.dataset.commentField).length);
  }
}

/** Restore drafts after a swap. On a review page, also update the URL, times, thread counts and Follow button. */
export function syncReview() {
  restoreDrafts();
  const reviewBar = getReviewBar();
  if (!reviewBar) return;
  // A URL without `rev` means the latest revision, which can change. Pin the revision that the page shows.
  if (!getCurrentUrl().searchParams.has("rev")) replaceUrlParams({ rev: reviewBar.dataset.revision });
  for (const time of queryAll("time")) time.textContent = new Date(time.dateTime).toLocaleString(undefined, TIME_FORMAT);
  updateThreadCounts();
  syncFollowing();
}

document.addEventListener("daglens:submitted", () => {
  needsFullRefresh = true;
  pollNow();
});

document.addEventListener("daglens:navigated", () => {
  if (isPresenting()) pollNow();
});

document.addEventListener("visibilitychange", () => pollNow());

delegateEvent("click", "#follow-presenter", () => pollNow());

// Resolve and Reopen skip validation, since their reply is optional. The name is not.
delegateEvent("click", ".thread button[formnovalidate]", ({ form }, event) => {
  const nameInput = form.elements.name;
  if (!nameInput || nameInput.value.trim()) return;
  event.preventDefault();
  form.classList.add("open");
  nameInput.value = "";
  nameInput.reportValidity();
});

// The first poll waits for `syncReview`, which completes the URL that a presenter reports.
setTimeout(runPollLoop);

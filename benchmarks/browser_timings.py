"""Timings in Chromium, measured by a clock inside the page."""

import subprocess
import tarfile
from functools import cache
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from urllib.parse import urljoin

from platformdirs import user_cache_path

from . import workflows

MERMAID_VERSION = "11.15.0"

#: The wait before a new tab is timed. Chromium is busy with its own window for that long.
_IDLE_MILLISECONDS = 1_500

#: A task queued from an animation frame runs once that frame has been painted.
_PAGE_HELPERS = """
window.waitForPaint = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
window.loadPaintedAt = new Promise((resolve) => addEventListener("DOMContentLoaded", resolve))
  .then(waitForPaint).then(() => performance.now());
window.isAllInView = () => {
  const scene = document.querySelector(".scene").getBoundingClientRect();
  const viewport = document.querySelector("#canvas").getBoundingClientRect();
  return !document.querySelector(".large") && scene.width <= viewport.width && scene.height <= viewport.height;
};
window.waitUntil = (condition) => new Promise((resolve) => {
  const observer = new MutationObserver(() => condition() && resolve(observer.disconnect()));
  observer.observe(document, { childList: true, subtree: true });
}).then(waitForPaint);
"""
_UPLOAD_FILES = """async ([files, shouldFit]) => {
  const transfer = new DataTransfer();
  for (const [name, text] of Object.entries(files)) transfer.items.add(new File([text], name));
  const input = Object.assign(document.querySelector("input[type=file]"), { files: transfer.files });
  const start = performance.now();
  input.dispatchEvent(new Event("change", { bubbles: true }));
  await waitUntil(() => document.querySelector(".app, #alert p"));
  const paintedAfter = performance.now() - start;
  if (shouldFit && !isAllInView()) await waitForPaint(document.querySelector("[data-zoom=fit]").click());
  const fittedAfter = performance.now() - start;
  const cardCount = document.querySelectorAll(".card").length;
  return { paintedAfter, fittedAfter, cardCount, alertText: document.querySelector("#alert").textContent };
}"""
_RENDER_MERMAID = """async (text) => {
  mermaid.initialize({ startOnLoad: false, maxEdges: 1e6, maxTextSize: 1e8, flowchart: { htmlLabels: true } });
  const start = performance.now();
  document.body.innerHTML = (await mermaid.render("graph", text)).svg;
  await waitForPaint();
  return performance.now() - start;
}"""
_CLICK_CARD = """async ([fraction, press]) => {
  await new Promise((resolve) => setTimeout(resolve, 300));
  const viewport = document.querySelector("#canvas").getBoundingClientRect();
  const isInView = ({ x, y, width }) =>
    width && x > viewport.x && x < viewport.right && y > viewport.y && y < viewport.bottom;
  const others = [...document.querySelectorAll(".card[data-step]:not([aria-current])")];
  const inView = others.filter((card) => isInView(card.getBoundingClientRect()));
  const cards = inView.length ? inView : document.querySelectorAll(".steps [tabindex='-1']");
  const card = cards[Math.floor(fraction * cards.length)];
  if (press) {
    card.dispatchEvent(new PointerEvent("pointerdown", { bubbles: true }));
    await new Promise((resolve) => setTimeout(resolve, press));
    card.dispatchEvent(new PointerEvent("pointerup", { bubbles: true }));
  }
  const start = performance.now();
  card.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true }));
  await waitUntil(() => document.querySelector("#panel").dataset.selected === card.dataset.step);
  return performance.now() - start;
}"""
_TOGGLE_FAILURE = """async () => {
  await new Promise((resolve) => setTimeout(resolve, 300));
  const card = document.querySelector(".card[aria-current]");
  const oldStatus = card.dataset.status;
  const start = performance.now();
  document.querySelector(`#what-if-step [value="${oldStatus === "failed" ? "" : "fail"}"]`).click();
  await waitUntil(() => card.dataset.status !== oldStatus);
  return performance.now() - start;
}"""
_WATCH_REDRAW = """() => {
  const graph = document.querySelector("#graph");
  const requestEvent = new Promise((resolve) => {
    document.addEventListener("htmx:config:request", resolve, { once: true });
  });
  window.redrawDuration = waitUntil(() => !graph.isConnected)
    .then(async () => performance.now() - (await requestEvent).timeStamp);
}"""


@cache
def fetch_mermaid_script():
    """Return the path of Mermaid's script, fetched once with `npm pack` from the configured registry."""
    cache_directory = user_cache_path("daglens", ensure_exists=True)
    script_path = cache_directory / f"mermaid-{MERMAID_VERSION}.js"
    if not script_path.exists():
        with TemporaryDirectory() as directory:
            subprocess.run(
                ["npm", "pack", "--silent", f"mermaid@{MERMAID_VERSION}"],
                cwd=directory,
                check=True,
                stdout=subprocess.DEVNULL,
            )
            [package_path] = Path(directory).glob("*.tgz")
            with tarfile.open(package_path) as archive:
                script_path.write_bytes(archive.extractfile("package/dist/mermaid.min.js").read())
    return script_path


class BrowserBenchmark:
    """Opens generated projects in new tabs of `chromium`. All durations are in milliseconds."""

    def __init__(self, chromium, server_url, random):
        self._context = chromium.new_context(viewport={"width": 1440, "height": 860})
        self._context.add_init_script(_PAGE_HELPERS)
        self._server_url = server_url
        self._random = random

    def open_home_page(self, server_url=None):
        """Return a new tab with the home page loaded and idle."""
        page = self._context.new_page()
        page.goto(server_url or self._server_url, wait_until="networkidle")
        page.wait_for_timeout(_IDLE_MILLISECONDS)
        return page

    def measure_upload(self, files, page=None):
        """Return the duration from choosing `files` to the first painted page."""
        with page or self.open_home_page() as tab:
            return _upload_files(tab, files)["paintedAfter"]

    def measure_navigations(self, files, paths, selector):
        """Upload `files`, and return the duration from the start of the navigation to each of `paths` to its paint."""
        durations = []
        with self.open_home_page() as page:
            _upload_files(page, files)
            for path in paths:
                page.wait_for_timeout(_IDLE_MILLISECONDS)
                page.goto(urljoin(page.url, path), wait_until="commit")
                durations.append(page.evaluate("loadPaintedAt"))
                assert page.locator(selector).count(), f"The page {path!r} must have an element {selector!r}."
        return durations

    def compare_with_mermaid(self, topology, step_count, run_count):
        """Return the median durations to the first painted graph, to the whole graph in view, and of Mermaid."""
        runs = []
        for _ in range(run_count):
            workflow = workflows.generate_workflow(topology, step_count, self._random)
            with self.open_home_page() as page:
                files = {"base.yaml": workflows.BASE_YAML, "dag.yaml": workflow.yaml}
                result = _upload_files(page, files, should_fit=True)
                assert result["cardCount"] == step_count, "The whole graph must be drawn."
                assert page.locator(".card .name").count(), "The cards of the first view must have their text."
            runs.append((result["paintedAfter"], result["fittedAfter"], self._measure_mermaid(workflow.mermaid)))
        return [median(durations) for durations in zip(*runs, strict=True)]

    def measure_click_latency(self, step_count, press_milliseconds):
        """Return the 95th percentile from releasing a click on a visible card to its painted panel."""
        with self._open_workflow(step_count) as page:
            durations = [page.evaluate(_CLICK_CARD, [self._random.random(), press_milliseconds]) for _ in range(40)]
        return quantiles(durations, n=20)[-1]

    def measure_keystroke_latency(self, step_count):
        """Return the median from the end of the editor's debounce to the redrawn graph."""
        durations = []
        with self._open_workflow(step_count) as page:
            page.goto(f"{page.url}?file=dag.yaml&edit=1&line=2", wait_until="networkidle")
            for _ in range(9):
                page.evaluate(_WATCH_REDRAW)
                page.keyboard.press("0")
                durations.append(page.evaluate("redrawDuration"))
        return median(durations)

    def measure_scenario_latency(self, topology, step_count):
        """Return the median and the 95th percentile from failing or restoring the first step to the painted cards."""
        with self._open_workflow(step_count, topology) as page:
            page.get_by_role("link", name="What if", exact=True).click()
            page.locator("#what-if-step").wait_for()
            durations = [page.evaluate(_TOGGLE_FAILURE) for _ in range(30)]
        return median(durations), quantiles(durations, n=20)[-1]

    def measure_script_kilobytes(self):
        """Return the uncompressed size of the scripts that the graph page loads."""
        with self._open_workflow(20) as page:
            resources = page.evaluate(
                "performance.getEntriesByType('resource').map((entry) => [entry.name, entry.decodedBodySize])"
            )
        return sum(size for name, size in resources if name.endswith(".js")) / 1000

    def _open_workflow(self, step_count, topology="layered"):
        page = self.open_home_page()
        _upload_files(page, workflows.generate_single_workflow_project(topology, step_count, self._random))
        return page

    def _measure_mermaid(self, flowchart):
        with self._context.new_page() as page:
            page.goto("data:text/html,")
            page.add_script_tag(path=fetch_mermaid_script())
            page.wait_for_timeout(_IDLE_MILLISECONDS)
            return page.evaluate(_RENDER_MERMAID, flowchart)


def _upload_files(page, files, should_fit=False):
    result = page.evaluate(_UPLOAD_FILES, [files, should_fit])
    assert not result["alertText"].strip(), result["alertText"]
    return result

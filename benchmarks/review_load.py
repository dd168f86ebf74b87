"""Many users in one review, sending the requests that their pages would, while a large workflow is uploaded."""

import json
import re
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from random import Random
from statistics import median, quantiles
from threading import Event
from urllib.parse import urlencode, urlsplit

import requests

from . import workflows
from .client_timings import sample_memory_usage
from .context import print_header, print_row

_USER_COUNT = 50
_UPLOAD_SECONDS = 180
_CLICKS_PER_SECOND = 1 / 5
_COMMENTS_PER_SECOND = 1 / 100
_PAUSE_SAMPLE_SECONDS = 0.05


class _SimulatedUser:
    """A commenter's browser. Appends the milliseconds of each request to `durations`, by kind of request."""

    def __init__(self, commenter_url, durations):
        self._durations = durations
        self._connection = HTTPConnection(urlsplit(commenter_url).netloc)
        self._connection.request("GET", urlsplit(commenter_url).path)
        response = self._connection.getresponse()
        response.read()
        self._cookie = response.getheader("Set-Cookie").partition(";")[0]
        self._review_path = response.getheader("Location").rpartition("/")[0]

    def send_request(self, kind, path, form=None, **headers):
        """Return the response body, or an empty JSON object after an error status."""
        headers |= {"Cookie": self._cookie, "HX-Request": "true", "Content-Type": "application/x-www-form-urlencoded"}
        method, body = ("GET", None) if form is None else ("POST", urlencode(form))
        start_time = time.perf_counter()
        self._connection.request(method, f"{self._review_path}/{path}", body, headers)
        response = self._connection.getresponse()
        text = response.read().decode()
        is_ok = response.status < 400
        self._durations[kind if is_ok else "Error"].append((time.perf_counter() - start_time) * 1000)
        return text if is_ok else "{}"

    def run_session(self, step_ids, random, deadline):
        """Poll once a second until `deadline`, with clicks and comments at random."""
        last_state = {}
        step_id = random.choice(step_ids)
        time.sleep(random.random())
        while time.monotonic() < deadline:
            next_poll_time = time.monotonic() + 1
            state = json.loads(self.send_request("Poll", "poll", {}))
            if state != last_state:
                regions = "thread-counts threads"
                if state.get("stamp") != last_state.get("stamp"):
                    regions += " review-bar"
                self.send_request(
                    "Live update", f"graph?rev=2&step={step_id}", **{"X-Regions": regions, "X-Morph": "1"}
                )
                last_state = state
            if random.random() < _CLICKS_PER_SECOND:
                step_id = random.choice(step_ids)
                self.send_request("Click", f"graph?rev=2&step={step_id}", **{"X-Regions": "panel"})
            if random.random() < _COMMENTS_PER_SECOND:
                form = {"workflow": "dag.yaml", "step": step_id, "body": "Is this **still** right?", "name": "Reviewer"}
                self.send_request("Comment", "threads?rev=2", form)
            time.sleep(max(0, next_poll_time - time.monotonic()))


def measure_review_load(context):
    """Print the latency of each kind of request."""
    durations = _simulate_load(context.server_url, context.random, context.options.seconds, _USER_COUNT)
    del durations["Upload"]
    error_count = len(durations.pop("Error", []))
    durations["All"] = [duration for kind_durations in durations.values() for duration in kind_durations]
    print_header("Request", "Count", "Median (ms)", "p95 (ms)", "Slowest (ms)")
    for kind, samples in durations.items():
        print_row(kind, len(samples), median(samples), quantiles(samples, n=20)[-1], max(samples))
    print(f"\n{error_count} errors.")


def measure_upload_load(context):
    """Print the server's peak memory and its longest pause during the uploads alone, so that no request is queued."""
    with sample_memory_usage(context.server_pid) as memory_samples, _sample_pauses(context.server_url) as pauses:
        durations = _simulate_load(context.server_url, context.random, _UPLOAD_SECONDS, user_count=0)
    uploads = durations["Upload"]
    print_header("Uploads of 10,000 steps", "Errors", "Median (ms)", "Peak memory (MB)", "Longest pause (ms)")
    print_row(len(uploads), len(durations["Error"]), median(uploads), max(memory_samples), max(pauses))


@contextmanager
def _sample_pauses(server_url):
    """Yield a growing list of the milliseconds that a request for a static file takes.

    It needs no database, cache or worker, so it waits only while the whole server does.
    """
    stylesheet_path = re.search(r'href="([^"]+\.css[^"]*)"', requests.get(server_url).text)[1]
    connection = HTTPConnection(urlsplit(server_url).netloc)
    stop_event = Event()
    pauses = []

    def record_pauses():
        while not stop_event.wait(_PAUSE_SAMPLE_SECONDS):
            start_time = time.perf_counter()
            connection.request("HEAD", stylesheet_path)
            response = connection.getresponse()
            response.read()
            assert response.status == 200
            pauses.append((time.perf_counter() - start_time) * 1000)

    with closing(connection), ThreadPoolExecutor(1) as pool:
        sampler = pool.submit(record_pauses)
        try:
            yield pauses
        finally:
            stop_event.set()
        sampler.result()


def _create_review(server_url, files):
    """Create a review with two revisions, and return its commenter URL."""
    links = requests.post(f"{server_url}api/v1/reviews", json={"files": files}).json()["links"]
    revision = {"files": workflows.edit_shared_settings(files), "link": links["owner"]}
    requests.post(f"{server_url}api/v1/reviews/revisions", json=revision).raise_for_status()
    return links["commenter"]


def _simulate_load(server_url, random, seconds, user_count):
    """Return the milliseconds of each request, by kind. "Upload" holds those of the background uploads."""
    review_files = workflows.generate_single_workflow_project("layered", 30, random)
    large_files = workflows.generate_single_workflow_project("layered", 10_000, random)
    commenter_url = _create_review(server_url, review_files)
    step_ids = re.findall(r"id: (\w+)", review_files["dag.yaml"])
    durations = defaultdict(list)
    users = [_SimulatedUser(commenter_url, durations) for _ in range(user_count)]
    deadline = time.monotonic() + seconds
    with ThreadPoolExecutor(_USER_COUNT) as pool:
        sessions = [pool.submit(user.run_session, step_ids, Random(random.random()), deadline) for user in users]
        while time.monotonic() < deadline:
            form_files = [("files", file) for file in large_files.items()]
            response = requests.post(f"{server_url}uploads", files=form_files, headers={"HX-Request": "true"})
            durations["Upload" if response.ok else "Error"].append(response.elapsed.total_seconds() * 1000)
    for session in sessions:
        session.result()
    return durations

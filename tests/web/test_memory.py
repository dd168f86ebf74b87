"""No reference cycle may retain a project, because the server rarely collects the oldest GC generation."""

import gc
from unittest.mock import Mock

import pytest

from daglens.render.export import FORMATS
from daglens.render.project_view import ProjectView
from daglens.resolver.model import Step
from daglens.services import projects
from daglens.web.app_services import EXTENSION_NAME
from daglens.web.server import garbage_collection
from tests.samples import EXAMPLES_DIRECTORY
from tests.web.http_helpers import build_multipart_files, upload_files
from tests.web.test_roles import (
    ALL_REGIONS,
    SECOND_REVISION_FILES,
    create_populated_review,
    list_keyed_routes,
    request_route_as_role,
)


def count_live_steps():
    """Return the number of `Step` objects that the garbage collector tracks."""
    return sum(type(instance) is Step for instance in gc.get_objects())


@pytest.fixture
def count_leaked_steps(app):
    """Disable the garbage collector and yield a function that clears the cache and counts the new steps left."""

    def clear_cache_and_count():
        app.extensions[EXTENSION_NAME]._cache.clear()
        return count_live_steps() - initial_count

    gc.collect()
    gc.disable()
    initial_count = count_live_steps()
    yield clear_cache_and_count
    gc.enable()


def test_review_pages_do_not_leak_project(app, count_leaked_steps):
    review = create_populated_review(app)
    for rule in list_keyed_routes(app):
        if "GET" in rule.methods:
            request_route_as_role(review, "owner", rule)
            request_route_as_role(review, "owner", rule, **{"X-Regions": ALL_REGIONS})
            assert count_leaked_steps() == 0, rule.endpoint


@pytest.mark.parametrize("example", sorted(path.name for path in EXAMPLES_DIRECTORY.iterdir()))
def test_upload_does_not_leak_project(client, count_leaked_steps, example):
    files = {path.name: path.read_bytes() for path in (EXAMPLES_DIRECTORY / example).iterdir()}
    response = client.post("/uploads", data={"files": build_multipart_files(files)}, headers={"HX-Request": "true"})
    assert response.status_code == 200
    assert count_leaked_steps() == 0


def test_api_does_not_leak_project(client, count_leaked_steps):
    assert client.post("/api/v1/resolve", json={"files": SECOND_REVISION_FILES}).status_code == 200
    assert count_leaked_steps() == 0


@pytest.mark.parametrize("format_name", FORMATS)
def test_export_does_not_leak_project(client, count_leaked_steps, format_name):
    assert client.get(f"{upload_files(client, SECOND_REVISION_FILES)}export/{format_name}").status_code == 200
    assert count_leaked_steps() == 0


def test_full_collection_runs_only_after_memory_has_grown(monkeypatch):
    """The count after a collection follows each count that starts one."""
    block_counts = iter([1_000_000, 7_000_000, 9_000_000, 8_800_000, 10_000_000, 12_000_000, 4_000_000, 7_000_000])
    check_numbers_by_generation = {1: [], 2: []}

    def record_collection(generation=2):
        check_numbers_by_generation[generation].append(stop_event.wait.call_count)

    monkeypatch.setattr(garbage_collection, "sys", Mock(getallocatedblocks=block_counts.__next__))
    monkeypatch.setattr(garbage_collection, "gc", Mock(collect=record_collection))
    stop_event = Mock(**{"wait.side_effect": [False] * 6 + [True]})
    garbage_collection.run_collection_loop(stop_event, 5)
    assert check_numbers_by_generation == {1: [1, 2, 3, 4, 5, 6], 2: [3, 5]}


def test_two_projects_of_any_size_stay_cached_with_their_comparison(app, monkeypatch):
    monkeypatch.setattr(ProjectView, "estimated_bytes", 10**9)
    review = create_populated_review(app)
    review.get_page(review.owner, "changes")
    monkeypatch.setattr(projects, "resolve_bundle", None)
    for path in ("changes", "graph?rev=1", "graph?rev=2"):
        review.get_page(review.owner, path)

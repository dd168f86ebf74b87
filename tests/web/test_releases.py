"""The release that a stored project is loaded with, and the engine menu's comparisons."""

import pytest
from bs4 import BeautifulSoup

from daglens.inputs.bundle import Bundle
from daglens.services.resolution import resolve_bundle

from .http_helpers import build_multipart_files, parse_html, select_texts
from .review_driver import ReviewDriver

FILES = {"dag.yaml": "steps:\n  - run: echo hi\n"}
FILES_WITH_TEST = {**FILES, "smoke.test.yaml": "schedule: '0 6 * * *'\nsteps:\n  - run: ./smoke.sh\n"}


def upload_files(client, files=FILES):
    location = client.post("/uploads", data={"files": build_multipart_files(files)}).location
    return location.rpartition("/")[0]


def fetch_engine_menu(client, url):
    return BeautifulSoup(client.get(url).text, "html.parser").select_one("header .menu")


def test_stored_default_engine_allows_fallback_and_detection():
    files = {
        "agent.yaml": b"steps:\n  - type: agent\n    messages: [{role: user, content: hi}]\n",
        "pipeline.yaml": b"name: p\ninput: {type: webhook}\nfilters: []\noutput: {type: httpRequest}\n",
        "plain.yaml": FILES["dag.yaml"].encode(),
    }
    project = resolve_bundle(Bundle(files, default_engine="dagu-2.15"))
    assert [workflow.engine.id for workflow in project.workflows] == ["dagu-2.5", "cannectors", "dagu-2.15"]


def test_owner_switches_an_upload_to_the_selected_release(client):
    url = upload_files(client)
    assert fetch_engine_menu(client, f"{url}/graph").form is None
    form = fetch_engine_menu(client, f"{url}/graph?engine=dagu-2.15").form
    assert form.button.text == "Switch this project to Dagu 2.15"
    location = client.post(form["action"], data={"engine": form.button["value"]}).location
    assert "engine" not in location
    assert fetch_engine_menu(client, location).summary.text == "Dagu 2.15"


def test_only_the_owner_can_switch_and_only_to_a_release(app, client):
    url = upload_files(client)
    assert fetch_engine_menu(app.test_client(), f"{url}/graph?engine=dagu-2.15").form is None
    assert app.test_client().post(f"{url}/engine", data={"engine": "dagu-2.15"}).status_code == 403
    assert client.post(f"{url}/engine", data={"engine": "cannectors"}).status_code == 400


@pytest.mark.parametrize(
    ("engine", "expected_subtitles"),
    [
        ("dagu-2.32", ["From Dagu 2.15 to Dagu 2.32", "From Dagu 2.5 to Dagu 2.32"]),
        ("dagu-2.15", ["From Dagu 2.15 to Dagu 2.32", "From Dagu 2.5 to Dagu 2.15"]),
        ("dagu-2.5", ["From Dagu 2.5 to Dagu 2.32", "From Dagu 2.5 to Dagu 2.15"]),
    ],
)
def test_menu_compares_the_selected_release_with_each_other_one(client, engine, expected_subtitles):
    menu = fetch_engine_menu(client, f"{upload_files(client)}/graph?engine={engine}")
    for link, subtitle in zip(menu.select("a[href*=against]"), expected_subtitles, strict=True):
        assert subtitle in " ".join(BeautifulSoup(client.get(link["href"]).text, "html.parser").get_text().split())


def test_upgrade_reports_a_test_file_that_only_the_old_release_schedules(client):
    url = upload_files(client, FILES_WITH_TEST)
    page = parse_html(client.get(f"{url}/changes?against=dagu-2.15"))
    [card] = [text for text in select_texts(page, ".cause") if "smoke.test" in text]
    assert "not scheduled" in card
    assert page.select("#panel a[href*=graph][href*=smoke]") == []
    assert "smoke.test" not in client.get(f"{url}/table").text


def test_upgrade_of_a_review_names_the_test_files_that_it_cannot_compare(app):
    review = ReviewDriver(app, FILES_WITH_TEST)
    page = review.get_page(review.viewer, "changes?against=dagu-2.15")
    assert select_texts(page, "#uncompared-files .summary") == ["Dagu 2.15 also reads smoke.test.yaml"]

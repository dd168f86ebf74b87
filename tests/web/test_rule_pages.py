"""Team rules and waivers in the HTTP API, in pages and in reviews."""

import zipfile
from io import BytesIO

import pytest

from daglens.cli.client import _make_paths_relative, _pack_bundle
from daglens.inputs.filesystem import FileSystemSource
from daglens.services.jobs import run_job
from tests.cli.test_team_rules import BASE, FEW_RETRIES, NEEDS_TIMEOUT, TWO_STEPS, build_rule
from tests.samples import write_files
from tests.web.http_helpers import build_multipart_files, parse_html, select_texts, upload_files
from tests.web.review_driver import ReviewDriver

FILES = {"daglens.toml": NEEDS_TIMEOUT + FEW_RETRIES, "base.yaml": BASE, "w.yaml": TWO_STEPS}


def list_broken_rules(client, project_url):
    return select_texts(parse_html(client.get(f"{project_url}problems")), "#team-rules .id")


def test_api_applies_the_config_among_the_files(client):
    config = FILES["daglens.toml"] + build_rule('field = "timeot_sec"; max = 1')
    report = client.post("/api/v1/resolve", json={"files": FILES | {"daglens.toml": config}}).json
    assert [workflow["id"] for workflow in report["workflows"]] == ["w.yaml"]
    assert [(problem["code"], problem["line"], len(problem.get("places", ()))) for problem in report["problems"]] == [
        ("bad-rule", 11, 0),
        ("needs-timeout", 2, 1),
        ("needs-timeout", 4, 1),
        ("few-retries", 3, 2),
    ]


def test_problems_panel_and_table_show_rules(client):
    url = upload_files(client, FILES)
    assert list_broken_rules(client, url) == ["needs-timeout · 2 findings", "few-retries · 1 finding"]
    graph_page = parse_html(client.get(f"{url}graph?step=b"))
    assert sorted(select_texts(graph_page, "#panel .problem p")) == [
        "Team rule few-retries.",
        "Team rule needs-timeout.",
        "The step b has no timeout_sec.",
        "retry_policy.limit is 9, above the maximum of 5.",
    ]
    table_page = parse_html(client.get(f"{url}table"))
    assert [text.split()[-1] for text in select_texts(table_page, "td .broken-rule")] == [
        "needs-timeout",
        "few-retries",
    ] * 2


def test_table_has_timeout_and_retry_columns_and_suggests_rules_that_run(app, client):
    url = upload_files(client, {"w.yaml": TWO_STEPS})
    page = parse_html(app.test_client().get(f"{url}table"))
    assert select_texts(page, "thead th") == ["Step", "timeout_sec", "retry_policy"]
    suggestions = [
        parse_html(client.get(link["href"])).select_one(".rule-suggestion") for link in page.select(".add-rule")
    ]
    assert "2 steps break it" in " ".join(suggestions[0].get_text().split())
    config = "".join(suggestion.select_one("[data-copy]")["data-copy"] for suggestion in suggestions)
    client.post(f"{url}files", data={"files": build_multipart_files({"daglens.toml": config})})
    assert list_broken_rules(client, url) == ["needs-timeout · 2 findings"]


@pytest.mark.parametrize("config", ["", 'timezone = "UTC"  # Ours\n', '[severity]\r\nold-key = "info"\r\n'])
def test_rule_is_added_once_and_removed_with_every_other_character_kept(client, config):
    url = upload_files(client, {"w.yaml": TWO_STEPS, **({"daglens.toml": config} if config else {})})
    for _ in range(2):
        location = client.post(f"{url}rules?rows=a", data={"add": "timeout_sec"}).location
    assert location == f"{url}table?rows=a&rule=timeout_sec"
    assert list_broken_rules(client, url) == ["needs-timeout · 2 findings"]
    text = client.get(f"{url}download?file=daglens.toml").text
    assert (text.startswith(config), text.count("[[rules]]")) == (True, 1)
    assert zipfile.ZipFile(BytesIO(client.get(f"{url}download").data)).read("daglens.toml").decode() == text

    client.post(f"{url}rules", data={"remove": "timeout_sec"})
    response = client.get(f"{url}download?file=daglens.toml")
    assert response.text == config if config else response.status_code == 404


def test_rule_of_the_project_is_neither_replaced_nor_removed(client):
    config = '[[rules]]\nid = "needs-timeout"\nfield = "timeout_sec"\nrequired = true\n\nseverity = "info"\n'
    url = upload_files(client, {"w.yaml": TWO_STEPS, "daglens.toml": config})
    client.post(f"{url}rules", data={"remove": "timeout_sec"})
    response = client.post(f"{url}rules", data={"add": "timeout_sec"}, follow_redirects=True)
    assert (
        select_texts(parse_html(response), ".rule-suggestion p")[0]
        == "daglens.toml already has its own rule needs-timeout."
    )
    assert client.get(f"{url}download?file=daglens.toml").text == config


def test_rule_is_not_added_to_an_inline_array_of_rules(client):
    url = upload_files(client, {"w.yaml": TWO_STEPS, "daglens.toml": "rules = []\n"})
    response = client.post(f"{url}rules", data={"add": "timeout_sec"})
    assert (response.status_code, "is unchanged, because it would be invalid" in response.text) == (400, True)


def test_waived_or_lowered_load_error_is_still_an_error_on_pages(client):
    files = {
        "daglens.toml": '[severity]\nwrong-type = "info"',
        "a.yaml": "steps:\n  - run: a\n    newer: 1 # daglens: ignore[unknown-key] Next release\n",
        "b.yaml": "steps:\n  - run: a\n    timeout_sec: [1]\n",
    }
    page = parse_html(client.get(f"{upload_files(client, files)}problems"))
    assert len(page.select(".problem.error")) == 2
    assert select_texts(page, "#waived .id") == ["unknown-key · Next release"]
    report = client.post("/api/v1/resolve", json={"files": files}).json
    assert [problem["severity"] for problem in report["problems"]] == ["info"]
    assert [problem["code"] for problem in report["tolerated_errors"]] == ["unknown-key", "wrong-type"]


def test_waived_warning_leaves_the_warnings_and_the_count(client):
    workflow = "steps:\n  - {id: a, run: a, depends: a} # daglens: ignore[cycle]\n"
    page = parse_html(client.get(f"{upload_files(client, {'w.yaml': workflow})}problems"))
    assert page.select(".problem.warning, .count.warning") == []
    assert len(page.select("#waived .problem")) == 1


def test_page_does_not_tell_whether_a_pattern_matches_a_secret(client):
    rule = build_rule('field = "env.DB_PASSWORD"; pattern = "^hun"')

    def read_findings(secret):
        files = {"daglens.toml": rule, "w.yaml": f"env:\n  - DB_PASSWORD: {secret}\n{TWO_STEPS}"}
        return select_texts(parse_html(client.get(f"{upload_files(client, files)}problems")), "#team-rules .problem")

    [finding] = read_findings("hunter2hunter2")
    assert [finding] == read_findings("swordfish12345")


def test_revision_keeps_the_rules_and_names_those_that_it_newly_breaks(app):
    review = ReviewDriver(app, FILES)
    review.upload_revision({"w.yaml": "# Moved down.\n" + TWO_STEPS}, field="changed")
    assert review.get_page(review.viewer, "changes").select("#broken-rules") == []
    new_step = "  - name: c\n    run: echo c\n    retry_policy: {limit: 6, interval_sec: 1}\n"
    review.upload_revision({"base.yaml": BASE, "w.yaml": TWO_STEPS + new_step})
    page = review.get_page(review.viewer, "changes")
    assert select_texts(page, "#broken-rules > .summary") == ["This revision newly breaks 2 rules"]
    assert select_texts(page, "#broken-rules a") == ["w.yaml:6", "w.yaml:8"]


def test_path_matches_after_an_upload_or_a_push_drops_the_directory(client, tmp_path):
    files = {"daglens.toml": NEEDS_TIMEOUT + 'path = "dags/a*"', "dags/a.yaml": TWO_STEPS, "dags/b.yaml": TWO_STEPS}
    url = upload_files(client, files)
    assert list_broken_rules(client, url) == ["needs-timeout · 2 findings"]
    for update in (files, {"daglens.toml": files["daglens.toml"] + "\n"}):
        assert client.post(f"{url}files", data={"files": build_multipart_files(update)}).status_code == 303
        assert list_broken_rules(client, url) == ["needs-timeout · 2 findings"]

    write_files(tmp_path / "repo", files)
    archive = _pack_bundle(
        _make_paths_relative(FileSystemSource.from_path(tmp_path / "repo/dags", None, None).read(run_job))
    )
    assert sorted(zipfile.ZipFile(BytesIO(archive)).namelist()) == ["a.yaml", "b.yaml", "daglens.toml"]
    assert list_broken_rules(client, upload_files(client, {"project.zip": archive})) == ["needs-timeout · 2 findings"]


def test_revision_of_only_the_config_changes_the_rules_of_that_revision(app):
    review = ReviewDriver(app, FILES)
    review.upload_revision({"daglens.toml": FEW_RETRIES}, field="changed")
    assert list_broken_rules(review.viewer, review.base_url) == ["few-retries · 1 finding"]
    assert len(review.get_page(review.viewer, "problems?rev=1").select("#team-rules .id")) == 2

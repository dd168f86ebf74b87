"""Updating the files of an upload or a review, and overruling which files are read."""

from io import BytesIO
from zipfile import ZipFile

import pytest

from daglens.web.app_services import EXTENSION_NAME
from tests.samples import build_unflagged_zip
from tests.web.http_helpers import build_multipart_files, parse_html, select_texts, upload_files
from tests.web.review_driver import ReviewDriver

GOOD = "steps:\n  - id: a\n    run: ./a.sh\n"
CHANGED = GOOD.replace("a.sh", "b.sh")
BASE = "defaults: {timeout_sec: 5}\n"
OTHER_BASE = "defaults: {timeout_sec: 9}\n"
PROJECT = {"base.yaml": BASE, "dags/a.yaml": GOOD, "dags/team/report.yaml": GOOD}


def prefix_paths(files, prefix="repo/"):
    return {prefix + path: text for path, text in files.items()}


def load_upload(app, url):
    return app.extensions[EXTENSION_NAME].store.uploads.load_bundle(url.split("/")[2])


def load_latest_revision(app, review):
    services = app.extensions[EXTENSION_NAME]
    latest, _ = services.store.reviews.access.find_by_link_token(review.link_tokens["owner"])
    return latest.latest, services.store.reviews.revisions.load_bundle(review.key, latest.latest)


def decode_files(bundle):
    return {path: data.decode() for path, data in bundle.files.items()}


def add_files(client, url, files, field="files", **request_options):
    return client.post(f"{url}files?page=overview", data={field: build_multipart_files(files)}, **request_options)


def submit_confirmation(client, page, **choices):
    """Post the confirmation form of `page` with its hidden and text fields, overridden by `choices`."""
    form = page.select_one("#confirm-update")
    fields = {field["name"]: field["value"] for field in form.select("[type=hidden], [type=text]")}
    return client.post(form["action"], data=fields | choices)


def preview_revision(review, files, field="changed", status=200):
    data = {field: build_multipart_files(files), "preview": "1"}
    return parse_html(review.owner.post(f"{review.base_url}revisions", data=data), status)


@pytest.mark.parametrize(
    "files",
    [
        {"repo.zip": build_unflagged_zip(prefix_paths({**PROJECT, "dags/team/report.yaml": CHANGED}))},
        prefix_paths({**PROJECT, "dags/team/report.yaml": CHANGED}, "repo-v2/"),
        {"report.yaml": CHANGED},
        {"team/report.yaml": CHANGED},
        {"dags/team/report.yaml": CHANGED},
    ],
)
def test_added_file_replaces_its_earlier_version(app, client, files):
    url = upload_files(client, prefix_paths(PROJECT))
    page = parse_html(add_files(client, url, files, headers={"HX-Request": "true"}))
    assert decode_files(load_upload(app, url)) == {**PROJECT, "dags/team/report.yaml": CHANGED}
    assert select_texts(page, "#file-update :is(p, dd)") == ["1 replaced · 2 unchanged", "dags/team/report.yaml"]


def test_new_workflow_goes_beside_the_others_and_another_tools_file_is_skipped(app, client):
    url = upload_files(client, PROJECT)
    add_files(client, url, {"new.yaml": GOOD.replace("steps", "stpes"), "compose.yaml": "services: {}"})
    bundle = load_upload(app, url)
    assert (sorted(bundle.files.keys() - PROJECT), list(bundle.skipped)) == (["dags/new.yaml"], ["compose.yaml"])


def test_file_is_removed_after_confirmation(app, client):
    url = upload_files(client, PROJECT)
    page = parse_html(client.post(f"{url}files?page=overview", data={"remove": "dags/a.yaml"}))
    assert select_texts(page, ".file-list li") == ["Removed dags/a.yaml"]
    assert "dags/a.yaml" in load_upload(app, url).files
    assert submit_confirmation(client, page).status_code == 303
    assert sorted(load_upload(app, url).files) == ["base.yaml", "dags/team/report.yaml"]


def test_last_file_cannot_be_removed(client):
    url = upload_files(client, {"a.yaml": GOOD})
    assert client.post(f"{url}files", data={"remove": "a.yaml"}).status_code == 400


def test_replacing_an_edited_file_needs_confirmation(app, client):
    url = upload_files(client, PROJECT)
    add_files(client, url, {"a.yaml": CHANGED})
    page = parse_html(add_files(client, url, {"a.yaml": GOOD + "# new\n"}))
    assert "replaces your changes to it" in select_texts(page, ".file-list li")[0]
    assert decode_files(load_upload(app, url))["dags/a.yaml"] == CHANGED


def test_offered_base_is_chosen_in_one_request_and_is_hidden_from_viewers_until_then(app, client):
    url = upload_files(client, {"a.yaml": GOOD, "shared.yaml": "env: {REGION: north-pole}\n"})
    viewer = app.test_client()
    assert "north-pole" not in viewer.get(f"{url}graph?file=shared.yaml").text
    assert not parse_html(viewer.get(url)).select(".base-offer")
    button = parse_html(client.get(url)).select_one(".base-offer button")
    client.post(button.parent["action"], data={button["name"]: button["value"]})
    bundle = load_upload(app, url)
    assert (bundle.base, bundle.skipped) == ("shared.yaml", {})
    client.post(f"{url}base", data={"base": ""})
    assert load_upload(app, url).workflow_files == ["a.yaml"]


def test_overruled_decisions_outlast_an_update(app, client):
    files = {"a.yaml": GOOD, "b.yaml": GOOD, "c.yaml": "steps:\n- {label: x, command: y}\n"}
    url = upload_files(client, files)
    client.post(f"{url}role", data={"include": "c.yaml"})
    client.post(f"{url}role", data={"exclude": "b.yaml"})
    assert add_files(client, url, files).status_code == 303
    bundle = load_upload(app, url)
    assert (sorted(bundle.files), list(bundle.skipped)) == (["a.yaml", "c.yaml"], ["b.yaml"])


def test_file_that_exceeds_a_limit_is_named_and_the_rest_opens(client):
    url = upload_files(client, {"a.yaml": GOOD, "deep.yaml": GOOD + "env: " + "[" * 200})
    assert select_texts(parse_html(client.get(url)), ".skipped > *") == [
        "Exceeds the limit of 100 levels of nesting",
        "deep.yaml",
    ]
    response = add_files(client, url, {"a.yaml": GOOD + "env: " + "[" * 200})
    assert (response.status_code, "a.yaml" in response.text) == (413, True)


def test_each_directory_keeps_its_own_base_through_storage_and_updates(app):
    files = {"a/base.yaml": BASE, "a/x.yaml": GOOD, "b/base.yaml": OTHER_BASE, "b/y.yaml": GOOD}
    review = ReviewDriver(app, files)
    review.upload_revision({"y.yaml": CHANGED}, "changed")
    _, bundle = load_latest_revision(app, review)
    assert (bundle.base, bundle.bases_by_file) == ("a/base.yaml", {"b/y.yaml": "b/base.yaml"})


@pytest.mark.parametrize("field", ["changed", "files"])
@pytest.mark.parametrize("name", ["a.yaml", "config.yaml", "a.json"])
@pytest.mark.parametrize("text", ["", "stpes: [a]", "services: {}"])
def test_file_that_no_longer_looks_like_a_workflow_stays_in_the_revision(app, field, name, text):
    review = ReviewDriver(app, {name: '{"steps": [{"run": "a"}]}' if name == "a.json" else GOOD, "b.yaml": GOOD})
    review.upload_revision({name: text, "b.yaml": GOOD + "# comment\n"}, field)
    assert decode_files(load_latest_revision(app, review)[1])[name] == text
    assert "no longer loads" in review.get_page(review.viewer, "changes").get_text().lower()


@pytest.mark.parametrize("path", ["team/report.yaml", "base.yaml"])
def test_ambiguous_path_is_chosen_before_anything_is_stored(app, path):
    files = {"base.yaml": BASE, "workspaces/team/base.yaml": BASE, "report.yaml": GOOD}
    text, target = (OTHER_BASE, "workspaces/team/base.yaml") if path == "base.yaml" else (CHANGED, path)
    review = ReviewDriver(app, files)
    page = parse_html(review.upload_revision({path: text}, "changed", 409), 409)
    assert load_latest_revision(app, review)[0] == 1
    choice = {f"choice:{path}": target if target in files else ""}
    assert submit_confirmation(review.owner, page, **choice).status_code == 303
    assert decode_files(load_latest_revision(app, review)[1]) == {**files, target: text}


def test_picked_file_can_be_moved_off_its_only_namesake(app):
    files = {"base.yaml": BASE, "report.yaml": GOOD}
    review = ReviewDriver(app, files)
    page = preview_revision(review, {"base.yaml": OTHER_BASE})
    submit_confirmation(review.owner, page, **{"path:base.yaml": "workspaces/team/base.yaml"})
    _, bundle = load_latest_revision(app, review)
    assert (decode_files(bundle), bundle.base) == ({**files, "workspaces/team/base.yaml": OTHER_BASE}, "base.yaml")


def test_preview_lists_the_changes_and_a_repeated_confirmation_adds_one_revision(app):
    review = ReviewDriver(app, PROJECT)
    files = {"base.yaml": BASE, "dags/a.yaml": CHANGED, "dags/new.yaml": GOOD, ".env": "TOKEN=private-value"}
    page = preview_revision(review, prefix_paths(files), "files")
    assert select_texts(page, ".file-list li") == [
        "Replaced dags/a.yaml",
        "Added dags/new.yaml",
        "Removed dags/team/report.yaml",
        "Skipped .env An environment file, which may hold secrets",
    ]
    assert load_latest_revision(app, review)[0] == 1
    assert [submit_confirmation(review.owner, page).status_code for _ in range(2)] == [303, 303]
    number, bundle = load_latest_revision(app, review)
    assert (number, sorted(bundle.files)) == (2, ["base.yaml", "dags/a.yaml", "dags/new.yaml"])


def test_preview_is_shown_again_if_another_revision_arrives(app):
    review = ReviewDriver(app, PROJECT)
    page = preview_revision(review, {"a.yaml": CHANGED})
    review.upload_revision({"report.yaml": CHANGED}, "changed")
    assert select_texts(parse_html(submit_confirmation(review.owner, page)), "h1") == ["Add revision 3"]
    assert load_latest_revision(app, review)[0] == 2


@pytest.mark.parametrize("pending", ["", "[]", '{"files": {"a.yaml": 1}}', '{"files": {}, "skipped": {}, "forced": 1}'])
def test_malformed_confirmation_is_rejected(app, pending):
    review = ReviewDriver(app, PROJECT)
    review.post(review.owner, "revisions", 400, pending=pending)


def start_review(app, files, query="", **base_form):
    """Return a driver for the review that starts from `files`, after the optional choice of a base file."""
    review = ReviewDriver(app, files)
    if base_form:
        review.owner.post(f"{review.upload_url}base", data=base_form)
    response = review.owner.post(f"{review.upload_url}review{query}", data={"title": "Second", "name": "Owner"})
    review.base_url = response.location.removesuffix("share")
    return review


@pytest.mark.parametrize("chosen_base", ["shared.yaml", ""])
def test_chosen_base_holds_in_a_whole_directory_revision(app, chosen_base):
    files = {**PROJECT, "shared.yaml": OTHER_BASE}
    review = start_review(app, files, base=chosen_base)
    review.upload_revision(prefix_paths({**files, "dags/a.yaml": CHANGED}))
    _, bundle = load_latest_revision(app, review)
    assert (bundle.base, sorted(bundle.workflow_files)) == (chosen_base or None, sorted(PROJECT)[1:])


def test_base_in_a_changed_config_file_applies(app):
    review = ReviewDriver(app, PROJECT)
    review.upload_revision({"daglens.toml": 'base = "shared.yaml"', "shared.yaml": OTHER_BASE}, "changed")
    _, bundle = load_latest_revision(app, review)
    assert (bundle.base, sorted(bundle.workflow_files)) == ("shared.yaml", sorted(PROJECT)[1:])


def test_engine_that_a_review_started_on_holds_in_revisions_and_pushes(app):
    review = start_review(app, PROJECT, "?engine=dagu-2.5")
    review.upload_revision({"a.yaml": CHANGED}, "changed")
    assert load_latest_revision(app, review)[1].effective_engine == "dagu-2.5"
    data = {"link": review.links["owner"], "files": build_multipart_files({**PROJECT, "daglens.toml": ""})}
    assert app.test_client().post("/api/v1/reviews/revisions", data=data).status_code == 201
    assert load_latest_revision(app, review)[1].effective_engine == "dagu-2.5"


def test_revision_can_only_remove_a_file(app):
    review = ReviewDriver(app, PROJECT)
    page = preview_revision(review, {})
    assert page.select_one("#remove-files").has_attr("open")
    submit_confirmation(review.owner, page, remove="dags/a.yaml")
    assert sorted(load_latest_revision(app, review)[1].files) == ["base.yaml", "dags/team/report.yaml"]


def test_download_includes_a_file_that_was_skipped_by_hand(client):
    url = upload_files(client, PROJECT)
    client.post(f"{url}role", data={"exclude": "dags/a.yaml"})
    assert sorted(ZipFile(BytesIO(client.get(f"{url}download").data)).namelist()) == sorted(PROJECT)


@pytest.mark.parametrize("text", [GOOD.replace("steps", "stpes"), "services: {}"])
def test_broken_workflow_that_is_pasted_with_a_base_opens_at_its_error(app, client, text):
    location = client.post("/uploads", data={"text": text, "base_text": BASE}).location
    assert "file=workflow.yaml&line=1" in location
    assert decode_files(load_upload(app, location)) == {"workflow.yaml": text, "base.yaml": BASE}

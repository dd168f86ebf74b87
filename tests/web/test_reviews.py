"""Revisions, drafts, comments, verdicts, polling and the review API."""

import pytest
from sqlalchemy import Engine, event

from daglens.services.embed import EmbedRequest
from daglens.store.reviews.records import ThreadAnchor
from daglens.web.app_services import EXTENSION_NAME
from tests.samples import WAREHOUSE_FILES
from tests.web.http_helpers import build_multipart_files, parse_html, select_texts, upload_files
from tests.web.review_driver import ReviewDriver, replace_in_file

SHORTER_RETENTION_FILES = replace_in_file(WAREHOUSE_FILES, "cleanup.yaml", "90d", "9d")


@pytest.fixture
def review(app):
    return ReviewDriver(app)


def get_latest_revision(review):
    return int(review.get_page(review.viewer, "").select_one("#review-bar")["data-revision"])


def download_file(review, path, rev=""):
    return review.owner.get(f"{review.base_url}download?file={path}&rev={rev}").text


def create_draft(review, path, text):
    """Copy the latest revision to a draft, set the file `path` to `text`, and return the draft's base URL."""
    draft_url = review.post(review.owner, "copy").location.partition("graph")[0]
    review.owner.post(f"{draft_url}edit?file={path}", data={"text": text})
    return draft_url


def test_changed_markdown_page_is_not_reported_as_no_change(app):
    review = ReviewDriver(app, {"guide.md": "```yaml\nsteps: [echo one]\n```\n"})
    assert app.test_client().get(review.links["viewer"]).location == f"{review.base_url}preview?rev=1"
    review.upload_revision({"guide.md": "```yaml\nsteps: [{rnu: two}]\n```\n"})
    [headline] = select_texts(review.get_page(review.viewer, "changes"), "#panel-title")
    assert headline.startswith("1 workflow newly fails to load")
    review.upload_revision({"guide.md": "Prose.\n\n```yaml\nsteps: [{rnu: two}]\n```\n"})
    page = review.get_page(review.viewer, "changes?against=2")
    assert select_texts(page, "#panel-title") == ["1 Markdown page differs"]
    assert "No effective change" not in review.viewer.get(f"{review.base_url}summary.md").text


def test_engine_comparison_is_dropped_from_links_to_other_pages(review):
    review.upload_revision(SHORTER_RETENTION_FILES)
    page = review.get_page(review.viewer, "changes?against=dagu-2.5")
    assert select_texts(page, "#panel .subtitle")[0].startswith("From Dagu 2.5 to Dagu 2.32")
    assert page.select_one('[data-shortcut="g"]')["href"] == f"{review.base_url}graph?rev=2"


def test_revision_keeps_the_engine_unless_it_has_a_config_file(app):
    files = {"dag.yaml": "type: chain\nsteps:\n  - echo one\n"}
    review = ReviewDriver(app, {**files, "daglens.toml": 'engine = "dagu-2.5"'})
    review.upload_revision(files, status=400)
    review.upload_revision({**files, "daglens.toml": ""})
    assert select_texts(review.get_page(review.viewer, "graph"), ".menus summary")[0] == "Dagu 2.32"


def test_verdict_applies_to_one_revision(review):
    review.post(review.commenter, "verdict", opinion="approve", body="Fine")
    review.upload_revision(SHORTER_RETENTION_FILES)
    assert select_texts(review.get_page(review.viewer, "?rev=1"), "#current-verdicts a") == ["Approved by Commenter"]
    assert select_texts(review.get_page(review.viewer, "?rev=2"), "#current-verdicts a") == []
    review.post(review.commenter, "verdict?rev=1", opinion="none")
    assert select_texts(review.get_page(review.viewer, "threads"), ".verdict") == []


def test_comment_markdown_cannot_run_scripts_or_load_resources(review):
    review.post_comment(
        "**bold** `code` <script>alert(1)</script> ![x](https://example.com/x.png) [y](javascript:alert(1)) load.sh\n\n"
        "| a |\n|:-:|\n| b |\n\n# big"
    )
    body = review.get_page(review.viewer, "threads").select_one(".comment-body")
    assert {tag.name for tag in body.find_all()} == set("p strong code a table thead tbody tr th td h4".split())
    [link] = body.select("a")
    assert link["href"] == "https://example.com/x.png"
    assert link["rel"] == ["nofollow", "noreferrer"]
    assert body.select("[style]") == []


@pytest.mark.parametrize(
    ("form", "status", "message"),
    [
        ({"body": "x" * 20_001}, 413, "limit of 20,000 characters in a comment"),
        ({"body": "words", "workflow": "nightly.yaml", "step": "nope"}, 400, "Revision 1 has no such step."),
    ],
    ids=["too-long", "unknown-step"],
)
def test_error_page_keeps_the_text_of_a_rejected_comment(review, form, status, message):
    page = parse_html(review.commenter.post(f"{review.base_url}threads", data=form), status)
    assert message in select_texts(page, ".lead")[0]
    assert select_texts(page, "textarea") == [form["body"]]


def test_display_name_is_required_only_with_the_first_comment(app, review):
    guest = app.test_client()
    guest.get(review.links["commenter"])
    review.post(guest, "threads", 400, body="who am I")
    review.post(guest, "threads", body="first", name=" A\n Guest ")
    review.post(guest, "threads", body="second")
    assert select_texts(review.get_page(review.viewer, "threads"), ".comment b") == ["A Guest", "A Guest"]


def test_owner_can_delete_but_not_edit_another_members_comment(review):
    review.post_comment("original")
    [comment_id] = review.list_ids("comment")
    review.post(review.owner, f"comments/{comment_id}", 403, body="edited by the owner")
    review.post(review.commenter, f"comments/{comment_id}", body="edited")
    assert list(review.summarize_threads()) == ["edited"]
    review.post(review.owner, f"comments/{comment_id}/delete")
    assert review.summarize_threads() == {}


def test_partial_upload_replaces_files_with_the_same_base_name(app):
    review = ReviewDriver(app, {"a/job.yaml": "steps: [a]", "b/job.yaml": "steps: [b]", "b/only.yaml": "steps: [c]"})
    review.upload_revision({"only.yaml": "steps: [d]"}, "changed")
    assert download_file(review, "a/job.yaml") == "steps: [a]"
    assert download_file(review, "b/only.yaml") == "steps: [d]"
    assert download_file(review, "b/only.yaml", rev=1) == "steps: [c]"
    assert "Which file is" in review.upload_revision({"job.yaml": "steps: [e]"}, "changed", 409).text
    assert "same as those of revision 2" in review.upload_revision({"only.yaml": "steps: [d]"}, "changed", 400).text
    assert get_latest_revision(review) == 2


def test_draft_is_merged_with_later_revisions_and_rejected_on_conflict(review):
    first_url = create_draft(review, "cleanup.yaml", "steps: [echo first]")
    conflicting_url = create_draft(review, "cleanup.yaml", "steps: [echo second]")
    independent_url = create_draft(review, "report.yaml", "steps: [echo third]")
    assert get_latest_revision(review) == 1
    assert review.commenter.get(first_url).status_code == 404
    assert review.owner.post(f"{first_url}submit").status_code == 303
    assert review.owner.post(f"{conflicting_url}submit").status_code == 409
    assert review.owner.post(f"{independent_url}submit").status_code == 303
    assert download_file(review, "cleanup.yaml") == "steps: [echo first]"
    assert download_file(review, "report.yaml") == "steps: [echo third]"
    assert review.owner.get(f"{conflicting_url}download?file=cleanup.yaml").text == "steps: [echo second]"


@pytest.mark.parametrize(
    ("form", "expected_text"), [({}, "steps: [echo public]"), ({"original": "on"}, "steps: [echo private]")]
)
def test_review_includes_the_unedited_upload_only_on_request(client, form, expected_text):
    upload_url = upload_files(client, {"dag.yaml": "steps: [echo private]"})
    client.post(f"{upload_url}edit?file=dag.yaml", data={"text": "steps: [echo public]"})
    review_url = client.post(f"{upload_url}review", data=form).location.removesuffix("share")
    assert client.get(f"{review_url}download?file=dag.yaml&rev=1").text == expected_text


def test_home_page_lists_the_visitors_reviews(review):
    page = parse_html(review.viewer.get("/"))
    assert select_texts(page, "#reviews li :is(a, span)") == ["Fewer retries", "viewer · 1 revision"]


def test_deleting_a_review_deletes_its_upload_and_no_other_review(app, review):
    deleted_review = ReviewDriver(app)
    deleted_review.post(deleted_review.owner, "erase")
    assert deleted_review.owner.get(deleted_review.base_url).status_code == 404
    assert deleted_review.owner.get(deleted_review.upload_url).status_code == 404
    assert get_latest_revision(review) == 1


def test_review_remains_after_its_upload_expires(app, review, monkeypatch):
    monkeypatch.setattr("time.time", lambda: 2**33)
    app.extensions[EXTENSION_NAME].store.uploads.delete_expired()
    assert get_latest_revision(review) == 1


def test_poll_and_region_requests_each_run_one_query(review, monkeypatch):
    monkeypatch.setattr("time.time", lambda: 2**31)  # Heartbeats and the presence cache depend on the time.
    statements = []

    def send_three_requests():
        review.post(review.commenter, "poll", 200)
        for regions in ("thread-counts threads review-bar", "panel"):
            assert review.commenter.get(f"{review.base_url}graph", headers={"X-Regions": regions}).status_code == 200

    def record_statement(_connection, _cursor, statement, *_):
        statements.append(statement)

    send_three_requests()  # Fills the caches.
    event.listen(Engine, "after_cursor_execute", record_statement)
    try:
        send_three_requests()
    finally:
        event.remove(Engine, "after_cursor_execute", record_statement)
    assert len(statements) == 3


def test_review_caches_are_not_shared_between_apps(make_app):
    apps = [make_app(), make_app()]  # They use the same database.
    driver = ReviewDriver(apps[0])

    def read_cached_objects(app):
        services = app.extensions[EXTENSION_NAME]
        member = services.find_member(driver.key, driver.owner.get_cookie("daglens_browser").value)
        revision_ref = services.get_revision_ref(member.review, 1)
        return [
            services.reviews.get_discussion(member.review),
            services.reviews.list_viewed_marks(member),
            services.reviews.map_anchor(member.review, ThreadAnchor("cleanup.yaml"), 1, 1),
            services.reviews.render_embed(revision_ref, EmbedRequest("cleanup.yaml", is_horizontal=False)),
        ]

    results = zip(read_cached_objects(apps[0]), read_cached_objects(apps[0]), read_cached_objects(apps[1]), strict=True)
    for first_result, repeated_result, other_app_result in results:
        assert repeated_result is first_result
        assert other_app_result is not first_result


def test_presented_url_omits_secrets_and_search_parameters(review):
    review.post(review.owner, "presenting")
    review.post(review.owner, "poll", 200, page="graph", query="w=nightly.yaml&step=publish&secrets=shown&q=private")
    review.post(review.commenter, "poll", 200, page="table", query="")
    presented_url = review.post(review.viewer, "poll", 200).json["presented"]
    assert presented_url == f"{review.base_url}graph?w=nightly.yaml&step=publish"
    review.post(review.owner, "presenting", stop="1")
    assert review.post(review.viewer, "poll", 200).json["presented"] is None


def test_export_link_uses_the_displayed_revision(review):
    def export_yaml(revision):
        page = review.get_page(review.viewer, f"graph?w=cleanup.yaml&rev={revision}")
        return review.viewer.get(page.select_one('.formats [href*="/yaml"]')["href"]).text

    review.upload_revision(SHORTER_RETENTION_FILES)
    assert "90d" in export_yaml(1)
    assert "90d" not in export_yaml(2)


def test_api_creates_a_review_and_a_repeated_push_is_idempotent(client):
    response = client.post(
        "/api/v1/reviews", data={"files": build_multipart_files(WAREHOUSE_FILES), "title": "From CI"}
    )
    assert (response.status_code, response.json["revision"]) == (201, 1)
    assert "Set-Cookie" not in response.headers
    body = {"files": SHORTER_RETENTION_FILES, "link": response.json["links"]["owner"]}
    first_push = client.post("/api/v1/reviews/revisions", json=body)
    assert (first_push.status_code, first_push.json["revision"], first_push.json["added"]) == (201, 2, True)
    second_push = client.post("/api/v1/reviews/revisions", json=body)
    assert (second_push.status_code, second_push.json["revision"], second_push.json["added"]) == (200, 2, False)


def test_renaming_a_base_action_marks_the_steps_that_use_it_as_errors(review):
    review.upload_revision(replace_in_file(WAREHOUSE_FILES, "base.yaml", "  warehouse.load:", "  warehouse.fill:"))
    page = review.get_page(review.viewer, "changes")
    assert select_texts(page, ".cause.breaking > :is(.cause-heading, p)") == [
        "base base.yaml:11",
        "✕︎ nightly no longer loads",
    ]
    assert [card["data-step"] for card in page.select(".card:has(.badge.error)")] == ["load_users", "load_orders"]


def test_only_the_owner_can_compare_an_upload_with_its_original(app, client):
    upload_url = upload_files(client, {"dag.yaml": "steps: [{id: a, run: echo private}]"})
    client.post(f"{upload_url}edit?file=dag.yaml", data={"text": "steps: [{id: a, run: echo public}]"})
    changes_url = parse_html(client.get(upload_url)).select_one('[data-shortcut="c"]')["href"]
    assert select_texts(parse_html(client.get(changes_url)), ".cause :is(del, ins)") == ["private", "public"]
    assert app.test_client().get(changes_url).status_code == 404


def test_summary_keeps_safe_markdown_and_escapes_unsafe_markdown(review):
    review.post_comment("Keep **this**")
    review.post_comment("@everyone <img src=x> ![a](https://example.com/a.png)")
    summary = review.viewer.get(f"{review.base_url}summary.md").text
    safe_line, escaped_line = [line for line in summary.splitlines() if line.startswith(">")]
    assert safe_line == "> Keep **this**"
    for markup in ("@", "<img", "!["):
        assert markup not in escaped_line


def test_new_review_keeps_the_selected_workflow(client):
    upload_url = upload_files(client, WAREHOUSE_FILES)
    form = parse_html(client.get(f"{upload_url}graph?w=report.yaml")).select_one("#new-review")
    share_page = parse_html(client.post(form["action"], data={"name": "Owner"}, follow_redirects=True))
    assert "w=report.yaml" in share_page.find("a", string="Graph")["href"]


def test_changes_page_shows_the_masked_effective_diff_of_examples(app):
    template = "# Guide\n\n```yaml\nenv:\n  - DB_PASSWORD: {}\n"
    template += "steps:\n  - id: a\n    run: {}\n  - id: {}\n    run: x {}\n```\n"
    review = ReviewDriver(app, {"guide.md": template.format("0ldS3cretValue", "one", "gone", "0ldS3cretValue")})
    review.upload_revision({"guide.md": template.format("n3wS3cretValue", "two", "added", "--new n3wS3cretValue")})
    page = review.get_page(review.viewer, "changes")
    assert "one → two" in [text.removeprefix("command").strip() for text in select_texts(page, ".cause .edit")]
    location_url = page.find("a", title="guide.md:8")["href"]
    assert review.viewer.get(location_url).text.count('id="L8"') == 1
    step_urls = {link["href"] for link in page.select("#sidebar-content a[data-step]")}
    assert len(step_urls) >= 3
    for url in [*step_urls, f"{review.base_url}summary.md"]:
        for client in (review.viewer, review.owner):
            response = client.get(url)
            assert response.status_code == 200
            assert "S3cret" not in response.text

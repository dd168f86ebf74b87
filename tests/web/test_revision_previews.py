"""Every page shows what a revision changes before it is stored, and a repeated request makes one draft."""

import pytest

from daglens.web.app_services import EXTENSION_NAME
from tests.web.http_helpers import build_multipart_files, parse_html, select_texts
from tests.web.review_driver import ReviewDriver
from tests.web.test_reviews import create_draft

WORKFLOW = "steps:\n  - {id: load, run: ./load.sh}\n"


@pytest.fixture
def review(app):
    return ReviewDriver(app, {"a.yaml": WORKFLOW, "b.yaml": "steps: [b]\n"})


def has_revision(review, number):
    return review.owner.get(f"{review.base_url}graph?rev={number}").status_code == 200


def read_fields(form):
    return {field["name"]: field.get("value", "") for field in form.select("input[type=hidden], button[name]")}


def test_no_form_of_a_review_page_stores_a_revision(review):
    forms = review.get_page(review.owner, "graph?file=a.yaml&engine=dagu-2.15").select("form[method=post]")
    forms = [form for form in forms if form["action"].partition("?")[0].endswith(("/revisions", "/engine"))]
    assert forms
    for form in forms:
        fields = {**read_fields(form), "changed": build_multipart_files({"a.yaml": "steps: [other]"})}
        assert parse_html(review.owner.post(form["action"], data=fields)).select("#confirm-update")
    assert not has_revision(review, 2)


def test_draft_is_previewed_again_if_it_changes_before_the_confirmation(review):
    draft_url = create_draft(review, "a.yaml", f"timeout_sec: 5\n{WORKFLOW}")
    submit_url = parse_html(review.owner.get(f"{draft_url}graph")).select_one("#submit-draft")["href"]
    page = parse_html(review.owner.get(submit_url))
    assert select_texts(page, ".file-list li") == ["Replaceda.yaml"]
    assert "timeout_sec: 5" in page.select_one(".effective-diff").text

    review.owner.post(f"{draft_url}edit?file=a.yaml", data={"text": f"timeout_sec: 9\n{WORKFLOW}"})
    page = parse_html(review.owner.post(submit_url, data=read_fields(page.select_one("#confirm-update"))))
    assert "timeout_sec: 9" in page.select_one(".effective-diff").text
    assert not has_revision(review, 2)

    fields = read_fields(page.select_one("#confirm-update"))
    assert review.owner.post(submit_url, data=fields).status_code == 303
    assert "Revision 2 already has all of this" in review.owner.post(submit_url, data=fields).text
    assert (has_revision(review, 2), has_revision(review, 3)) == (True, False)


def test_switch_of_the_release_is_previewed(review):
    url = review.get_page(review.owner, "graph?engine=dagu-2.15").select_one("a[href*='/engine?']")["href"]
    page = parse_html(review.owner.get(url))
    assert (select_texts(page, ".setting-changes li"), has_revision(review, 2)) == (
        ["The engine is now Dagu 2.15."],
        False,
    )
    assert review.owner.post(url, data=read_fields(page.select_one("#confirm-update"))).status_code == 303
    assert has_revision(review, 2)


def test_settings_of_a_draft_reach_the_revision(app, review):
    draft_url = create_draft(review, "a.yaml", WORKFLOW)
    config = 'timezone = "Europe/Berlin"\nsilence = ["deprecated-spelling"]'
    review.owner.post(f"{draft_url}files", data={"files": build_multipart_files({"daglens.toml": config})})
    review.owner.post(f"{draft_url}engine", data={"engine": "dagu-2.15"})
    review.owner.post(f"{draft_url}submit")
    bundle = app.extensions[EXTENSION_NAME].store.reviews.revisions.load_bundle(review.key, 2)
    settings = (bundle.time_zone, bundle.suppressed_ids, bundle.default_engine)
    assert settings == ("Europe/Berlin", ("deprecated-spelling",), "dagu-2.15")


def test_repeated_submission_of_a_form_makes_one_private_draft(review):
    forms = review.get_page(review.owner, "graph?file=a.yaml").select("form[action*='/copy']")
    locations = [review.owner.post(form["action"], data=read_fields(form)).location for form in forms * 2]
    draft_urls = [location.partition("graph")[0] for location in locations]
    assert (len(set(draft_urls)), draft_urls[:2]) == (2, draft_urls[2:])
    assert review.viewer.get(f"{draft_urls[0]}graph").status_code == 404

"""Repeated, stale and incomplete requests to a review."""

from random import Random

import pytest

from tests.samples import WAREHOUSE_FILES
from tests.web.http_helpers import parse_html, select_texts, upload_files
from tests.web.review_driver import ReviewDriver

IDEMPOTENCY_HEADER = {"Idempotency-Key": "0b8f6c1e-52d3-4a57-9c11-7e2f0d9a4b63"}


@pytest.fixture
def review(app):
    return ReviewDriver(app)


def create_api_review(client, headers=IDEMPOTENCY_HEADER, command="echo hi"):
    return client.post("/api/v1/reviews", json={"files": {"dag.yaml": f"steps: [{command}]"}}, headers=headers)


def test_repeated_start_form_opens_the_same_review(client):
    upload_url = upload_files(client, WAREHOUSE_FILES)
    first_url, repeated_url, other_url = (
        client.post(f"{upload_url}review", data={"title": title, "name": "Owner"}).location for title in "AAB"
    )
    assert first_url == repeated_url != other_url


def test_api_creates_one_review_per_idempotency_key_and_content(client):
    first_body = create_api_review(client).json
    assert create_api_review(client).json == first_body
    assert create_api_review(client, command="echo other").json["page"] != first_body["page"]
    assert create_api_review(client, headers={}).json["page"] != create_api_review(client, headers={}).json["page"]
    assert create_api_review(client, headers={"Idempotency-Key": "1"}).status_code == 400


def test_repeated_api_request_does_not_receive_a_replaced_link(client):
    review_url = client.get(create_api_review(client).json["links"]["owner"]).location.partition("graph")[0]
    assert client.post(f"{review_url}links/owner").status_code == 303
    response = create_api_review(client)
    assert (response.status_code, list(response.json)) == (409, ["error"])


def test_repeated_deletion_succeeds(review):
    review.post_comment("delete me")
    [comment_id] = review.list_ids("comment")
    for _ in range(2):
        review.post(review.commenter, f"comments/{comment_id}/delete")
    assert review.list_ids("comment") == []


def test_resolving_a_thread_requires_a_name(app, review):
    review.post_comment("question")
    path = f"threads/{review.list_ids('thread')[0]}/resolution"
    visitor = app.test_client()
    visitor.get(review.links["commenter"])
    assert "Enter your name" in review.post(visitor, path, status=400).text
    assert review.summarize_threads() == {"question": ["The whole review"]}
    review.post(visitor, path, name="Visitor")
    assert review.summarize_threads() == {"question": ["The whole review", "resolved by Visitor"]}


def test_stale_edit_without_javascript_keeps_its_text_and_can_be_resubmitted(review):
    review.post_comment("original")
    path = f"comments/{review.list_ids('comment')[0]}"
    version = review.get_page(review.commenter, "threads").select_one(".comment-editor [name=version]")["value"]
    review.post(review.commenter, path, body="first tab", version=version)
    error_page = parse_html(review.post(review.commenter, path, status=409, body="second tab", version=version), 409)
    assert list(review.summarize_threads()) == ["first tab"]
    assert select_texts(error_page, "textarea") == ["second tab"]
    review.post(review.commenter, path, body="second tab", version=error_page.select_one("[name=version]")["value"])
    assert list(review.summarize_threads()) == ["second tab"]


def test_summary_keeps_a_fenced_block_beside_a_mention(review):
    review.post_comment("@ana see:\n```yaml\nsteps:\n  - sort < in.txt\n```")
    summary = review.viewer.get(f"{review.base_url}summary.md").text
    assert "> &#64;ana see:\n> \n> ```yaml\n> steps:\n>   - sort < in.txt\n> ```\n" in summary


def read_editable_comments(review):
    """Return the text and the version of each of the commenter's comments, by its path."""
    forms = review.get_page(review.commenter, "threads").select(".comment-editor form")
    return {
        form["action"].removeprefix(review.base_url): (form.textarea.text.strip(), form.input["value"])
        for form in forms
    }


@pytest.mark.parametrize("seed", range(3))
def test_no_acknowledged_text_is_lost_or_duplicated_by_stale_tabs_and_repeated_requests(review, seed):
    random = Random(seed)
    snapshots_by_tab, sent_requests, expected_texts = [{}, {}], [], []
    for index in range(60):
        tab, text = random.randrange(2), f"text {index}"
        action = random.choice(["post", "edit", "edit", "reload", "repeat"])
        if action == "reload":
            snapshots_by_tab[tab] = read_editable_comments(review)
        elif action == "repeat" and sent_requests:
            path, form = random.choice(sent_requests)
            assert review.commenter.post(review.base_url + path, data=form).status_code in (303, 409)
        elif action == "edit" and snapshots_by_tab[tab]:
            path, (seen_text, version) = random.choice(list(snapshots_by_tab[tab].items()))
            is_current = seen_text in expected_texts
            sent_requests.append((path, {"body": text, "version": version}))
            review.post(review.commenter, path, 303 if is_current else 409, body=text, version=version)
            if is_current:
                expected_texts[expected_texts.index(seen_text)] = text
        else:
            sent_requests.append(("threads", {"body": text, "nonce": "shared"}))
            review.post(review.commenter, "threads", body=text, nonce="shared")
            expected_texts.append(text)
    assert [text for text, _ in read_editable_comments(review).values()] == expected_texts

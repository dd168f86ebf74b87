"""Authorization: every route of a review is requested with every role."""

import re

import pytest

from daglens.web.app_services import EXTENSION_NAME
from tests.samples import PASSWORD, WAREHOUSE_FILES
from tests.web.http_helpers import build_multipart_files
from tests.web.review_driver import ReviewDriver, replace_in_file

ALL_MEMBERS = ("viewer", "commenter", "owner")
COMMENTERS = ("commenter", "owner")
OWNERS = ("owner",)
NO_ROLES = ()

#: The roles that may use each endpoint under `/p/<key>/`. An endpoint that is missing here fails a test.
ALLOWED_ROLES = {
    "pages.map": ALL_MEMBERS,
    **dict.fromkeys(["pages.overview", "pages.graph", "pages.changes", "pages.table", "pages.table_csv"], ALL_MEMBERS),
    **dict.fromkeys(["pages.schedule", "pages.shared", "pages.problems", "pages.search", "pages.version"], ALL_MEMBERS),
    **dict.fromkeys(["preview.page", "preview.example", "preview.image", "exports.export"], ALL_MEMBERS),
    **dict.fromkeys(["review.threads", "review.summary", "review.share", "review.regions"], ALL_MEMBERS),
    **dict.fromkeys(["review.poll", "review.set_name", "review.leave", "review.switch"], ALL_MEMBERS),
    **dict.fromkeys(["review.start_thread", "review.reply", "review.resolve", "review.give_verdict"], COMMENTERS),
    **dict.fromkeys(["review.mark_viewed", "review.mark_edit_viewed", "review.present"], COMMENTERS),
    # The test requests these for a comment by the owner.
    **dict.fromkeys(["review.edit_comment", "review.delete_comment"], OWNERS),
    **dict.fromkeys(["review.add_revision", "review.replace_link", "review.rename", "review.set_embedding"], OWNERS),
    **dict.fromkeys(["review.erase", "review.start", "edits.copy", "edits.download"], OWNERS),
    "releases.switch_release": OWNERS,
    "fixes.page": OWNERS,
    **dict.fromkeys(["fixes.apply", "rules.update"], NO_ROLES),
    **dict.fromkeys(["masking.page", "masking.choose"], OWNERS),
    # These modify an upload in place, and revisions are immutable.
    **dict.fromkeys(["edits.edit", "edits.revert", "edits.convert", "files.add_files", "files.choose_base"], NO_ROLES),
    **dict.fromkeys(
        ["files.choose_role", "files.choose_workspace_base", "edits.delete", "review.submit_draft"], NO_ROLES
    ),
}
#: The review endpoints without a `key`. Separate tests request them with every token that a lower role knows.
UNKEYED_ENDPOINTS = {"review.enter", "embed.frame", "embed.image", "review_api.create", "review_api.push"}

NEW_PASSWORD = "another-made-up-password"
SECOND_REVISION_FILES = replace_in_file(WAREHOUSE_FILES, "base.yaml", PASSWORD, NEW_PASSWORD)
PRIVATE_COMMENT = "A comment for members only"
#: Requests the source, the editor and unmasked secrets, wherever a route supports them.
REVEALING_QUERY = "?w=nightly.yaml&step=load_orders&file=base.yaml&secrets=shown&edit=1&original=1&against=1&line=1"
ALL_REGIONS = (
    "app-header review-bar thread-counts sidebar sidebar-content graph source line-impact editor-status "
    "panel rows threads activity"
)


def create_populated_review(app):
    """Return a `ReviewDriver` with secrets, a page with an image, a comment, two revisions and embedding enabled.

    Its `non_member` attribute is a client that has a visitor id but has opened no share link.
    """
    guide_text = f"```yaml\n{WAREHOUSE_FILES['base.yaml']}steps: [echo hi]\n```\n\n![Chart](chart.svg)\n"
    review = ReviewDriver(app, {**WAREHOUSE_FILES, "guide.md": guide_text, "chart.svg": "<svg/>"})
    anchor_fields = {"workflow": "nightly.yaml", "step": "load_orders", "field": "env.DB_PASSWORD"}
    review.post_comment(PRIVATE_COMMENT, review.owner, **anchor_fields)
    review.upload_revision({"base.yaml": SECOND_REVISION_FILES["base.yaml"]}, "changed")
    review.post(review.owner, "embedding", embedding="on")
    review.non_member = app.test_client()
    review.non_member.post("/uploads", data={"files": build_multipart_files(WAREHOUSE_FILES)})
    return review


def request_route_as_role(review, role, rule, **headers):
    """Send a valid request for the URL rule `rule` with the client of `role`, and return the response."""
    [thread_id] = review.list_ids("thread")
    [comment_id] = review.list_ids("comment")
    variables = {"key": review.key, "thread_id": thread_id, "comment_id": comment_id, "role": "viewer", "page": "graph"}
    # The only other URL variable is an export format.
    path = re.sub(r"<(?:[^>]*:)?(\w+)>", lambda match: variables.get(match[1], "html"), rule.rule)
    client = getattr(review, role)
    if rule.endpoint == "preview.image":
        return client.get(f"{path}?path=chart.svg", headers=headers)
    if "POST" not in rule.methods:
        return client.get(path + REVEALING_QUERY, headers=headers)
    form = {
        "body": "words",
        "name": "Someone",
        "title": "Other",
        "opinion": "approve",
        "text": "",
        "mask": "text",
        "embedding": "off",
        "workflow": "nightly.yaml",
        "step": "publish",
        "viewed": "yes",
        "card": "0",
        "engine": "dagu-2.15",
        "files": build_multipart_files(WAREHOUSE_FILES),
    }
    if rule.endpoint == "masking.choose":
        form["text"] = NEW_PASSWORD
    return client.post(path + REVEALING_QUERY, data=form)


def list_keyed_routes(app):
    """Return the URL rules that have a `key` variable."""
    return [rule for rule in app.url_map.iter_rules() if "key" in rule.arguments]


def list_keyed_get_routes(app):
    return [rule for rule in list_keyed_routes(app) if "GET" in rule.methods]


def fetch_review_record(app, review):
    """Return the stored `Review`, whose cursor changes with every write."""
    record, _ = app.extensions[EXTENSION_NAME].store.reviews.access.find_by_link_token(review.link_tokens["owner"])
    return record


def test_every_review_endpoint_is_listed(app):
    assert {rule.endpoint for rule in list_keyed_routes(app)} == set(ALLOWED_ROLES)
    review_endpoints = {endpoint for endpoint in app.view_functions if endpoint.startswith(("review", "embed"))}
    assert review_endpoints - set(ALLOWED_ROLES) == UNKEYED_ENDPOINTS


@pytest.mark.parametrize("role", [*ALL_MEMBERS, "non_member"])
def test_role_can_use_exactly_its_allowed_routes(app, role):
    review = create_populated_review(app)
    for rule in list_keyed_routes(app):
        record_before = fetch_review_record(app, review)
        status = request_route_as_role(review, role, rule).status_code
        if role in ALLOWED_ROLES[rule.endpoint]:
            assert status in (200, 303), rule.endpoint
            if "POST" in rule.methods:
                review = create_populated_review(app)
        else:
            assert status == (404 if role == "non_member" else 403), rule.endpoint
            assert fetch_review_record(app, review) == record_before, rule.endpoint


@pytest.mark.parametrize("role", ["viewer", "commenter", "non_member"])
def test_role_sees_no_secret_and_no_link_of_a_higher_role(app, role):
    review = create_populated_review(app)
    links, tokens = review.links, review.link_tokens
    forbidden_texts = [PASSWORD, NEW_PASSWORD, tokens["owner"], fetch_review_record(app, review).embed]
    forbidden_texts.append(review.upload_url)
    if role == "viewer":
        forbidden_texts.append(tokens["commenter"])
    elif role == "non_member":
        forbidden_texts.extend([*tokens.values(), PRIVATE_COMMENT, "Fewer"])

    review.post_comment(f"Mine is {links['owner']}, yours is {links['commenter']}", review.owner)
    comment_id = review.list_ids("comment")[1]
    review.post(review.owner, f"comments/{comment_id}", body=f"{tokens['owner']} {tokens['commenter']}")
    client = getattr(review, role)
    responses = [client.get(url).text for url in ("/", f"{review.base_url}threads", f"{review.base_url}summary.md")]
    review.post(review.owner, f"comments/{comment_id}/delete")
    for rule in list_keyed_get_routes(app):
        for headers in ({}, {"X-Regions": ALL_REGIONS}):
            response = request_route_as_role(review, role, rule, **headers)
            responses.append(f"{rule.endpoint} {response.headers} {response.data.decode(errors='replace')}")

    leaks = [(text[:40], secret) for text in responses for secret in forbidden_texts if secret in text]
    assert leaks == []
    assert any(PRIVATE_COMMENT in text for text in responses) == (role != "non_member")


def test_owner_sees_link_tokens_only_on_the_share_page(app):
    review = create_populated_review(app)
    tokens = [token.encode() for token in review.link_tokens.values()]
    bodies = {rule.endpoint: request_route_as_role(review, "owner", rule).data for rule in list_keyed_get_routes(app)}
    endpoints_with_tokens = {endpoint for endpoint, body in bodies.items() if any(token in body for token in tokens)}
    assert endpoints_with_tokens == {"review.share"}
    assert NEW_PASSWORD.encode() in bodies["pages.graph"]


def test_share_link_redirects_to_a_url_that_grants_no_access(app):
    review = create_populated_review(app)
    response = app.test_client().get(review.links["owner"])
    assert (response.status_code, response.location) == (303, f"{review.base_url}changes?rev=2")
    assert review.non_member.get(response.location).status_code == 404


def test_key_link_tokens_and_embed_token_are_not_interchangeable(app):
    def push_revision(link):
        return review.owner.post("/api/v1/reviews/revisions", json={"files": WAREHOUSE_FILES, "link": link}).status_code

    review = create_populated_review(app)
    key, tokens, embed_token = review.key, review.link_tokens, fetch_review_record(app, review).embed
    paths = [f"/r/{key}", f"/r/{embed_token}", f"/p/{embed_token}/", f"/p/{tokens['owner']}/"]
    paths += [f"/embed/{identifier}/" for identifier in (key, *tokens.values())]
    assert {review.non_member.get(path).status_code for path in paths} == {404}
    assert [push_revision(key), push_revision(embed_token)] == [404, 404]
    statuses = {role: push_revision(token) for role, token in tokens.items()}
    assert statuses == {"owner": 201, "commenter": 403, "viewer": 403}


def test_member_cannot_modify_threads_of_another_review(app):
    review = create_populated_review(app)
    other_review = ReviewDriver(app)
    [thread_id] = review.list_ids("thread")
    [comment_id] = review.list_ids("comment")
    for path in (f"threads/{thread_id}", f"threads/{thread_id}/resolution", f"comments/{comment_id}"):
        other_review.post(other_review.owner, path, 404, body="words")
    # A repeated deletion succeeds, so an unknown comment gets the same answer as one that is deleted already.
    other_review.post(other_review.owner, f"comments/{comment_id}/delete")
    assert list(review.summarize_threads()) == [PRIVATE_COMMENT]


def test_embed_shows_only_the_graph_and_may_be_framed(app):
    review = create_populated_review(app)
    embed_url = f"/embed/{fetch_review_record(app, review).embed}/"
    forbidden_texts = [PASSWORD, NEW_PASSWORD, PRIVATE_COMMENT, review.base_url, *review.link_tokens.values()]
    for path in ("", "graph.svg"):
        for revision in ("", "1"):
            response = review.owner.get(f"{embed_url}{path}?w=nightly.yaml&secrets=shown&rev={revision}")
            assert "load_orders" in response.text
            assert [secret for secret in forbidden_texts if secret in response.text] == []
            assert "frame-ancestors 'none'" not in response.headers["Content-Security-Policy"]


def test_review_pages_may_not_be_framed(app):
    review = create_populated_review(app)
    for rule in list_keyed_get_routes(app):
        policy = request_route_as_role(review, "owner", rule).headers["Content-Security-Policy"]
        assert "frame-ancestors 'none'" in policy, rule.endpoint


def test_disabling_embedding_invalidates_the_embed_token(app):
    review = create_populated_review(app)
    embed_url = f"/embed/{fetch_review_record(app, review).embed}/"
    review.post(review.owner, "embedding", embedding="off")
    review.post(review.owner, "embedding", embedding="on")
    assert review.non_member.get(embed_url).status_code == 404

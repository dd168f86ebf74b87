"""A database written by release 0.1.0 opens with all its data, through the store and over HTTP.

`release-0.1.0.sql` is the dump. `release-0.1.0.json` has what that release returned for it: files as SHA-256 digests,
and `null` for a deleted comment. A thread's `latest_step` is its step key in the latest revision, if the step exists.
A failure here means that an upgrade would lose or misplace users' data: add a migration, do not edit the fixtures.
"""

import json
import sqlite3
import time
from contextlib import ExitStack, closing
from hashlib import sha256
from io import BytesIO
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

from daglens.settings import Settings
from daglens.store.reviews.records import ReviewDraft, ReviewRole, ThreadAnchor
from daglens.web import create_app
from daglens.web.app_services import get_services

DUMP = Path(__file__).with_name("release-0.1.0.sql").read_text(encoding="utf-8")
EXPECTED = json.loads(Path(__file__).with_name("release-0.1.0.json").read_text(encoding="utf-8"))
ACCOUNT = EXPECTED["account"]
COOKIES = EXPECTED["browser_cookies"]
REVIEW = EXPECTED["review"]
REVIEW_URL = f"/p/{REVIEW['key']}"
LATEST_REVISION = len(REVIEW["revisions"])
ANCHORED_THREADS = [thread for thread in REVIEW["threads"] if thread["anchor"]]

for_each_upload = pytest.mark.parametrize("expected", EXPECTED["uploads"].values(), ids=EXPECTED["uploads"])
for_each_role = pytest.mark.parametrize("role", ["owner", "commenter", "viewer"])


@pytest.fixture
def settings(tmp_path, monkeypatch):
    """Settings for a SQLite database loaded from the dump. The clock is frozen at the time of the dump."""
    monkeypatch.setattr(time, "time", lambda: float(EXPECTED["recorded_at"]))
    with closing(sqlite3.connect(tmp_path / "daglens.sqlite")) as connection:
        connection.executescript(DUMP)
    return Settings(tmp_path)


@pytest.fixture
def open_app(settings):
    """A function that creates an app on the loaded database. Its keyword arguments are environment variables."""
    with ExitStack() as stack:

        def create(**env):
            app = create_app(Settings.from_environ({"DAGLENS_DATA_DIR": str(settings.data_dir), **env}))
            app.testing = True
            with app.app_context():
                stack.callback(get_services().store.close)
            return app

        yield create


@pytest.fixture
def app(open_app):
    return open_app()


@pytest.fixture
def sign_in_app(open_app, settings, oidc_provider):
    """An app with sign-in. The provider's port differs on every run, so the stored issuer is updated to match."""
    with closing(sqlite3.connect(settings.data_dir / "daglens.sqlite")) as connection, connection:
        issuers = (ACCOUNT["issuer"], oidc_provider.issuer)
        connection.execute("UPDATE credentials SET profile = replace(profile, ?, ?)", issuers)
    return open_app(**oidc_provider.env)


def create_client(app, visitor):
    """Return a test client with the cookie that the release issued to `visitor`."""
    client = app.test_client()
    client.set_cookie("daglens_browser", COOKIES[visitor])
    return client


def fetch_page(client, url, **query):
    response = client.get(url, query_string=query)
    assert response.status_code == 200, url
    return BeautifulSoup(response.text, "html.parser")


def fetch_step_page(client, revision, workflow, step):
    return fetch_page(client, f"{REVIEW_URL}/graph", rev=revision, w=workflow, step=step)


def compute_digests(files):
    return {path: sha256(data).hexdigest() for path, data in files.items()}


def download_digests(client, key, paths, **query):
    """Download each of `paths` from the upload or review `key`, and return their digests by path."""
    files = {path: client.get(f"/p/{key}/download", query_string={"file": path, **query}).data for path in paths}
    return compute_digests(files)


def serialize_comment(comment, display_names):
    """Return `comment` in the format of the JSON fixture."""
    if comment.body is None:
        return None
    return {"author": display_names[comment.person], "body": comment.body, "is_edited": comment.edited_at is not None}


def find_displayed_threads(page):
    """Return the ids of the expected threads that `page` displays."""
    return [thread["id"] for thread in REVIEW["threads"] if page.find(id=f"thread-{thread['id']}")]


def is_marked_viewed(client, workflow, step):
    """Return whether the latest revision's form for `step` would clear a "viewed" mark instead of setting one."""
    page = fetch_step_page(client, LATEST_REVISION, workflow, step)
    return page.select_one("[name=viewed]")["value"] == "no"


@for_each_upload
def test_store_returns_upload_files_and_settings(store, expected):
    store.delete_expired()
    key = expected["key"]
    upload = store.uploads.find(key)
    assert upload.title == expected["title"]
    assert upload in store.uploads.list_by_owner(COOKIES[expected["visitor"]])
    bundle = store.uploads.load_bundle(key)
    assert compute_digests(bundle.files) == expected["files"]
    assert compute_digests(store.uploads.load_bundle(key, is_original=True).files) == expected["original_files"]
    assert (bundle.base, bundle.engine, bundle.skipped) == (expected["base"], expected["engine"], expected["skipped"])
    assert list(bundle.suppressed_ids) == expected["suppressed_ids"]
    revision = expected["draft_of_revision"]
    assert store.reviews.revisions.find_draft(key) == (ReviewDraft(REVIEW["key"], revision) if revision else None)


def test_store_returns_revisions_and_verdicts(store):
    discussion = store.reviews.discussions.read(REVIEW["key"])
    assert REVIEW["revisions"] == [
        {
            "number": revision.number,
            "author": revision.author,
            "note": revision.note,
            "files": compute_digests(store.reviews.revisions.load_bundle(REVIEW["key"], revision.number).files),
        }
        for revision in discussion.revisions
    ]
    assert REVIEW["verdicts"] == [
        {
            "revision": verdict.revision,
            "author": discussion.display_names[verdict.person],
            "decision": verdict.decision,
            "body": verdict.body,
        }
        for verdict in sorted(discussion.verdicts, key=lambda verdict: verdict.revision)
    ]


def test_store_returns_threads_with_anchors_and_comments(store):
    discussion = store.reviews.discussions.read(REVIEW["key"])
    names = discussion.display_names
    for thread, expected in zip(discussion.threads, REVIEW["threads"], strict=True):
        assert (thread.id, thread.revision) == (expected["id"], expected["revision"])
        if expected["anchor"]:
            assert [thread.anchor.workflow, thread.anchor.step, thread.anchor.field] == expected["anchor"]
        else:
            assert thread.anchor is None
        assert names.get(thread.resolver) == expected["resolved_by"]
        assert [serialize_comment(comment, names) for comment in thread.comments] == expected["comments"]


@for_each_role
def test_store_returns_link_and_member(store, role):
    review, link_role = store.reviews.access.find_by_link_token(REVIEW["link_tokens"][role])
    assert (review.key, review.title, link_role) == (REVIEW["key"], REVIEW["title"], ReviewRole(role))
    member = store.reviews.access.find_member(REVIEW["key"], COOKIES[role])
    assert (member.role, member.name) == (ReviewRole(role), REVIEW["member_names"][role])


def test_store_returns_and_clears_viewed_marks(store):
    discussions = store.reviews.discussions
    member = store.reviews.access.find_member(REVIEW["key"], COOKIES["commenter"])
    expected_marks = [(mark["revision"], ThreadAnchor(*mark["anchor"])) for mark in REVIEW["viewed_marks"]]
    assert sorted(discussions.list_viewed(member)) == expected_marks
    discussions.set_viewed(member, expected_marks, is_viewed=False)  # Deletes by the ids that the release computed.
    assert discussions.list_viewed(member) == []


def test_store_returns_session_and_personal_token(store):
    user = store.credentials.find_user(ACCOUNT["session_cookie"], is_token=False)
    for field in ("issuer", "name", "email", "groups"):
        assert getattr(user, field) == ACCOUNT[field]
    assert store.credentials.find_user(ACCOUNT["personal_token"], is_token=True) == user
    assert [token.label for token in store.credentials.list_tokens(user)] == [ACCOUNT["token_label"]]


@for_each_upload
def test_upload_opens_and_downloads_with_its_owners_cookie(app, expected):
    key = expected["key"]
    client = create_client(app, expected["visitor"])
    assert expected["title"] in fetch_page(client, "/").get_text()
    overview_text = fetch_page(client, f"/p/{key}/").get_text()
    for path in expected["skipped"]:
        assert path in overview_text
    assert download_digests(client, key, expected["files"]) == expected["files"]
    assert download_digests(client, key, expected["original_files"], original="") == expected["original_files"]
    assert app.test_client().get(f"/p/{key}/").status_code == expected["anonymous_status"]


def test_every_revision_downloads(app):
    client = create_client(app, "owner")
    for revision in REVIEW["revisions"]:
        assert download_digests(client, REVIEW["key"], revision["files"], rev=revision["number"]) == revision["files"]


@pytest.mark.parametrize(
    ("role", "expected_link_roles"),
    [("owner", {"owner", "commenter", "viewer"}), ("commenter", {"commenter", "viewer"}), ("viewer", {"viewer"})],
)
def test_cookie_and_link_grant_their_role(app, role, expected_link_roles):
    new_client = app.test_client()
    assert new_client.get(f"{REVIEW_URL}/share").status_code == 404
    assert new_client.get(f"/r/{REVIEW['link_tokens'][role]}", follow_redirects=True).status_code == 200
    for client in (new_client, create_client(app, role)):
        share_html = client.get(f"{REVIEW_URL}/share").text
        link_roles = {link_role for link_role, token in REVIEW["link_tokens"].items() if token in share_html}
        assert link_roles == expected_link_roles


def test_embed_urls_render_the_latest_revision(app):
    for path in ("", "graph.svg"):
        response = app.test_client().get(f"/embed/{REVIEW['embed_token']}/{path}?w=nightly.yaml")
        assert response.status_code == 200
        assert "call_webhook" in response.text


def test_threads_page_displays_all_user_text(app):
    page = fetch_page(create_client(app, "viewer"), f"{REVIEW_URL}/threads")
    page_text = page.get_text()
    assert REVIEW["title"] in page_text
    for revision in REVIEW["revisions"]:
        assert revision["note"] in page_text
    for verdict in REVIEW["verdicts"]:
        assert verdict["body"] in page_text
    for thread in REVIEW["threads"]:
        thread_text = page.find(id=f"thread-{thread['id']}").get_text()
        for comment in thread["comments"]:
            if comment is not None:
                assert comment["author"] in thread_text
                assert comment["body"] in thread_text


def test_threads_are_on_their_steps_and_fields_in_their_own_revision(app):
    client = create_client(app, "viewer")
    for thread in ANCHORED_THREADS:
        workflow, step, field = thread["anchor"]
        element = fetch_step_page(client, thread["revision"], workflow, step).find(id=f"thread-{thread['id']}")
        assert element, thread["anchor"]
        if field:  # The value is displayed only if the stored field name still matches a row of the panel.
            assert {field, thread["field_value"]} <= set(element.stripped_strings)


def test_threads_follow_renamed_and_renumbered_steps_to_the_latest_revision(app):
    expected_ids_by_step = {}
    for thread in ANCHORED_THREADS:
        if thread["latest_step"] is not None:
            workflow, _step, _field = thread["anchor"]
            expected_ids_by_step.setdefault((workflow, thread["latest_step"]), []).append(thread["id"])
    client = create_client(app, "viewer")
    for (workflow, step), expected_ids in expected_ids_by_step.items():
        assert find_displayed_threads(fetch_step_page(client, LATEST_REVISION, workflow, step)) == expected_ids, step


def test_viewed_marks_apply_to_unchanged_steps(app):
    client = create_client(app, "commenter")
    for mark in REVIEW["viewed_marks"]:
        workflow, step, _field = mark["anchor"]
        assert is_marked_viewed(client, workflow, step) == mark["is_viewed_in_latest"], step


def test_poll_returns_the_presented_page(app):
    create_client(app, "owner").post(f"{REVIEW_URL}/poll")  # The presenter needs a recent heartbeat.
    viewer = create_client(app, "viewer")
    assert viewer.post(f"{REVIEW_URL}/poll").json["presented"] == REVIEW["presented_url"]
    assert viewer.get(REVIEW["presented_url"]).status_code == 200


def test_draft_can_be_submitted_as_the_next_revision(app):
    draft = EXPECTED["uploads"]["draft"]
    client = create_client(app, "owner")
    assert client.post(f"/p/{draft['key']}/submit").status_code == 303
    assert download_digests(client, REVIEW["key"], draft["files"], rev=LATEST_REVISION + 1) == draft["files"]


def get_engine_title(page):
    return page.select_one("header .menu summary").get_text(strip=True)


@for_each_upload
def test_upload_keeps_the_default_engine_of_the_release(store, expected):
    assert store.uploads.load_bundle(expected["key"]).default_engine == "dagu-2.15"


def test_pushed_and_uploaded_revisions_keep_the_engine_until_the_owner_switches(app):
    client = create_client(app, "owner")
    text = "steps:\n  - run: echo {}\n"
    body = {"link": REVIEW["link_tokens"]["owner"], "files": {"nightly.yaml": text.format(1)}}
    assert get_engine_title(fetch_page(client, f"{REVIEW_URL}/graph")) == "Dagu 2.15"
    assert client.post("/api/v1/reviews/revisions", json=body).status_code == 201
    upload = {"files": (BytesIO(text.format(2).encode()), "nightly.yaml")}
    assert client.post(f"{REVIEW_URL}/revisions", data=upload).status_code == 303
    assert get_engine_title(fetch_page(client, f"{REVIEW_URL}/graph")) == "Dagu 2.15"

    assert client.post(f"{REVIEW_URL}/engine", data={"engine": "dagu-2.32"}).status_code == 303
    assert client.post("/api/v1/reviews/revisions", json=body).status_code == 201
    assert get_engine_title(fetch_page(client, f"{REVIEW_URL}/graph")) == "Dagu 2.32"
    assert get_engine_title(fetch_page(client, f"{REVIEW_URL}/graph", rev=LATEST_REVISION)) == "Dagu 2.15"


def test_session_cookie_and_personal_token_authenticate_their_user(sign_in_app):
    download_url = f"/p/{ACCOUNT['upload_key']}/download"  # Only the upload's owner may download it.
    client = sign_in_app.test_client()
    assert client.get(download_url).status_code == 401
    assert client.get(download_url, headers={"Authorization": f"Bearer {ACCOUNT['personal_token']}"}).status_code == 200
    client.set_cookie("daglens_session", ACCOUNT["session_cookie"])
    assert client.get(download_url).status_code == 200
    account_text = fetch_page(client, "/account").get_text()
    assert ACCOUNT["email"] in account_text
    assert ACCOUNT["token_label"] in account_text

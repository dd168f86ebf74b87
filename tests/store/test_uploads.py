"""The upload repository, on both databases."""

import sqlite3
import time
from contextlib import closing
from dataclasses import replace

import pytest

from daglens.inputs.bundle import Bundle

BUNDLE = Bundle(
    {"a.yaml": b"\xff\xfenot-utf-8", "b.yaml": b""},
    base="b.yaml",
    skipped={"x.md": "reason"},
    engine="dagu-2.5",
    suppressed_ids=("lost-field",),
)


@pytest.fixture
def uploads(open_store):
    return open_store(retention_days=1).uploads


def test_upload_is_unchanged_after_reopening_the_store(uploads, open_store):
    upload = uploads.add(BUNDLE, "title", "visitor")
    reopened_uploads = open_store().uploads
    assert reopened_uploads.find(upload.key) == upload
    assert reopened_uploads.load_bundle(upload.key) == BUNDLE


def test_only_the_uploaders_visitor_id_owns_an_upload(uploads):
    upload = uploads.add(BUNDLE, "title", "visitor")
    assert upload.is_owned_by("visitor")
    for visitor_id in ("other", None, upload.owner):
        assert not upload.is_owned_by(visitor_id)


def test_update_retains_original_contents(uploads):
    upload = uploads.add(BUNDLE, "title", "visitor")
    after = replace(BUNDLE, files={"a.yaml": b"new", "moved.yaml": b"", "c.yaml": b"c"}, base=None)
    uploads.update_bundle(upload, BUNDLE, after, {"b.yaml": "moved.yaml"})
    assert uploads.load_bundle(upload.key) == after
    assert uploads.load_bundle(upload.key, is_original=True).files == {**after.files, "a.yaml": BUNDLE.files["a.yaml"]}
    assert uploads.get_edited_paths(upload.key) == {"a.yaml"}


def test_update_with_a_stale_version_is_rejected(uploads):
    upload = uploads.add(BUNDLE, "title", "visitor")
    updated_upload = uploads.update_bundle(upload, BUNDLE, replace(BUNDLE, base="a.yaml"), {})
    assert uploads.update_bundle(upload, BUNDLE, replace(BUNDLE, base=None), {}) is None
    assert uploads.find(upload.key) == updated_upload
    assert uploads.load_bundle(upload.key).base == "a.yaml"


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_expired_upload_is_erased_from_the_disk(uploads, settings, monkeypatch):
    uploads.add(BUNDLE, "title", "visitor")
    time_after_expiry = time.time() + 86_401
    monkeypatch.setattr(time, "time", lambda: time_after_expiry)
    uploads.delete_expired()
    with closing(sqlite3.connect(settings.data_dir / "daglens.sqlite")) as connection:
        assert connection.execute("SELECT count(*) FROM files").fetchone() == (0,)
    assert [path.name for path in settings.data_dir.iterdir() if b"not-utf-8" in path.read_bytes()] == []


@pytest.mark.parametrize("character", ["\0", "\ud800"])
def test_unstorable_character_is_replaced_in_text_columns(uploads, character):
    path = f"a{character}"
    skipped = {character: character}
    upload = uploads.add(Bundle({path: b"\0"}, path, skipped), f"t{character}", character)
    assert uploads.load_bundle(upload.key) == Bundle({"a\ufffd": b"\0"}, "a\ufffd", skipped)
    assert [stored_upload.title for stored_upload in uploads.list_by_owner(character)] == ["t\ufffd"]
    assert uploads.find(upload.key + character) is None

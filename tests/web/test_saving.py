"""The routes that save a file: version checks, conflicts and encodings."""

import json

import pytest

from daglens.web import owned_projects
from tests.web.http_helpers import parse_html, select_texts, upload_files

EDITOR_HEADERS = {"HX-Request": "true", "X-Regions": "editor-status"}


class FileDriver:
    """The uploaded file `dag.yaml`, and the `stamp` and `version` fields with which its editor first loaded."""

    def __init__(self, client, content):
        self.client = client
        self.project_url = upload_files(client, {"dag.yaml": content})
        form = parse_html(client.get(f"{self.project_url}graph?file=dag.yaml&edit=1")).select_one("#editor")
        self.fields = form and {"stamp": form.input["value"], "version": form["data-upload-version"]}

    def save(self, text, headers=EDITOR_HEADERS, **fields):
        url = f"{self.project_url}edit?file=dag.yaml&edit=1"
        return self.client.post(url, data={"text": text, **fields}, headers=headers)

    def download(self):
        return self.client.get(f"{self.project_url}download?file=dag.yaml").data


@pytest.fixture
def file(client):
    return FileDriver(client, "steps: [a]")


def test_repeated_save_succeeds(file):
    assert [file.save("steps: [b]", **file.fields).status_code for _ in range(2)] == [200, 200]


def test_delayed_save_cannot_undo_newer_save_of_original_text(file):
    file.save("steps: [a]", **file.fields)
    assert file.save("steps: [delayed]", **file.fields).status_code == 409
    assert file.download() == b"steps: [a]"


def test_response_has_stamp_of_its_own_save_after_concurrent_save(file, monkeypatch):
    load_return_page = owned_projects.load_return_page

    def save_concurrently(key):
        monkeypatch.undo()
        file.save("steps: [concurrent]")
        return load_return_page(key)

    monkeypatch.setattr(owned_projects, "load_return_page", save_concurrently)
    headers = file.save("steps: [b]", **file.fields).headers
    assert file.save("steps: [c]", stamp=headers["X-Stamp"], version=headers["X-Version"]).status_code == 409
    assert file.download() == b"steps: [concurrent]"


def test_conflict_shows_markup_as_text(file):
    text = "steps: [a] # '><p id=alert hx-swap-oob=true>"
    file.save(text)
    fragment = parse_html(file.save("steps: [b]", **file.fields), 409)
    assert select_texts(fragment, ".removed, .added, #alert") == [text, "steps: [b]"]
    assert json.loads(fragment.div["data-conflict"])["stored"]["text"] == text


def test_conflict_page_without_javascript_can_keep_submitted_text(file):
    file.save("steps: [theirs]")
    page = parse_html(file.save("steps: [mine]", headers={}, stamp=file.fields["stamp"]), 409)
    assert select_texts(page, ".removed, .added, textarea") == ["steps: [theirs]", "steps: [mine]", "steps: [mine]"]
    assert file.save("steps: [mine]", headers={}, stamp=page.form.input["value"]).status_code == 303
    assert file.download() == b"steps: [mine]"


def test_latin_1_file_is_not_saved(client):
    content = "steps: [a] # Grüße".encode("latin-1")
    file = FileDriver(client, content)
    assert "line 1 is not valid UTF-8" in select_texts(parse_html(file.save("steps: [b]"), 400), "#alert p")[0]
    assert (file.fields, file.download()) == (None, content)


def test_utf_16_file_keeps_its_encoding_and_lf(client):
    file = FileDriver(client, "steps: [a]\n# č\n".encode("utf-16"))
    file.save("steps: [b]\r\n# č\r\n", **file.fields)
    assert file.download() == "steps: [b]\n# č\n".encode("utf-16")

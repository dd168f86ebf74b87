"""Helpers that upload files with a test client and parse HTML responses."""

from io import BytesIO

from bs4 import BeautifulSoup


def build_multipart_files(files):
    """Return `(stream, file name)` pairs for `files`, a map from file name to string or bytes."""
    parts = []
    for name, content in files.items():
        data = content if isinstance(content, bytes) else content.encode()
        parts.append((BytesIO(data), name))
    return parts


def upload_files(client, files):
    """Upload `files` with `client` and return the project URL, `/p/<key>/`."""
    response = client.post("/uploads", data={"files": build_multipart_files(files)})
    assert response.status_code == 303, response.text
    return f"/p/{response.location.split('/')[2]}/"


def parse_html(response, status=200):
    """Assert that `response` has the HTTP status `status` and return its parsed body."""
    assert response.status_code == status
    return BeautifulSoup(response.text, "html.parser")


def select_texts(page, selector):
    """Return the text of each element in `page` that matches the CSS `selector`, with whitespace collapsed."""
    return [" ".join(element.get_text().split()) for element in page.select(selector)]

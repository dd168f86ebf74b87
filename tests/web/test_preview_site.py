"""A directory of Markdown as a small site: its pages, images, links, includes and extended syntax."""

import pytest

from daglens.inputs.filesystem import FileSystemSource
from daglens.render.archive import build_zip_archive
from daglens.settings import Settings
from daglens.web.app import create_app
from daglens.web.app_services import EXTENSION_NAME
from tests import samples
from tests.web.http_helpers import build_multipart_files, parse_html, select_texts, upload_files
from tests.web.review_driver import ReviewDriver

WORKFLOW = "steps:\n  - id: a\n    run: ./a.sh\n"
EXAMPLE = f"```yaml\n{WORKFLOW}```\n"
SVG = '<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'
MANUAL = {
    "index.md": f"# Home\n\n![A chart](img/chart.png)\n\n{EXAMPLE}",
    "guide/jobs.md": '# Jobs\n\n```daglens\n--8<-- "parts/job.txt"\n```\n',
    "guide/index.md": "# Guide\n\n![Logo](../img/my%20logo.svg)\n",
    "faq.md": "# FAQ\n",
    "dags/a.yaml": WORKFLOW,
    "dags/b.yaml": WORKFLOW,
    "parts/job.txt": WORKFLOW,
    "img/chart.png": b"\x89PNG chart",
    "img/my logo.svg": SVG,
    "img/unused.png": b"\x89PNG unused",
}
PAGE_NAMES = ["index.md", "faq.md", "index.md", "jobs.md"]


@pytest.fixture
def serve_files(tmp_path):
    """Return a function that writes files to `tmp_path / "docs"`, and returns a client of an app that serves it."""
    (tmp_path / "docs").mkdir()
    settings = Settings.from_environ({"DAGLENS_DATA_DIR": str(tmp_path / "data")})
    app = create_app(settings, FileSystemSource.from_path(tmp_path / "docs", None, None))

    def serve(files):
        samples.write_files(tmp_path / "docs", files)
        return app.test_client()

    yield serve
    app.extensions[EXTENSION_NAME].store.close()


def fetch_page(client, path, project_url="/p/local/"):
    return parse_html(client.get(f"{project_url}preview?path={path}"))


def list_page_names(page):
    return select_texts(page, "#page-list a .truncate")


def assert_manual_is_complete(client, project_url):
    page = fetch_page(client, "index.md", project_url)
    assert list_page_names(page) == PAGE_NAMES
    assert client.get(page.select_one(".prose img")["src"]).data == MANUAL["img/chart.png"]
    assert client.get(fetch_page(client, "guide/index.md", project_url).select_one(".prose img")["src"]).text == SVG
    assert select_texts(fetch_page(client, "guide/jobs.md", project_url), ".example-status") == ["✓ Loads"]


def test_served_directory_keeps_every_page_as_files_are_saved(serve_files):
    assert_manual_is_complete(serve_files(MANUAL), "/p/local/")
    client = serve_files({"index.md": "# No example", "guide/jobs.md": "# None", "dags/c.yaml": WORKFLOW})
    assert list_page_names(fetch_page(client, "faq.md")) == PAGE_NAMES


def test_upload_keeps_pages_includes_and_only_the_images_in_use(client):
    project_url = upload_files(client, MANUAL)
    assert_manual_is_complete(client, project_url)
    assert client.get(f"{project_url}preview/image?path=img/unused.png").status_code == 404


def test_stored_manual_is_complete_in_a_zip_upload_and_in_its_review(client):
    contents = {f"site/{path}": data if isinstance(data, bytes) else data.encode() for path, data in MANUAL.items()}
    project_url = upload_files(client, {"site.zip": build_zip_archive(contents)})
    client.application.extensions[EXTENSION_NAME].invalidate_cache(project_url.split("/")[2])
    assert_manual_is_complete(client, project_url)
    review_url = client.post(f"{project_url}review", data={"title": "Docs", "name": "Ada"}).location
    review_key = review_url.split("/")[2]
    client.application.extensions[EXTENSION_NAME].invalidate_cache(review_key)
    assert_manual_is_complete(client, f"/p/{review_key}/")


def test_update_keeps_attachments_and_replaces_an_image_by_name(client):
    project_url = upload_files(client, MANUAL)
    response = client.post(f"{project_url}files", data={"files": build_multipart_files({"chart.png": b"\x89PNG new"})})
    if response.status_code == 200:
        fields = {field["name"]: field["value"] for field in parse_html(response).select("main input[type=hidden]")}
        client.post(f"{project_url}files", data=fields)
    assert client.get(f"{project_url}preview/image?path=img/chart.png").data == b"\x89PNG new"
    assert select_texts(fetch_page(client, "guide/jobs.md", project_url), ".example-status") == ["✓ Loads"]


def test_upload_never_includes_a_file_of_the_server(client, tmp_path, monkeypatch):
    samples.write_files(tmp_path, {"job.yaml": WORKFLOW, "a.png": b"x"})
    monkeypatch.chdir(tmp_path)
    text = f'![a](a.png)\n\n```daglens\n--8<-- "job.yaml"\n--8<-- "{tmp_path}/job.yaml"\n```\n'
    page = fetch_page(client, "a.md", upload_files(client, {"a.md": text}))
    assert select_texts(page, ".example-status") == ["Not checked"]
    assert not page.select(".prose img")


def test_svg_is_served_in_a_sandbox(serve_files):
    response = serve_files(MANUAL).get("/p/local/preview/image?path=img/my logo.svg")
    assert response.content_type == "image/svg+xml"
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]
    assert "sandbox" in response.headers["Content-Security-Policy"]


@pytest.mark.parametrize("source", ["../outside.png", "link.png", "linked/outside.png", "notes.png", "notes.txt"])
def test_image_must_be_an_image_inside_the_directory(serve_files, tmp_path, source):
    client = serve_files({"index.md": f"![x]({source})", "notes.txt": "private", "../outside.png": b"private"})
    (tmp_path / "docs/link.png").symlink_to(tmp_path / "outside.png")
    (tmp_path / "docs/linked").symlink_to(tmp_path)
    (tmp_path / "docs/notes.png").symlink_to(tmp_path / "docs/notes.txt")
    assert select_texts(fetch_page(client, "index.md"), ".image-placeholder") == ["Image: x"]
    assert client.get(f"/p/local/preview/image?path={source}").status_code == 404


@pytest.mark.parametrize(
    ("text", "expected_width"),
    [
        ("![x][ref]\n\n[ref]: /public/a.png", None),
        ("![x](/a.png)", None),
        ('![x](public/a.png){ width="300" }', "300"),
        ('<img src="public/a.png" alt="x" width="120" onerror="y">', "120"),
    ],
)
def test_image_syntaxes(serve_files, text, expected_width):
    page = fetch_page(serve_files({"index.md": text, "public/a.png": b"a"}), "index.md")
    image = page.select_one(".prose img")
    assert (image["alt"], image.get("width"), image.get("onerror")) == ("x", expected_width, None)
    assert select_texts(page, ".prose p") == [""]


@pytest.mark.parametrize(
    ("href", "expected_path", "expected_text"),
    [
        ("guide/#set-up-run", "guide/index.md", "Set up - run"),
        ("guide/index.html#Set-up---run", "guide/index.md", "Set up - run"),
        ("./guide/index.md#%C3%BCber_1", "guide/index.md", "Über"),
        ("/guide#own", "guide/index.md", "Named"),
    ],
)
def test_link_reaches_the_heading_of_another_page(serve_files, href, expected_path, expected_text):
    headings = "# Set up - run\n## Über\n## Über\n## Named {#own}\n"
    client = serve_files({"index.md": f"[x]({href})", "guide/index.md": headings})
    url, _, anchor = fetch_page(client, "index.md").select_one(".prose a")["href"].partition("#")
    assert url.endswith(f"path={expected_path}")
    assert parse_html(client.get(url)).find(id=anchor).text.strip() == expected_text


def test_task_lists_alerts_and_footnotes_are_rendered(serve_files):
    text = "- [x] Done\n- [ ] Open\n\n> [!WARNING]\n> Careful[^n].\n\n[^n]: Use `--password hunter2hunter2`.\n"
    page = fetch_page(serve_files({"index.md": text}), "index.md")
    assert [box.has_attr("checked") for box in page.select("li.task input[disabled]")] == [True, False]
    assert select_texts(page, ".callout.warning .callout-title") == ["Warning"]
    footnote = page.select_one(page.select_one(".callout sup a")["href"])
    assert footnote.text.strip().startswith("Use --password")
    assert "hunter2" not in footnote.text
    assert page.select_one(footnote.a["href"]).parent.name == "sup"


def test_previous_and_next_links_follow_the_page_list(serve_files):
    page = fetch_page(serve_files(MANUAL), "faq.md")
    assert [link["href"].partition("path=")[2] for link in page.select(".page-steps a")] == [
        "index.md",
        "guide/index.md",
    ]


def test_finding_in_included_text_links_to_its_line_in_the_listing(serve_files):
    page = fetch_page(serve_files({**MANUAL, "parts/job.txt": f"{WORKFLOW}    nope: 1\n"}), "guide/jobs.md")
    link = page.select_one(".findings a")
    assert link.text == "parts/job.txt:4"
    assert page.select_one(link["href"]).text.strip() == "nope: 1"


def test_review_names_the_example_whose_file_was_not_uploaded(app):
    text = "```daglens file=dags/a.yaml\n```\n\n```daglens\nsteps: [{id: a, run: old}]\n```\n"
    review = ReviewDriver(app, {"index.md": text})
    review.upload_revision({"index.md": text.replace("old", "new")})
    page = review.get_page(review.owner, "changes")
    assert select_texts(page, "#panel-title") == ["1 example was not compared. 1 edit changes 1 step in 1 workflow"]
    assert "dags/a.yaml is not among these files." in page.select_one(".causes .problem.warning").text

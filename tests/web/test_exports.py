"""Exports through the page's export menu and `POST /api/v1/render`."""

from io import BytesIO
from zipfile import ZipFile

import pytest

from daglens.render.export import FORMATS
from tests.samples import NIGHTLY_FILES, PASSWORD, WAREHOUSE_FILES
from tests.web.http_helpers import build_multipart_files, parse_html, select_texts, upload_files
from tests.web.test_leaks import find_leaks, run_for_each_project


def request_export(client, files, **options):
    """Post `files` and `options` to `/api/v1/render` as JSON and return the response."""
    return client.post("/api/v1/render", json={"files": files, **options})


def read_exported_files(response):
    """Assert HTTP 200 and return a map from file name to bytes: the attachment, or each entry if it is a ZIP."""
    assert response.status_code == 200, response.text
    if response.mimetype != "application/zip":
        return {response.headers["Content-Disposition"].removeprefix("attachment; filename="): response.data}
    with ZipFile(BytesIO(response.data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.parametrize(("format_name", "export_format"), FORMATS.items())
def test_page_and_api_export_identical_files(client, format_name, export_format):
    json_response = request_export(client, NIGHTLY_FILES, format=format_name)
    multipart_response = client.post(
        f"/api/v1/render?format={format_name}", data={"files": build_multipart_files(NIGHTLY_FILES)}
    )
    page_response = client.get(f"{upload_files(client, NIGHTLY_FILES)}export/{format_name}")
    assert json_response.mimetype == export_format.media_type
    expected_files = {f"nightly{export_format.suffix}": json_response.data}
    for response in (json_response, multipart_response, page_response):
        assert read_exported_files(response) == expected_files


def test_multiple_workflows_export_as_reproducible_zip(client):
    response = request_export(client, WAREHOUSE_FILES)
    assert list(read_exported_files(response)) == [
        f"{stem}.html" for stem in ("index", "map", "schedule", "cleanup", "nightly", "report")
    ]
    assert {entry.date_time for entry in ZipFile(BytesIO(response.data)).infolist()} == {(1980, 1, 1, 0, 0, 0)}
    assert request_export(client, dict(reversed(WAREHOUSE_FILES.items()))).data == response.data


def test_workflow_and_direction_options_are_applied(client):
    response = request_export(client, WAREHOUSE_FILES, format="mermaid", workflow="report", direction="across")
    assert read_exported_files(response)["report.mmd"].startswith(b"flowchart LR\n")


@pytest.mark.parametrize(
    ("options", "expected_status", "expected_error"),
    [
        ({"format": "pdf"}, 400, "`format` must be `html`, `svg`, `png`, `mermaid`, `dot`, `markdown` or `yaml`."),
        ({"direction": "up"}, 400, "`direction` must be `down` or `across`."),
        ({"workflow": "nitely"}, 400, "There is no workflow `nitely`. Did you mean `nightly`?"),
        (
            {"files": {}},
            400,
            "There is no workflow to export. Add a YAML or JSON file. "
            "Examples in Markdown pages are only previewed and checked.",
        ),
        (
            {"files": {"a.yaml": "[" * 200}},
            413,
            "This exceeds DAG Lens's limit of 100 levels of nesting, as `a.yaml` alone does.",
        ),
    ],
)
def test_invalid_export_request_returns_reason(client, options, expected_status, expected_error):
    response = client.post("/api/v1/render", json={"files": NIGHTLY_FILES, **options})
    assert (response.status_code, response.json) == (expected_status, {"error": expected_error})


def test_export_menu_uses_direction_and_masking_of_page(app):
    owner, viewer = app.test_client(), app.test_client()
    graph_url = upload_files(owner, WAREHOUSE_FILES) + "graph?w=nightly.yaml&dir=across&secrets=shown"
    for client, is_revealed in ((owner, True), (viewer, False)):
        page = parse_html(client.get(graph_url))
        assert select_texts(page, ".formats a") == [export_format.title for export_format in FORMATS.values()] * 2
        single_link, all_link = page.select(".formats a[href*='/markdown']")
        single_export = client.get(single_link["href"])
        full_export = client.get(all_link["href"])
        assert "flowchart LR" in single_export.text
        assert (PASSWORD in single_export.text) is is_revealed
        assert len(read_exported_files(full_export)) == 9
    assert PASSWORD not in viewer.get(graph_url.replace("graph?", "export/yaml?")).text


@run_for_each_project
def test_text_formats_mask_secrets_unless_show_secrets_is_set(client, files):
    def find_export_leaks(format_name, **options):
        """Return the secrets in the names and contents of the exported files."""
        exported_files = read_exported_files(request_export(client, files, format=format_name, **options))
        texts = [content.decode() for content in exported_files.values()]
        return find_leaks(" ".join([*exported_files.keys(), *texts]))

    for format_name in FORMATS.keys() - {"png"}:
        assert find_export_leaks(format_name) == set(), format_name
    assert find_export_leaks("html", show_secrets=True)


def test_export_menu_keeps_the_scenario_of_the_page(client):
    page = parse_html(
        client.get(upload_files(client, WAREHOUSE_FILES) + "graph?w=nightly.yaml&whatif=load_orders=fail")
    )
    links = [link["href"] for link in page.select(".formats a[href*='whatif']")]
    html_page, markdown_page = (client.get(link).text for link in links)
    assert "<code>load_orders</code> fails" in html_page
    api_response = request_export(
        client, WAREHOUSE_FILES, format="markdown", workflow="nightly", whatif="load_orders=fail"
    )
    assert "## Scenario" in markdown_page
    assert markdown_page == api_response.text

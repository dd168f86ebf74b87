"""A handler or a finding that many workflows share is counted and listed once."""

import csv
from io import StringIO

import pytest
from bs4 import BeautifulSoup

import daglens
from daglens.render.check.text import format_check_text

from .http_helpers import build_multipart_files

BASE = "env: [VERSION: 1.10]\nhandler_on:\n  failure: {run: ./page.sh, timeout_sec: 9}\n"
FILES = {
    "base.yaml": BASE,
    **{f"job{index}.yaml": f"name: job-{index}\nworking_dir: /srv/{index}\nsteps: [run: x]\n" for index in range(5)},
    "own.yaml": "env: [MODE: 0755]\nhandler_on: {failure: {run: ./mail.sh}}\nsteps: [run: x]\n",
}


@pytest.fixture
def project_url(client):
    return client.post("/uploads", data={"files": build_multipart_files(FILES)}).location


def fetch_page(client, url):
    return BeautifulSoup(client.get(url).text, "html.parser")


def get_texts(page, selector):
    return [" ".join(element.get_text(" ").split()) for element in page.select(selector)]


def test_overview_counts_shared_items_once(client, project_url):
    page = fetch_page(client, project_url)
    assert get_texts(page, "main header p") == ["6 workflows · 7 steps · 1 inherited handler"]
    assert get_texts(page, "tbody td.number") == ["1", "1", "1", "1", "1", "2"]
    assert len(page.select("tbody a[href*=problems]")) == 1
    assert get_texts(page, "#shared-warnings .problem p:last-child") == ["Inherited by 6 workflows.", "In 5 files."]


def test_table_has_one_row_for_an_inherited_handler(client, project_url):
    page = fetch_page(client, f"{project_url}table")
    assert get_texts(page, "#table [role=status]") == ["7 steps and 1 inherited handler"]
    assert get_texts(page, "tbody tr:last-child td") == ["5 workflows from base.yaml", "9", "–", "varies by workflow"]
    rows = list(csv.reader(StringIO(client.get(f"{project_url}table.csv?rows=job3").text)))
    assert [row[:2] for row in rows[1:]] == [["job3.yaml", "cmd_1"], ["base.yaml", "on failure"]]


def test_problems_page_gives_the_reach_of_shared_findings(client, project_url):
    notes = get_texts(fetch_page(client, f"{project_url}problems"), ".problem .id")
    assert notes == ["In 5 files", "retyped-value · Inherited by 6 workflows", "retyped-value"]


def test_check_reports_shared_findings_once():
    result = daglens.check_project(FILES)
    assert [(finding.problem.code, finding.reach, len(finding.related_spans)) for finding in result.findings] == [
        ("retyped-value", "Inherited by 6 workflows", 0),
        ("validate-only", "In 5 files", 4),
        ("retyped-value", "", 0),
    ]
    text = format_check_text(result, strict=False)
    assert "In 5 files: job0.yaml, job1.yaml, job2.yaml, job3.yaml, job4.yaml." in text
    assert "Keep the key unless the two are the same." in text

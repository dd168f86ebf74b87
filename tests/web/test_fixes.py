"""The preview of fixes, and applying them to an upload."""

import pytest

from tests.web.http_helpers import parse_html, select_texts, upload_files

SECRET = "hunter2-Xq81"
LEGACY = f"steps:\n  - name: a\n    call: b\n    params:\n      DB_PASSWORD: {SECRET}\n"
FILES = {"a.yaml": LEGACY, "b.yaml": "steps:\r\n  - command: echo <b>\r\n  - {command: sh, script: a}\r\n"}


@pytest.fixture
def project_url(client):
    return upload_files(client, FILES)


def submit_fixes(client, page):
    form = page.select_one(".fix-verdict form")
    return client.post(form["action"], data={"version": form.select_one("[name=version]")["value"]})


def download_text(client, project_url, path):
    return client.get(f"{project_url}download?file={path}").text


def test_preview_is_masked_and_stores_nothing(client, project_url):
    response = client.get(f"{project_url}fixes")
    page = parse_html(response)
    assert select_texts(page, "[role=status]")[-1] == "No effective change 2 fixes in 2 files, 1 skipped"
    assert "- run: echo <b>" in select_texts(page, ".fixed-file .added")
    assert select_texts(page, "#skipped-fixes a") == ["b.yaml:3"]
    assert SECRET not in response.text
    assert SECRET in client.get(f"{project_url}fixes?secrets=shown").text
    assert download_text(client, project_url, "a.yaml") == LEGACY


def test_editor_link_fixes_only_its_file_and_returns_to_the_editor(client, project_url):
    editor = parse_html(client.get(f"{project_url}graph?w=b.yaml&file=b.yaml&edit=1"))
    preview = parse_html(client.get(editor.select_one("#fix-file")["href"]))
    response = submit_fixes(client, preview)
    assert response.location == f"{project_url}graph?w=b.yaml&file=b.yaml&edit=1"
    assert download_text(client, project_url, "b.yaml") == FILES["b.yaml"].replace("- command", "- run")
    assert download_text(client, project_url, "a.yaml") == LEGACY
    assert submit_fixes(client, preview).status_code == 303
    assert client.get(f"{project_url}changes").status_code == 404


def test_outdated_preview_is_not_applied(client, project_url):
    preview = parse_html(client.get(f"{project_url}fixes"))
    client.post(f"{project_url}edit?file=a.yaml", data={"text": "steps: [other]"})
    assert submit_fixes(client, preview).status_code == 409
    assert download_text(client, project_url, "a.yaml") == "steps: [other]"


def test_fix_on_request_shows_its_effective_diff(client):
    project_url = upload_files(client, {"a.yaml": "steps: [a, b]"})
    page = parse_html(client.get(f"{project_url}fixes?fix=order-by-version&fix=deprecated-spelling"))
    assert select_texts(page, ".fix-verdict b") == ["This changes behaviour"]
    assert "cmd_2" in page.select_one(".snippet").text


def test_only_the_owner_can_preview_or_apply(app, project_url):
    assert app.test_client().get(f"{project_url}fixes").status_code == 403
    assert app.test_client().post(f"{project_url}fixes", data={"version": "1"}).status_code == 403


@pytest.mark.parametrize(("query", "status"), [("fix=typo", 400), ("file=typo.yaml", 404)])
def test_unknown_fix_or_file_is_refused(client, project_url, query, status):
    assert client.get(f"{project_url}fixes?{query}").status_code == status


@pytest.mark.parametrize(
    ("text", "line", "expected_text"),
    [
        ("steps:\n  - command: a\n  - command: b\n", 3, "steps:\n  - command: a\n  - run: b\n"),
        (
            "steps:\n  - command: a\n  - shell: sh\n    command: b\n",
            4,
            "steps:\n  - command: a\n  - with:\n      shell: sh\n    run: b\n",
        ),
        (
            "timeoutSec: 5\nmaxActiveSteps: 2\nsteps: [run: a]\n",
            2,
            "timeoutSec: 5\nmax_active_steps: 2\nsteps: [run: a]\n",
        ),
        (
            "defaults: {timeout_sec: 5}\nsteps:\n  - run: a\n    timeout_sec: 5\n  - run: b\n    timeout_sec: 5\n",
            4,
            "defaults: {timeout_sec: 5}\nsteps:\n  - run: a\n  - run: b\n    timeout_sec: 5\n",
        ),
    ],
)
def test_one_occurrence_is_previewed_and_fixed(client, text, line, expected_text):
    project_url = upload_files(client, {"a.yaml": text})
    link = parse_html(client.get(f"{project_url}problems")).select_one(
        f".fixable > a[href*='fixes'][href*='line={line}']"
    )
    page = parse_html(client.get(link["href"]))
    assert (page.h1.text, download_text(client, project_url, "a.yaml")) == (f"Fix at a.yaml:{line}", text)
    assert submit_fixes(client, page).location.startswith(f"{project_url}problems")
    submit_fixes(client, page)
    assert download_text(client, project_url, "a.yaml") == expected_text

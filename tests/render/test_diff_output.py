"""The diff view model, and its text, Markdown and JSON formats."""

import json

import pytest
from bs4 import BeautifulSoup
from click import unstyle
from markdown_it import MarkdownIt

from daglens.analysis.diff import diff_projects
from daglens.render.diff import DiffView
from daglens.render.diff.json_diff import build_diff_json
from daglens.render.diff.markdown import COMMENT_MARKER, MAX_COMMENT_BYTES, format_diff_markdown
from daglens.render.diff.text import iter_diff_text_lines
from daglens.resolver.secrets import MASK
from tests.analysis.diff.diff_helpers import diff_versions, replace_text, resolve_version
from tests.samples import WAREHOUSE_FILES


def render_all_formats(diff, **options):
    """Return the text, Markdown and JSON of `diff`, and the `repr` of its field changes."""
    view = DiffView(diff, **options)
    changes = [view.get_field_changes(item) for pair in diff.workflows for item in (pair, *pair.steps)]
    text = unstyle("\n".join(iter_diff_text_lines(view)))
    return [text, format_diff_markdown(view), json.dumps(build_diff_json(view), ensure_ascii=False), repr(changes)]


def build_workflow_json(**step):
    return json.dumps({"steps": [{"id": "a", "run": "x", **step}]})


def get_value_diff(old, new):
    [card] = DiffView(diff_versions(old, new)).iter_cards()
    return card.entries[0].value_diff


def test_text_has_one_card_per_edit():
    new = replace_text(replace_text(WAREHOUSE_FILES, "default: 500", "default: 2000"), "# Shared", "# Used")
    assert render_all_formats(diff_versions(WAREHOUSE_FILES, new))[0].splitlines() == [
        "1 edit changes 1 step in 1 workflow",
        "",
        "base.yaml:23  template",
        "  warehouse.load · batch: 500 → 2000",
        "  Changes load_orders in nightly",
        "    Not reached, because the value is overridden in nightly: load_users",
        "  command: ./load.sh --table orders --batch 500 → ./load.sh --table orders --batch 2000",
        "",
        "1 other edited line has no effect on any step",
        "  base.yaml:1  # Used by every workflow in this directory.",
    ]


def test_short_value_is_diffed_by_word():
    segments = get_value_diff(
        build_workflow_json(run="load --batch 500 now"), build_workflow_json(run="load --batch 2000 now")
    ).segments
    assert segments == [("load --batch ", ""), ("500", "removed"), ("2000", "added"), (" now", "")]


def test_numeric_string_is_quoted():
    old, new = (build_workflow_json(retry_policy={"limit": limit, "interval_sec": 1}) for limit in (1, "1"))
    assert "".join(segment.text for segment in get_value_diff(old, new).new_segments) == '"1"'


def test_script_is_diffed_by_line_with_context():
    script = "".join(f"echo {n}\n" for n in range(5000))
    lines = get_value_diff(
        build_workflow_json(run=script), build_workflow_json(run=script.replace("echo 10\n", "echo ten\n"))
    ).lines
    assert [(line.tag, line.text) for line in lines] == [
        ("gap", "8 lines are the same"),
        *[("", "echo 8"), ("", "echo 9"), ("removed", "echo 10"), ("added", "echo ten")],
        *[("", "echo 11"), ("", "echo 12"), ("gap", "4,987 lines are the same")],
    ]


CUSTOM_TYPE_TEMPLATE = "actions: {t: {input_schema: {type: object}, template: {run: 'x %s {{ .input.w }}'}}}\n"
CALLING_STEPS = "steps: [{id: a, action: t, with: {w: s3cr3t-one}}]"
VERSIONS_WITH_SECRETS = {
    "changed": (build_workflow_json(env=["TOKEN=s3cr3t-one"]), build_workflow_json(env=["TOKEN=s3cr3t-two"])),
    "in a script": (
        build_workflow_json(run="a\nexport TOKEN=s3cr3t-one\nb"),
        build_workflow_json(run="a\nexport TOKEN=s3cr3t-two\nb"),
    ),
    "named so in one version": (
        build_workflow_json(env=["X=s3cr3t-one"]),
        build_workflow_json(env=["X_PASSWORD=s3cr3t-one"]),
    ),
    "moved out of a command": (
        build_workflow_json(run="login s3cr3t-one"),
        build_workflow_json(run="login $TOKEN", env=["TOKEN=s3cr3t-one"]),
    ),
    "made so by a template": (
        CUSTOM_TYPE_TEMPLATE % "--word" + CALLING_STEPS,
        CUSTOM_TYPE_TEMPLATE % "--password" + CALLING_STEPS,
    ),
    "in a name": (build_workflow_json(name="one"), build_workflow_json(name="get https://me:s3cr3t-one@host")),
    "in a comment": (build_workflow_json(), build_workflow_json() + "\n# password: s3cr3t-one"),
    "in an error": (build_workflow_json(), build_workflow_json(timeout_sec="https://me:s3cr3t-one@host")),
    "in a root setting": tuple(f"smtp: {{password: s3cr3t-{n}}}\nsteps: [{{run: x}}]" for n in ("one", "two")),
}


@pytest.mark.parametrize("name", VERSIONS_WITH_SECRETS)
def test_secret_of_either_version_is_masked_in_both(name):
    old, new = map(resolve_version, VERSIONS_WITH_SECRETS[name])
    for diff in (diff_projects(old, new), diff_projects(new, old)):
        assert [output for output in render_all_formats(diff) if "s3cr3t" in output] == []


def test_changed_secret_is_reported_and_shown_on_request():
    diff = diff_versions(*VERSIONS_WITH_SECRETS["changed"])
    assert f"env.TOKEN: {MASK} → {MASK}  (a secret changed)" in render_all_formats(diff)[0]
    assert "env.TOKEN: s3cr3t-one → s3cr3t-two" in render_all_formats(diff, show_secrets=True)[0]


@pytest.mark.parametrize("delimiter", ["", "`", "``", "\n```\n", "`" * 300, "\u2028", "\r"])
def test_user_text_is_only_code_in_markdown(delimiter):
    markup = f"{delimiter} @all ![x](http://e/x.png) <img src=x> </details> <!-- \x1b[2J {delimiter}"
    steps = [{"name": markup[:200], "run": markup, "env": {"A": markup}}, {"name": "b", "run": "b", "stdout": markup}]
    old = {"flow.yaml": json.dumps({"steps": [{"name": "b", "run": "b"}]}), "ok.yaml": build_workflow_json()}
    new = {
        "flow.yaml": json.dumps({"steps": steps}),
        f"{markup}.yaml": json.dumps({markup: markup, "steps": steps}),
        "ok.yaml": build_workflow_json() + "\n# @all ``` </details> <img src=x>",
    }
    text, markdown, *_ = render_all_formats(diff_versions(old, new, is_valid=False))
    page = BeautifulSoup(MarkdownIt("commonmark").render(markdown), "html.parser")
    assert "@all" in page.text
    for code in page("code"):
        code.decompose()
    assert ("@all" in page.text, page("img"), page("a"), "\x1b" in text + markdown) == (False, [], [], False)


@pytest.mark.parametrize(("step_count", "expected_note"), [(30, "Some detail was left out"), (1200, "did not fit")])
def test_markdown_fits_comment_limit_and_reports_omissions(step_count, expected_note):
    line_count = 2000 // step_count

    def build_large_workflow(word):
        return json.dumps(
            {"steps": [{"id": f"s{n}", "run": f"{word * 20}{n}\n" * line_count} for n in range(step_count)]}
        )

    markdown = format_diff_markdown(
        DiffView(diff_versions(build_large_workflow("größe"), build_large_workflow("size")))
    )
    assert markdown.startswith(COMMENT_MARKER)
    assert len(markdown.encode()) <= MAX_COMMENT_BYTES
    assert expected_note in markdown


def test_markdown_card_has_heading_value_summary_and_details():
    diff = diff_versions(WAREHOUSE_FILES, replace_text(WAREHOUSE_FILES, "default: 500", "default: 2000"))
    assert format_diff_markdown(DiffView(diff)).split("\n\n")[1:5] == [
        "#### Template `base.yaml:23`",
        "`warehouse.load · batch`: `500` → `2000`",
        "Changes `load_orders` in `nightly`",
        "- Not reached, because the value is overridden in `nightly`: `load_users`",
    ]


def test_json_has_causes_steps_and_edges():
    old = "steps:\n- {id: a, run: a}\n- {id: b, run: b}\n"
    diff_json = build_diff_json(DiffView(diff_versions(old, old.replace("run: b", "run: b, depends: a"))))
    origin = {"layer": "call-site", "file": "flow.yaml", "line": 3}
    consequences = diff_json["causes"][0].pop("consequences")
    assert {"text": "A failure of `a` now stops `b`.", "workflows": ["flow.yaml"]} in consequences
    assert diff_json["causes"] == [
        {"kind": "value", **origin, "side": "new", "key": "depends", "new": ["a"], "reached": {"flow.yaml": ["b"]}}
    ]
    [workflow] = diff_json["workflows"]
    change = {"field": "depends", "path": "depends", "new": ["a"], "new_origin": origin}
    assert workflow["steps"] == [{"status": "changed", "renamed": False, "old": "b", "new": "b", "changes": [change]}]
    assert workflow["edges_added"] == [{"from": "a", "to": "b", "reason": "depends"}]


def test_added_step_shows_its_command():
    text = render_all_formats(
        diff_versions("steps:\n- {id: a, run: a}\n", "steps:\n- {id: a, run: a}\n- {id: b, run: ./b, depends: a}\n")
    )[0]
    assert text.splitlines()[-2:] == ["  b added to flow, after a", "  command: ./b  (added)"]

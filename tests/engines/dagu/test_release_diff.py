"""What a diff of the same files under two Dagu releases reports, and what it leaves out."""

from itertools import chain

import pytest

from daglens.analysis.diff import diff_projects
from daglens.render.diff import DiffView
from daglens.render.diff.json_diff import build_diff_json
from daglens.render.diff.markdown import format_diff_markdown
from tests.analysis.project_helpers import build_project

ROUTED = """
steps:
  - {name: pick, action: router.route, with: {value: $MODE, routes: {full: [dump], quick: [sync]}}}
  - {name: dump, run: x, preconditions: [test -d /mnt], continue_on: {skipped: %s}}
  - {name: sync, run: x}
  - {name: upload, run: x, depends: dump}
  - {name: verify, run: x, depends: upload}
  - {name: report, run: x, depends: [verify, sync]}
  - {name: audit, run: x, depends: [pick, dump]}
"""
RETRY = "retry_policy: {limit: 2, interval_sec: 5}"


def diff_releases(text=None, old="dagu-2.15", new="dagu-2.32", **options):
    return DiffView(
        diff_projects(build_project(text, engine=old, **options), build_project(text, engine=new, **options))
    )


def summarize_causes(*arguments, **options):
    """Return the key, the old value, the new value and the reached steps of each cause."""
    return [
        (cause["key"], cause.get("old"), cause.get("new"), " ".join(chain(*cause["reached"].values())))
        for cause in build_diff_json(diff_releases(*arguments, **options))["causes"]
    ]


def test_steps_behind_an_unchosen_route_are_reported_and_route_preconditions_are_not():
    assert summarize_causes(ROUTED % "false") == [
        ("when another route is chosen", "runs", "skipped", "upload verify"),
        ("when no route matches", "runs", "skipped", "report"),
    ]


def test_target_that_continues_when_skipped_changes_nothing():
    assert summarize_causes(ROUTED % "true") == []


def test_chain_of_very_many_routers_reports_every_step_behind_a_target():
    router = "{name: r%d, action: router.route, with: {value: $A, routes: {x: [t%d]}}, depends: t%d}"
    steps = [f"{router % (index, index, index - 1)}, {{name: t{index}, run: x}}" for index in range(1, 301)]
    [cause] = diff_releases(f"steps: [{{name: t0, run: x}}, {', '.join(steps)}]").diff.causes
    assert [len(steps) for steps in cause.affected_steps.values()] == [598]


def test_downgrade_reports_the_reverse():
    causes = summarize_causes(ROUTED % "false", old="dagu-2.32", new="dagu-2.15")
    assert causes[0] == ("when another route is chosen", "skipped", "runs", "upload verify")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            f"defaults: {{{RETRY}}}\nhandler_on: {{exit: {{run: x}}}}\nsteps: [run: x]",
            ("handler retries", "ignored", "applied", "on:exit"),
        ),
        (
            """
            steps:
              - {name: fetch, run: x, output: DAY}
              - name: loop
                depends: fetch
                foreach: {items: [a], steps: [{name: use, run: echo $DAY}, {name: other, run: x}]}
            """,
            ("variables from outside the loop", "empty", "set", "loop/use"),
        ),
        (
            "steps: [{name: a, run: x, preconditions: [{condition: $N, expected: 'num:>3'}]}, run: x]",
            ("num: patterns", "text", "numbers", "a"),
        ),
        (
            "steps: [{name: a, run: x, timeout_sec: 5, repeat_policy: {repeat: true}}]",
            ("after an attempt times out", "may repeat", "fails", "a"),
        ),
    ],
)
def test_change_of_run_time_meaning_is_reported(text, expected):
    assert summarize_causes(text) == [expected]


@pytest.mark.parametrize(
    ("text", "expected_key"),
    [
        ("handler_on: {exit: {command: x, env: [A: b]}}\nsteps: [x]", "handler env"),
        (f"{RETRY}\nhandler_on: {{failure: {{command: x}}}}\nsteps: [x]", "while the run has retries left"),
        ("timeout_sec: 5\nhandler_on: {exit: {command: x}}\nsteps: [x]", "after the workflow's timeout"),
        ("env: [DAY: '`date`']\nsteps: [x]", "command substitution"),
        ("steps: [./load.sh]", "relative paths start at"),
    ],
)
def test_change_of_run_time_meaning_since_the_oldest_release_is_reported(text, expected_key):
    assert [cause[0] for cause in summarize_causes(text, old="dagu-2.5", new="dagu-2.15")] == [expected_key]


def test_unlisted_files_are_one_cause():
    files = dict.fromkeys(["a.test.yaml", "dags/skills/b.yaml", "team/skills/c.yaml", "d.yaml"], "steps: [run: x]")
    [cause] = build_diff_json(diff_releases(files=files))["causes"]
    assert (cause["new"], list(cause["reached"])) == ("not scheduled", ["a.test.yaml", "dags/skills/b.yaml"])


def test_inherited_handler_is_counted_once():
    files = dict.fromkeys(["a.yaml", "b.yaml", "c.yaml"], "steps: [run: x]")
    view = diff_releases(files=files, base=f"handler_on: {{exit: {{run: x, {RETRY}}}}}")
    assert view.headline == "Dagu 2.32 changes 1 inherited handler in 3 workflows"
    assert [card.summary for card in view.iter_cards()] == ["Changes 1 inherited handler in all 3 workflows"]


def test_new_inferred_edge_is_one_cause_and_an_existing_one_is_none():
    text = """
        steps:
          - {id: build, run: x, output: {tag: v1}}
          - {id: push, run: "x ${steps.build.outputs.tag}"%s}
        """
    assert summarize_causes(text % "") == [("depends", None, ["build"], "push")]
    assert summarize_causes(text % ", depends: build") == []


def test_defaults_in_a_body_are_one_described_cause():
    text = f"defaults: {{timeout_sec: 5, {RETRY}}}\nsteps: [{{name: a, foreach: {{items: [a], steps: [run: x]}}}}]"
    view = diff_releases(text)
    assert [(cause.old, cause.new) for cause in view.diff.causes] == [(None, None)]
    assert "applies `defaults` to a `foreach` step and again to its body" in format_diff_markdown(view)


def test_added_reference_is_the_cause_of_its_inferred_edge():
    text = "steps:\n  - {id: build, run: x, output: {tag: v1}}\n  - id: push\n    run: x %s\n"
    diff = diff_projects(build_project(text % ""), build_project(text % "${steps.build.outputs.tag}"))
    assert [(cause.key, cause.span.line) for cause in diff.causes] == [("command", 4)]
    assert diff.workflows[0].steps[1].changed_fields == {"command", "depends"}

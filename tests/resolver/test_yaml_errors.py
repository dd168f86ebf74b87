"""Diagnosis and recovery for YAML that was pasted from other formats or saved with unusual characters."""

import pytest

from daglens.engines.loading import resolve_project
from tests.samples import EXAMPLES_DIRECTORY

NON_ASCII_SPACE_MESSAGE = (
    "This line has a no-break or full-width space, as copied from a web page, which YAML does not treat as whitespace."
)


def resolve_text(text):
    return resolve_project({"dag.yaml": text.encode()})


@pytest.mark.parametrize(
    ("text", "expected_line", "expected_sentence"),
    [
        ("```yaml\nsteps:\n  - run: a\n```\n", 1, "This is a Markdown code block delimiter, not YAML."),
        ("steps:\n  - id:\xa0a\n    run: a\n", 2, NON_ASCII_SPACE_MESSAGE),
        ("consts:\n  - a:\xa01\nsteps: [a]", 2, "Replace the no-break space after the `:` with an ASCII space."),
    ],
)
def test_cause_is_reported_and_step_is_recovered(text, expected_line, expected_sentence):
    project = resolve_text(text)
    [problem] = project.problems
    assert problem.span.line == expected_line
    assert expected_sentence in (problem.message, problem.hint)
    assert len(project.workflows[0].steps) == 1


def test_pipeline_with_carriage_return_line_endings_is_detected():
    text = (EXAMPLES_DIRECTORY / "order-sync/order-sync.yaml").read_text()
    project = resolve_text(text.replace("\n", "\r"))
    assert project.workflows[0].engine.id == "cannectors"
    assert project.problems == []


def test_dagu_1_file_keeps_subworkflow_call_and_gets_step_order_notice():
    [workflow] = resolve_text("steps:\n  - command: a\n  - run: child\n    params: A=1\n").workflows
    assert workflow.steps[1].child.name == "child"
    assert [notice.is_about_order for notice in workflow.notices] == [False, True]


@pytest.mark.parametrize(
    ("first_line", "expected_substring"),
    [('schedule:\xa0"0 2 * * *"', "no-break"), ("// exported", "C-style comments")],
)
def test_invalid_first_line_is_reported_when_parser_fails_on_later_line(first_line, expected_substring):
    [problem] = resolve_text(f"{first_line}\n\nsteps: [echo hi]\n").problems
    assert problem.span.line == 1
    assert expected_substring in problem.message


@pytest.mark.parametrize(
    ("first_lines", "expected_lines"),
    [
        ("  - name: a\n    run: echo a: b\n  - name: b\n\trun: x\n", [3, 5, 7]),
        ("  - name: a\n   run: x\n  - name: b\n    run: @x\n", [3, 5, 7]),
    ],
)
def test_unclosed_bracket_is_reported_below_two_other_syntax_errors(first_lines, expected_lines):
    problems = resolve_text(f"steps:\n{first_lines}  - name: c\n    depends: [a, b\n    run: y\n").problems
    assert [problem.span.line for problem in problems] == expected_lines
    assert problems[-1].message == "This `[` is not closed."


def test_script_below_a_guessed_repair_gets_no_follow_on_errors():
    script = "      [ -f a ] && echo a: b\n      x: [1\n"
    problems = resolve_text(f"steps:\n  - name: a\n    run |\n{script}").problems
    assert len(problems) == 1


@pytest.mark.parametrize(("limit", "expected_codes"), [("many", ["bad-value"]), ("'3'", []), ("${RETRIES}", [])])
def test_retry_limit_that_cannot_become_a_number_is_a_warning(limit, expected_codes):
    text = f"steps:\n  - run: a\n    retry_policy:\n      limit: {limit}\n      interval_sec: 1\n"
    problems = resolve_text(text).problems
    assert [(problem.code, problem.severity) for problem in problems] == [(code, "warning") for code in expected_codes]

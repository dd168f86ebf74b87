"""Encodings, line endings and recovery from YAML syntax errors in Dagu files."""

import pytest

from daglens.engines.loading import resolve_project
from tests.engines.dagu.resolve_helpers import get_step_values, list_problem_codes, list_problem_messages, load_project

VALID_WORKFLOW = """\
# Nightly
steps:
  - name: größe
    command: du
  - name: report
    script: |
      one
      two
"""


@pytest.mark.parametrize("engine", ["dagu-2.15", "dagu-2.5"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_unsupported_encoding_is_reported_and_still_decoded(encoding, engine):
    project = resolve_project({"dag.yaml": VALID_WORKFLOW.encode(encoding)}, None, engine)
    assert get_step_values(project) == get_step_values(load_project(VALID_WORKFLOW, engine=engine))
    assert list_problem_codes(project) == [("error", "encoding", "dag.yaml:1")]


def test_base_file_with_bom_is_reported_and_still_inherited():
    project = resolve_project(
        {"dag.yaml": b"steps: [a]", "b.yaml": "defaults: {timeout_sec: 5}".encode("utf-8-sig")}, "b.yaml", "dagu-2.15"
    )
    assert get_step_values(project) == {"cmd_1": {"command": ["a"], "timeout_sec": 5}}
    assert list_problem_codes(project) == [("error", "encoding", "b.yaml:1")]


def test_windows_code_page_is_reported_at_first_invalid_byte():
    assert list_problem_messages(resolve_project({"dag.yaml": VALID_WORKFLOW.encode("cp1252")})) == [
        ("dag.yaml:3", "The file is not valid UTF-8: it may be in a Windows code page.", "Save it as UTF-8.")
    ]


@pytest.mark.parametrize(("engine", "script"), [("dagu-2.15", "one\ntwo"), ("dagu-2.5", "one\r\ntwo")])
def test_crlf_is_preserved_only_in_block_scalars_of_dagu_2_5(engine, script):
    project = load_project(VALID_WORKFLOW.replace("\n", "\r\n"), engine=engine)
    expected = get_step_values(load_project(VALID_WORKFLOW, engine=engine))
    expected["report"]["script"] = script
    assert get_step_values(project) == expected
    assert list_problem_codes(project) == []


def test_uppercase_file_extension_is_accepted():
    project = resolve_project({"Nightly.YML": VALID_WORKFLOW.encode()})
    assert project.workflows[0].name == "Nightly"
    assert get_step_values(project) == get_step_values(load_project(VALID_WORKFLOW))
    assert list_problem_codes(project) == []


QUOTE_HINT = "Put the whole value in quotes."
INDENT_HINT = "Align it with its sibling entries, such as line 2."


@pytest.mark.parametrize(
    ("line", "command", "message", "hint"),
    [
        ("    run: a: b", ["a: b"], "A value cannot contain `: `, or end in `:`, unless it is quoted.", QUOTE_HINT),
        ("    run: `a`", ["`a`"], "A value cannot start with a backtick unless it is quoted.", QUOTE_HINT),
        ("    run: */a", ["*/a"], "A value cannot start with `*` unless it is quoted.", QUOTE_HINT),
        ("    run: {{ .a }}", ["{{ .a }}"], "A value cannot start with `{{` unless it is quoted.", QUOTE_HINT),
        ("    run: [ -f a ] && b", ["[ -f a ] && b"], "A value cannot start with `[` unless it is quoted.", QUOTE_HINT),
        ('    run: "a', ["a"], "This quote is never closed.", "Add the closing quote."),
        ("    run: 'a", ["a"], "This quote is never closed.", "Add the closing quote."),
        (
            '    run: "$A" b',
            ['"$A" b'],
            "Text follows the closing quote.",
            "Put the whole value in the other kind of quotes, or in a `|` block.",
        ),
        (
            r'    run: "grep \d"',
            [r"grep \d"],
            "This backslash escape is not allowed in double quotes.",
            "Use single quotes, or double the backslash.",
        ),
        (
            "    run: [a, ${B}]",
            ["a", "${B}"],
            "Inside `[ ]` or `{ }`, a value with `${…}` in it needs quotes.",
            "Put that value in quotes.",
        ),
        (
            "    run: [a, b",
            ["a", "b"],
            "This `[` is not closed.",
            "Add `]` or a missing comma, and quote any entry that contains brackets or braces.",
        ),
        ("    run:a", ["a"], "A key needs a space after its `:`.", "Add the space."),
        ("\trun: a", ["a"], "A tab cannot indent YAML.", "Indent with spaces."),
        ("   run: a", ["a"], "This line is indented too little to fit the lines above it.", INDENT_HINT),
        (
            "     run: a",
            ["a"],
            "This line is indented too far to fit the lines above it.",
            f"{INDENT_HINT} If it continues a value, write that as a `|` block.",
        ),
    ],
)
def test_common_syntax_error_is_reported_once_and_all_values_are_recovered(line, command, message, hint):
    project = load_project(f'steps:\n  - name: first\n{line}\n  - name: second\n    run: "z"\n    depends: first\n')
    assert list_problem_messages(project) == [("dag.yaml:3", message, hint)]
    assert get_step_values(project) == {
        "first": {"command": command},
        "second": {"command": ["z"], "depends": ["first"]},
    }


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("steps\n  - run: a\n  - run: b\n", 1, "This key has no `:` after it."),
        ("steps:\n  - run: a\n - run: b\n", 3, "This line is indented too little to fit the lines above it."),
        ("steps:\n\t- run: a\n\t- run: b\n", 2, "A tab cannot indent YAML."),
        ("steps:\n{% if a %}\n  - a\n{% endif %}\n  - b\n", 2, "This line is template syntax, not YAML."),
        ("steps:\n<<<<<<< HEAD\n  - a\n=======\n  - b\n>>>>>>> main\n", 2, "This is a merge conflict marker."),
    ],
)
def test_steps_are_recovered_after_structural_syntax_error(text, line, message):
    project = load_project(text)
    assert [(problem.span.line, problem.message) for problem in project.problems] == [(line, message)]
    assert get_step_values(project) == {"cmd_1": {"command": ["a"]}, "cmd_2": {"command": ["b"]}}


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("steps\n  - {id: a, run: b}\n", 1, "This key has no `:` after it."),
        ("steps\n  - 'echo a: b'\n", 1, "This key has no `:` after it."),
        ("steps:\n  - load\n  - run: a: b\n", 3, "A value cannot contain `: `, or end in `:`, unless it is quoted."),
    ],
)
def test_missing_colon_is_told_from_an_unquoted_value_on_the_next_line(text, line, message):
    assert [(problem.span.line, problem.message) for problem in load_project(text).problems] == [(line, message)]


def test_other_errors_are_reported_after_unambiguous_recovery():
    assert list_problem_codes(load_project("steps:\n  - run: a: b\n    retry_polcy: 1\n  - run: `c`\n")) == [
        ("error", "syntax", "dag.yaml:2"),
        ("error", "unknown-key", "dag.yaml:3"),
        ("error", "syntax", "dag.yaml:4"),
    ]


def test_unknown_alias_causes_no_follow_on_error():
    assert list_problem_codes(load_project("steps:\n  - run: *nope\n")) == [("error", "unknown-alias", "dag.yaml:2")]


def test_heuristic_recovery_of_base_file_causes_no_follow_on_error():
    base = "step_types\n\nnonsense\n  greet: {type: command}\n"
    project = load_project("steps: [{type: greet}]", base)
    assert [problem.code for problem in project.problems] == ["syntax"]


@pytest.mark.parametrize(
    ("second_document", "expected_problems"),
    [("env: {A: *elsewhere}", []), ("a: b: c", [("error", "syntax", "base.yaml:3")])],
)
def test_later_base_file_documents_are_checked_for_syntax_only(second_document, expected_problems):
    project = load_project("steps: [a]", f"queue: q\n---\n{second_document}\n")
    assert list_problem_codes(project) == expected_problems

"""The model of an example that the preview and the extension share: options, base files and line numbers."""

import pytest

from daglens.inputs.bundle import Bundle
from daglens.inputs.markdown_pages import FenceRole, parse_pages
from daglens.markdown.example import ExampleBases, ExampleSnippet
from daglens.markdown.options import ExampleOptions, parse_example_options
from daglens.markdown.preview.page_results import check_pages


def test_options_are_parsed_with_any_quoting():
    parsed = parse_example_options("""{ step='a b', base="" direction=across whatif=a=fail,code:a=3 }""")
    assert parsed == (ExampleOptions(step="a b", base="", direction="across", whatif="a=fail,code:a=3"), None)


@pytest.mark.parametrize(
    ("raw_options", "expected_options", "expected_message"),
    [
        ("stp=a file=b", ExampleOptions(file="b"), "`stp` is not an option of a `daglens` code block. Did you mean"),
        ("STEP=a", ExampleOptions(step="a"), "`STEP` is not an option"),
        ("step", ExampleOptions(), "`step` is not an option of a `daglens` code block. The options are"),
        ("engine=other step=a", ExampleOptions(step="a"), "`engine` must be"),
    ],
)
def test_invalid_option_is_left_unset_and_reported(raw_options, expected_options, expected_message):
    parsed = parse_example_options(raw_options)
    assert parsed.options == expected_options
    assert " ".join(parsed.error).startswith(expected_message)


def test_base_block_overrides_the_base_of_the_same_scope_unless_marked_broken():
    text = (
        "```yaml [base.yaml]\n```\n"
        "```yaml [workspaces/a/base.yaml]\n```\n"
        "<!-- daglens: broken -->\n```yaml [base.yaml]\n```\n"
    )
    [page] = parse_pages(Bundle({"a.md": text.encode()}), ["a.md"])
    snippets = [ExampleSnippet.from_fence(page, fence, fence.line) for fence in page.fences.values()]
    bases = ExampleBases("base.yaml", ("workspaces/a/base.yaml", "workspaces/b/base.yaml"))
    for snippet in snippets:
        bases = bases.advance_past(snippet)
    assert bases == ExampleBases(snippets[0], ("workspaces/b/base.yaml", snippets[1]))


@pytest.mark.parametrize(
    ("workflow", "expected_text"),
    [
        ("steps: [a]\nsteps: [b]\n", "here and on line 11."),
        ("steps:\n  - id: a\n    run: x\n   depends: b\n", "such as line 13."),
    ],
)
def test_line_number_in_a_message_is_relative_to_the_page(workflow, expected_text):
    page = "\n" * 9 + f"```daglens\n{workflow}```\n"
    findings = check_pages(Bundle({"a.md": page.encode()})).pages["a.md"].findings
    problem = findings[0].problem
    assert expected_text in f"{problem.message} {problem.hint}"


@pytest.mark.parametrize(("options", "expected_codes"), [("", ["unknown-key"]), ('file="dag.yaml"', [])])
def test_base_block_applies_only_to_inline_examples(options, expected_codes):
    body = "" if options else "steps: [a]\nstpes: 1\n"
    page = f"```yaml [base.yaml]\ntimeout_sec: many\n```\n```daglens {options}\n{body}```\n"
    results = check_pages(Bundle({"a.md": page.encode(), "dag.yaml": b"steps: [run: a]"})).pages["a.md"].results
    [example] = [result for result in results if result.snippet.fence.role is FenceRole.WORKFLOW]
    assert [finding.problem.code for finding in example.findings] == expected_codes
    assert example.has_broken_base == (not options)

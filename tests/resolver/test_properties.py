"""Invariants that hold for any input: the recorded cases, mutated copies of them, and arbitrary bytes."""

import json
import re

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from daglens.engines.dagu.go_format import to_go_text
from daglens.engines.loading import resolve_project
from daglens.render.json_report import build_json_report
from tests.recorded_cases import CASES_DIRECTORY, load_cases, resolve_case

DAGU_CASES = [case for case in load_cases(CASES_DIRECTORY) if case["engine"] != "cannectors"]
ENGINE_IDS = [None, "dagu-2.32", "dagu-2.15", "dagu-2.5"]
CORPUS_LINES = sorted({line for case in DAGU_CASES for text in case["files"].values() for line in text.splitlines()})
REPLACEMENT_VALUES = [
    *"null true 0 -1 1.5 .nan .inf 18446744073709551615 1.0e3 x ${X} *a &a | [] {} [[]] [null] [{}] [1.5]".split(),
    *("", '""', '" "', '"a\\nb"', "[a, a]", "{a: b}", "{a: null}", "{a: [b]}", "[{name: 1}]", "{$input: a}", "'{{ 1'"),
]
SPECIAL_CHARACTERS = "\t\r\n\x00\x1b\x85\u2028\ufeff\U0001f600é²'\"`\\:#-[]{}&*!%@,|>? "
#: Words that normalization substitutes for other source text, such as `while` for `repeat: true`.
NORMAL_FORM_WORDS = set(
    """nil null true false while always never missing skip separate agent string json user enqueue harness
    z 1 2""".split()
)

DETERMINISTIC_SETTINGS = settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)


def mutate_yaml_lines(text, random):
    """Return `text` with one random edit, drawn from the generator `random`."""
    lines = text.split("\n")
    index = random.randrange(len(lines))
    other_index = random.randrange(len(lines))
    line = lines[index]
    column = random.randint(0, len(line))
    key_column = re.match(r"[ -]*", line).end()
    match random.randrange(9):
        case 0:  # Delete the line.
            del lines[index]
        case 1:  # Swap two lines.
            lines[index], lines[other_index] = lines[other_index], line
        case 2:  # Change the indentation.
            lines[index] = " " * random.randrange(9) + line.lstrip()
        case 3:  # Insert a character.
            lines[index] = line[:column] + random.choice(SPECIAL_CHARACTERS) + line[column:]
        case 4:  # Truncate the file.
            lines[index:] = [line[:column]]
        case 5:  # Insert a line from the corpus.
            lines.insert(index + 1, " " * key_column + random.choice(CORPUS_LINES).lstrip(" -"))
        case _:  # Replace the value, including its nested lines.
            end_index = index + 1
            while end_index < len(lines) and lines[end_index].startswith(" " * (key_column + 1)):
                end_index += 1
            key_prefix = re.match(r"[ -]*(?:[\w$]+:)?", line)[0]
            lines[index:end_index] = [f"{key_prefix} {random.choice(REPLACEMENT_VALUES)}"]
    return "\n".join(lines)


def resolve_mutated_case(random):
    """Resolve a random recorded case after one to three mutations."""
    case = random.choice(DAGU_CASES)
    files = dict(case["files"])
    for _ in range(random.randint(1, 3)):
        path = random.choice(sorted(files))
        files[path] = mutate_yaml_lines(files[path], random)
    encoded_files = {path: text.encode() for path, text in files.items()}
    return resolve_project(encoded_files, case.get("base"), random.choice(ENGINE_IDS))


def render_project(project):
    """Build the JSON reports and every explanation of `project`, to check that none raises an exception."""
    for show_secrets in (False, True):
        report = build_json_report(project, show_secrets=show_secrets)
        json.dumps(report, allow_nan=False, ensure_ascii=False).encode()
    for workflow in project.workflows:
        for step in (None, *workflow.walk()):
            for section in workflow.explain(step).sections:
                for row in section.rows:
                    for value in row.value.walk():
                        list(row.find_references(value.text))


def iter_leaves(value):
    """Yield the scalars in `value` and in the values that it overrode."""
    for node in value.walk():
        if not isinstance(node.data, list | dict):
            yield node
        for override in node.overrides:
            yield from iter_leaves(override.value)


def get_source_text(project, span):
    lines = project.sources[span.file].split_lines()[span.line - 1 : span.end_line]
    if len(lines) > span.end_line - span.line:
        lines[-1] = lines[-1][: span.end_column - 1]
    return "\n".join(lines)[span.column - 1 :]


def extract_words(text):
    """Return the words of `text`, ignoring what normalization may change: case, tabs, leading zeros, JSON escapes."""
    text = re.sub(r"\\u00..", " ", text.lower().replace("\t", ""))
    return set(re.findall(r"[a-z]+|[1-9][0-9]*", text))


def index_parsed_words(project):
    """Map each span to the words of the nodes parsed at it."""
    words_by_span = {}
    for source in project.sources.values():
        for document in source.documents:
            for node in document.walk():
                words = extract_words(to_go_text(node.to_python()))
                words_by_span.setdefault(node.origin.span, set()).update(words)
    return words_by_span


def find_wrong_origins(project):
    """Yield the data and source text of each effective value that has a word which is absent from its origin."""
    words_by_span = index_parsed_words(project)
    owners = [owner for workflow in project.workflows for owner in (workflow, *workflow.walk())]
    exempt_words = set(NORMAL_FORM_WORDS)
    for owner in owners:
        if "id" in owner.values:  # A reference to a step's id is normalized to the step's name.
            exempt_words |= extract_words(owner.name)
    entries = [entry for owner in owners for entry in owner.values.items()]
    for key, value in entries:
        for leaf in iter_leaves(value):
            span = leaf.origin.span
            if not span or leaf.origin.note or leaf.fragments:
                continue
            source_text = get_source_text(project, span)
            # A parameter's name may be its position, or be on the line before its default.
            effective_text = leaf.text.partition("=")[2] if key == "params" else to_go_text(leaf.data)
            source_words = extract_words(source_text) | words_by_span.get(span, set())
            if extract_words(effective_text) - source_words - exempt_words and "{" not in source_text:
                yield leaf.data, source_text


def find_wrong_spans(project):
    """Yield the expected and actual text of each parsed scalar whose span lacks its key or does not end with it."""
    for source in project.sources.values():
        for scalar in source.iter_scalars():
            source_text = get_source_text(project, scalar.origin.span).replace("\t", "")
            key = scalar.origin.key or ""
            is_verbatim_key = key.isalpha() and not scalar.origin.alias and key not in ("null", "true", "false")
            if is_verbatim_key and key not in source_text:
                yield key, source_text
            is_verbatim_value = scalar.text.isalpha() and set(source_text).isdisjoint("\\'\"|>!")
            if is_verbatim_value and not source_text.endswith(scalar.text):
                yield scalar.text, source_text


def find_provenance_errors(project):
    return [*find_wrong_origins(project), *find_wrong_spans(project)]


def test_origins_of_recorded_cases_match_source_text():
    errors = [(case["name"], error) for case in DAGU_CASES for error in find_provenance_errors(resolve_case(case))]
    assert errors == []


@settings(DETERMINISTIC_SETTINGS, max_examples=300)
@given(st.randoms(use_true_random=True))
def test_mutated_case_renders_and_has_correct_origins(random):
    project = resolve_mutated_case(random)
    render_project(project)
    assert find_provenance_errors(project) == []


@settings(DETERMINISTIC_SETTINGS, max_examples=200)
@given(st.binary() | st.text(SPECIAL_CHARACTERS + "steps").map(str.encode), st.booleans(), st.sampled_from(ENGINE_IDS))
def test_arbitrary_bytes_render_without_exception(data, is_base, engine_id):
    base_path = "other.yaml" if is_base else None
    render_project(resolve_project({"dag.yaml": b"steps: [a]", "other.yaml": data}, base_path, engine_id))

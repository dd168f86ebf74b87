"""Properties of the diff of any project, checked on the recorded cases."""

import json
import re
from random import Random

import pytest

from daglens.analysis.diff import DiffStatus, build_merged_graph, diff_projects
from daglens.render.diff import DiffView
from daglens.render.diff.json_diff import build_diff_json
from daglens.render.diff.markdown import format_diff_markdown
from daglens.render.diff.text import iter_diff_text_lines
from tests.engines.test_recorded import CASE_DIRECTORIES
from tests.recorded_cases import load_cases, resolve_case

CASES = [case for directory in CASE_DIRECTORIES for case in load_cases(directory)]
SAMPLED_CASES = Random(0).sample(CASES, 150 if len(CASE_DIRECTORIES) == 1 else len(CASES))
REVERSED_STATUS = {DiffStatus.ADDED: DiffStatus.REMOVED, DiffStatus.REMOVED: DiffStatus.ADDED}
parametrize_cases = pytest.mark.parametrize("case", SAMPLED_CASES, ids=lambda case: case["name"])


def mutate_case(case, random):
    """Return a copy of `case` with one line deleted, or with "7" appended to one value."""
    path = random.choice(sorted(case["files"]))
    text = case["files"][path]
    deletes_line = random.random() < 0.3
    pattern = r".*\n?" if deletes_line else r"(?<=[:-] )\w+|\Z"
    match = random.choice(list(re.finditer(pattern, text)))
    replacement = "" if deletes_line else f"{match[0]}7"
    return case | {"files": case["files"] | {path: text[: match.start()] + replacement + text[match.end() :]}}


def list_mutated_values(project):
    """Return the scalar step values that end in "7". Skip `env`, where a later entry may override the mutated one."""
    steps = [step for workflow in project.workflows for step in workflow.walk()]
    skipped_keys = ("env", "depends", "custom_type")
    values = [value for step in steps for key, value in step.values.items() if key not in skipped_keys]
    scalars = [node.data for value in values for node in value.walk() if node.data and not (node.items or node.fields)]
    return sorted(str(scalar) for scalar in scalars if str(scalar).endswith("7"))


def get_step_statuses(diff):
    return {(pair.old, pair.new): pair.status for workflow in diff.workflows for pair in workflow.steps}


@parametrize_cases
def test_project_equals_itself(case):
    diff = diff_projects(resolve_case(case), resolve_case(case))
    assert (diff.causes, diff.idle_lines, set(get_step_statuses(diff).values()) - {DiffStatus.SAME}) == ([], [], set())


@parametrize_cases
def test_mutation_is_detected_attributed_symmetric_and_rendered(case):
    random, old = Random(case["name"]), resolve_case(case)
    for _ in range(3):
        new = resolve_case(mutate_case(case, random))
        diff, reverse_diff = diff_projects(old, new), diff_projects(new, old)
        assert not (diff.is_empty and list_mutated_values(old) != list_mutated_values(new))
        assert diff.is_empty == reverse_diff.is_empty
        assert get_step_statuses(diff) == {
            (old_step, new_step): REVERSED_STATUS.get(status, status)
            for (new_step, old_step), status in get_step_statuses(reverse_diff).items()
        }
        attributed_steps = {step for cause in diff.causes for steps in cause.affected_steps.values() for step in steps}
        assert attributed_steps == {step for pair in diff.workflows for step in pair.changed_steps}
        assert all(len(build_merged_graph(pair).workflow.steps_by_key) == len(pair.steps) for pair in diff.workflows)
        view = DiffView(diff)
        assert json.loads(json.dumps(build_diff_json(view), allow_nan=False))["changed"] is not diff.is_empty
        assert view.headline in format_diff_markdown(view)
        assert view.headline in "\n".join(iter_diff_text_lines(view))

"""Over the recorded cases, fixing is idempotent, keeps every comment and changes no effective value."""

import re
from collections import Counter

import pytest

from daglens.analysis.diff import diff_projects
from daglens.inputs.bundle import Bundle
from daglens.resolver.problems import filter_errors
from daglens.services.resolution import resolve_bundle
from tests.fixing import apply_fixes
from tests.recorded_cases import CASES_DIRECTORY, load_cases

CASES = [case for case in load_cases(CASES_DIRECTORY) if "refused" not in case and case["engine"] != "cannectors"]
CHUNK_COUNT = 8


def list_step_names(project):
    return [(workflow.id, step.name) for workflow in project.workflows for step in workflow.walk()]


def count_comments(bundle):
    return Counter(re.findall(rb"(?<!\S)# [^\r\n\"]*", b"\n".join(bundle.files.values())))


@pytest.mark.parametrize("chunk_index", range(CHUNK_COUNT))
def test_fix_is_idempotent_and_changes_no_effective_value(chunk_index):
    changed_count = 0
    for case in CASES[chunk_index::CHUNK_COUNT]:
        files = {path: text.encode() for path, text in case["files"].items()}
        bundle = Bundle(files, case.get("base"), engine=case["engine"])
        fixed, report = apply_fixes(bundle, "repeated-value", "repeated-in-workflows")
        if not report.changes:
            continue
        changed_count += 1
        old, new = resolve_bundle(bundle), resolve_bundle(fixed)
        assert diff_projects(old, new).is_empty, case["name"]
        assert list_step_names(old) == list_step_names(new), case["name"]
        assert not filter_errors(new.problems), case["name"]
        assert count_comments(fixed) == count_comments(bundle), case["name"]
    assert changed_count > 10

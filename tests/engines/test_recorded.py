"""Conformance with the recorded behaviour of the real engines.

`DAGLENS_MORE_CASES` names a directory of additional cases, such as public workflows.
"""

import os
from pathlib import Path

import pytest

from tests.recorded_cases import CASES_DIRECTORY, assert_matches_engine, load_cases

CASE_DIRECTORIES = [CASES_DIRECTORY]
if extra_directory := os.environ.get("DAGLENS_MORE_CASES"):
    CASE_DIRECTORIES.append(Path(extra_directory))

CASES = [case for directory in CASE_DIRECTORIES for case in load_cases(directory)]


@pytest.mark.parametrize("directory", CASE_DIRECTORIES, ids=lambda directory: directory.name)
def test_case_directory_is_not_empty(directory):
    assert load_cases(directory)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_resolved_project_matches_recorded_engine_state(case):
    assert_matches_engine(case)

"""A short, seeded run of the fuzzer."""

from random import Random

import pytest

from tests.fuzz.targets import TARGETS, resolve_and_render


@pytest.mark.parametrize("target", TARGETS)
def test_mutated_files_raise_no_exception(target):
    random = Random(target)
    for _ in range(3 if target.startswith("long") else 40):
        resolve_and_render(TARGETS[target](random))

"""Which failures of a step its `continue_on` covers, and which steps the others stop."""

from typing import NamedTuple, Self
from weakref import WeakKeyDictionary

from daglens.resolver.model import Step, Workflow
from daglens.resolver.problems import quote_code
from daglens.resolver.topology import AdjacencyMap, build_child_map

_MAX_NAMED_STEPS = 3
#: Cached for the lifetime of each workflow, so that the cost of explaining a step does not grow with the step count.
_DEPENDANT_MAPS: WeakKeyDictionary[Workflow, AdjacencyMap] = WeakKeyDictionary()


class FailureCoverage(NamedTuple):
    """The failures after which the dependants of a step still start."""

    is_complete: bool
    exit_codes: frozenset[int]
    has_output_patterns: bool
    marks_success: bool

    @classmethod
    def from_step(cls, step: Step) -> Self:
        """Read the `continue_on` of `step`."""
        policy = step.values.get("continue_on")
        if policy is None:
            return cls(False, frozenset(), False, False)
        return cls(
            policy.get("failure").data is True,
            frozenset(code.data for code in policy.get("exit_code").items if type(code.data) is int),
            bool(policy.get("output").items),
            policy.get("mark_success").data is True,
        )


def get_dependants(workflow: Workflow, step: Step) -> list[Step]:
    """Return the steps that depend directly on `step`."""
    dependants = _DEPENDANT_MAPS.get(workflow)
    if dependants is None:
        dependants = _DEPENDANT_MAPS[workflow] = build_child_map(workflow.edges)
    return dependants.get(step, [])


def format_step_names(steps: list[Step], conjunction: str = "and") -> str:
    """Return the titles of the first of `steps`, which must not be empty, and a count of the rest."""
    names = [quote_code(step.title) for step in steps[:_MAX_NAMED_STEPS]]
    if len(steps) > _MAX_NAMED_STEPS:
        names[-1] = f"{len(steps) - _MAX_NAMED_STEPS + 1:,} other steps"
    return f"{', '.join(names[:-1])} {conjunction} {names[-1]}" if len(names) > 1 else names[0]


def describe_failure_kind(exit_codes: frozenset[int], *, has_output_patterns: bool) -> str:
    """Return a phrase such as "with code 2 or 3", or "" for no codes and no patterns."""
    kinds = [f"code {' or '.join(map(str, sorted(exit_codes)))}"] if exit_codes else []
    if has_output_patterns:
        kinds.append("matching output")
    return f"with {' or '.join(kinds)}" if kinds else ""

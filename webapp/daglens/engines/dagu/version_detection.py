"""Selects the profile that loads a file, and adds notices where another profile would treat it differently."""

import re
from collections.abc import Callable
from typing import NamedTuple

from daglens.resolver.model import EdgeReason, Notice, Workflow
from daglens.resolver.problems import Problem, Severity, filter_errors
from daglens.resolver.regex import compile_lazy_pattern
from daglens.resolver.sources import Source
from daglens.resolver.values import ABSENT

from .keys import OLD_KEY_CODE
from .profiles import PROFILES, Profile

# Loading with a second profile doubles the work. These pre-filters skip it where it is useless.
_AGENT_WORD = compile_lazy_pattern(r"\bagent\b")
_RUN_OR_ACTION_KEY = compile_lazy_pattern(r"^[ \t-]*(?:run|action|actions)[ \t]*:", re.MULTILINE)
#: Problem codes after which a comparison with other profiles adds no information.
_CONCLUSIVE_CODES = ("syntax", "encoding", "fallback")

_EXECUTION_ORDER_BY_TYPE = {"chain": "one after another", "graph": "in parallel"}


class LoadResult(NamedTuple):
    """The workflows and problems of one file under `profile`."""

    profile: Profile
    workflows: list[Workflow]
    problems: list[Problem]

    @property
    def errors(self) -> list[Problem]:
        """The problems for which `profile` rejects the file."""
        return filter_errors(self.problems)

    @property
    def has_v1_syntax(self) -> bool:
        """True if the file has Dagu 1.x keys. No profile loads it, but its step order matters once they are renamed."""
        return any(problem.code == OLD_KEY_CODE for problem in self.problems)

    def get_edge_keys(self) -> set[tuple[str, str, str]]:
        """Return the workflow id, the source key and the target key of each edge."""
        return {
            (workflow.id, edge.source.key, edge.target.key) for workflow in self.workflows for edge in workflow.edges
        }

    def add_notice(self, notice: Notice) -> None:
        """Add `notice` to every workflow of the file."""
        for workflow in self.workflows:
            workflow.notices.append(notice)


#: Loads one file with the profile that it is given.
LoadFunction = Callable[[Profile], LoadResult]


def apply_fallback(source: Source, base: Source | None, result: LoadResult, load: LoadFunction) -> LoadResult:
    """Return `result`, unless it has errors and `source` or `base` uses the agent steps of an older release.

    In that case return the file as the profile's `agent_fallback_profile` loads it, with a notice and a warning.
    """
    profile = result.profile
    fallback_profile = profile.agent_fallback_profile
    sources = [source, base] if base else [source]
    if fallback_profile is None or not result.errors or not _uses_agent_steps(result, sources):
        return result
    fallback_result = load(fallback_profile)
    message = f"Read as {fallback_profile.title}, because {profile.title} has no agent steps and no `defaults.agent`."
    fallback_result.add_notice(Notice(message, profile.id))
    warning = Problem("fallback", Severity.WARNING, source.start_span, message, "Choose the engine to be sure.")
    fallback_result.problems.append(warning)
    return fallback_result


def _uses_agent_steps(result: LoadResult, sources: list[Source]) -> bool:
    """Return True if `result` has a step with `type: agent`, or one of `sources` has `defaults.agent`."""
    if not any(_AGENT_WORD.search(source.text) for source in sources):
        return False
    for workflow in result.workflows:
        if any(step.values.get("type", ABSENT).text == "agent" and step.origin.span for step in workflow.walk()):
            return True
    return any("agent" in document.get("defaults").fields for source in sources for document in source.documents)


def compare_profiles(source: Source, result: LoadResult, load: LoadFunction) -> None:
    """Add a notice to `result` on the newest profile that accepts a rejected file, or orders its steps differently.

    Do nothing if a problem has one of `_CONCLUSIVE_CODES`.
    """
    if any(problem.code in _CONCLUSIVE_CODES for problem in result.problems):
        return
    has_v1_syntax = result.has_v1_syntax
    requires_run_key = not has_v1_syntax and _RUN_OR_ACTION_KEY.search(source.text)
    for other_profile in PROFILES.values():
        if other_profile is result.profile or (requires_run_key and "run" not in other_profile.step_keys):
            continue
        if result.errors and not has_v1_syntax:
            if not load(other_profile).errors:
                message = f"{result.profile.title} rejects this file, but {other_profile.title} loads it."
                result.add_notice(Notice(message, other_profile.id))
                return
        elif other_profile.default_type != result.profile.default_type:
            _compare_edges(result, other_profile, load)
            return


def _compare_edges(result: LoadResult, other_profile: Profile, load: LoadFunction) -> None:
    """Add a notice to the workflows without a `type` if `other_profile` gives the file different edges."""
    untyped_workflows = [
        workflow for workflow in result.workflows if not workflow.values["type"].origin.span and len(workflow.steps) > 1
    ]
    # A chain rejects an explicit `depends`, so such a file loads under only one default type.
    has_depends = any(edge.reason is EdgeReason.DEPENDS for workflow in untyped_workflows for edge in workflow.edges)
    if not untyped_workflows or has_depends or other_profile.default_type == result.profile.default_type:
        return
    other_result = load(other_profile)
    if other_result.errors and not result.has_v1_syntax:
        return
    if other_result.get_edge_keys() == result.get_edge_keys():
        return
    profile = result.profile
    message = (
        f"No `type` is set, so {profile.title} runs these steps {_EXECUTION_ORDER_BY_TYPE[profile.default_type]}, "
        f"while {other_profile.title} runs them {_EXECUTION_ORDER_BY_TYPE[other_profile.default_type]}."
    )
    for workflow in untyped_workflows:
        workflow.notices.append(Notice(message, other_profile.id, is_about_order=True))

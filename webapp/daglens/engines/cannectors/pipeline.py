"""Loads one pipeline file as a `Workflow`."""

import posixpath
from bisect import bisect_left, bisect_right

from daglens.resolver.engine import Engine
from daglens.resolver.model import NamedValue, Notice, Step, Workflow
from daglens.resolver.problems import Problem, ProblemCollector, deduplicate_problems
from daglens.resolver.sources import Source
from daglens.resolver.values import Value

from . import warning_rules
from .blocks import partition_settings
from .edges import build_edges
from .layers import MODULE_KEYS
from .loader import read_pipeline
from .modules import ModuleReader, find_non_list_values
from .schema import ROOT_SCHEMA


def load_pipeline(source: Source, engine: Engine, collector: ProblemCollector) -> Workflow | None:
    """Return the pipeline in `source`, or None if its root is not a map. Add all its problems to `collector`."""
    parse_collector = collector.create_isolated()
    result = read_pipeline(source, parse_collector)
    parse_problems = parse_collector.problems
    if result.root is None:
        collector.problems += parse_problems
        return None
    root_collector = collector.create_isolated()
    workflow = _build_workflow(source.path, result.root, engine, root_collector)
    problem_lists = [root_collector.problems, *(step.problems for step in workflow.steps)]
    _remove_follow_on_problems(problem_lists, parse_problems, is_parse_complete=result.is_complete)
    validation_problems = [problem for problems in problem_lists for problem in problems]
    all_problems = deduplicate_problems(parse_problems + validation_problems)
    _assign_problems_to_steps(parse_problems, workflow.steps)
    workflow.problems = sorted(all_problems, key=_get_start_position)
    collector.problems += all_problems
    return workflow


def _build_workflow(path: str, root: Value, engine: Engine, collector: ProblemCollector) -> Workflow:
    """Build the workflow for `root`. Problems in root settings go to `collector`, and those in modules to steps."""
    values, unknown = partition_settings(root, ROOT_SCHEMA(root, collector), MODULE_KEYS)
    warning_rules.check_placeholders(values, collector)
    settings = root.with_data(values)
    defaults = settings.get("defaults")
    top_level_modules = ModuleReader(defaults, collector.budget).read_top_level_modules(root)
    schedule = root.get("input", "schedule").text
    is_disabled = settings.get("enabled").data is False
    return Workflow(
        id=path,
        file=path,
        name=settings.get("name").text or posixpath.splitext(posixpath.basename(path))[0],
        engine=engine,
        origin=root.origin,
        values=values,
        steps=[module.step for top_level_module in top_level_modules for module in top_level_module.walk()],
        edges=build_edges(top_level_modules, collector.budget),
        unknown=unknown | find_non_list_values(root, ("filters",)),
        defaults=[NamedValue(key, value) for key, value in defaults.fields.items()],
        schedule=(schedule,) if schedule else (),
        notices=[_build_disabled_notice(root.get("input"))] if is_disabled else [],
    )


def _build_disabled_notice(input_module: Value) -> Notice:
    """Return the notice for `enabled: false` at the root, whose effect depends on how the input is triggered."""
    if "schedule" in input_module.fields or input_module.get("type").text == "webhook":
        return Notice("This pipeline is disabled: Cannectors does not start it, except as a dry run.")
    return Notice("This pipeline is marked as disabled but still runs: that stops only scheduled and webhook runs.")


def _remove_follow_on_problems(
    problem_lists: list[list[Problem]], parse_problems: list[Problem], *, is_parse_complete: bool
) -> None:
    """Remove from each of `problem_lists` the validation problems that a parse error may have caused.

    After an incomplete parse, that is all of them. Otherwise it is those at an unknown alias, which is read as null.
    """
    alias_spans = {problem.span for problem in parse_problems if problem.code == "unknown-alias"}
    for problems in problem_lists:
        if is_parse_complete:
            problems[:] = [problem for problem in problems if problem.span not in alias_spans]
        else:
            problems.clear()


def _get_start_position(problem: Problem) -> tuple[int, int]:
    """Return the line and column of `problem`, or (0, 0) if it has no span."""
    return (problem.span.line, problem.span.column) if problem.span else (0, 0)


def _assign_problems_to_steps(problems: list[Problem], steps: list[Step]) -> None:
    """Prepend each of `problems` to the problems of the innermost step whose span contains it."""
    unassigned = sorted(problems, key=_get_start_position)
    # `steps` is in pre-order, so in reverse a nested filter comes before its parent.
    for step in reversed(steps):
        if not unassigned:
            return
        span = step.origin.span
        if span is None or step.origin.alias:
            continue
        start_index = bisect_left(unassigned, (span.line, span.column), key=_get_start_position)
        end_index = bisect_right(unassigned, (span.end_line, span.end_column), key=_get_start_position)
        step.problems[:0] = unassigned[start_index:end_index]
        del unassigned[start_index:end_index]

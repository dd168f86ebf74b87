"""The time that each use of `IdentityCache` saves, on projects in which many steps share large values."""

import gc
from contextlib import contextmanager
from unittest.mock import patch

from daglens.analysis.diff import diff_projects
from daglens.analysis.line_impact import find_line_impacts
from daglens.analysis.lint import run_lint_rules
from daglens.analysis.search import SearchIndex
from daglens.analysis.table import build_settings_table
from daglens.engines.loading import resolve_project
from daglens.inputs.bundle import Bundle
from daglens.markdown.preview.page_results import check_pages
from daglens.render.diff import DiffView
from daglens.render.diff.json_diff import build_diff_json
from daglens.render.json_report import build_json_report
from daglens.render.panel_builder import PanelBuilder
from daglens.render.project_view import ProjectView
from daglens.resolver.identity_cache import IdentityCache, ValueCache
from tests import samples

from . import shared_value_inputs, workflows
from .client_timings import measure_milliseconds
from .context import print_header, print_row

_STEP_COUNT = 1_000
_VALUE_SIZE = 100
_PANEL_COUNT = 200


def measure_identity_caches(context):
    """Time each operation with all caches, and with one cached function at a time computed on every call.

    Print, for each cached function, the operation that slows down most without its cache.
    """
    results_by_function = {}
    for label, operation in _iter_operations():
        with _disable_cache(None) as function_names:
            operation()
        cached_duration = _measure_operation(operation, None)
        for function_name in function_names:
            uncached_duration = _measure_operation(operation, function_name)
            result = uncached_duration - cached_duration, label, cached_duration, uncached_duration
            results_by_function.setdefault(function_name, []).append(result)
    print_header("Cached function", "Operation", "With its cache (ms)", "Without (ms)")
    for function_name, results in sorted(results_by_function.items()):
        print_row(f"`{function_name}`", *max(results)[1:])


def _iter_operations():
    """Yield the label and the function of each operation to time."""
    files = shared_value_inputs.generate_interleaved_project(_STEP_COUNT, _VALUE_SIZE)
    old = _resolve_files(files)
    new = _resolve_files(shared_value_inputs.edit_shared_values(files))
    yield "Resolve", lambda: _resolve_files(files)
    yield "Advice", lambda: run_lint_rules(old)
    yield "Table", lambda: build_settings_table(old, old.secrets)
    yield "Search", lambda: SearchIndex(old, old.secrets).find("load")
    yield "Line impact", lambda: find_line_impacts(old, "base.yaml", 2)
    yield "JSON report", lambda: build_json_report(old)
    yield "Worst case", lambda: old.workflows[0].engine.estimate_durations(old.workflows)
    yield "All panels", lambda: _build_all_panels(old)
    yield "Diff", lambda: build_diff_json(DiffView(diff_projects(old, new)))

    pages = workflows.build_pages([[files["dag.yaml"]]], "yaml") | {"base.yaml": files["base.yaml"]}
    page_bundle = Bundle(samples.encode_files(pages), "base.yaml")
    yield "Preview", lambda: check_pages(page_bundle)

    producer_project = _resolve_files(shared_value_inputs.generate_producer_project(_STEP_COUNT))
    yield "Advice", lambda: run_lint_rules(producer_project)

    invalid_files = shared_value_inputs.generate_invalid_documents(_STEP_COUNT)
    invalid_bundle = Bundle(samples.encode_files(invalid_files), "base.yaml")
    invalid_project = _resolve_files(invalid_files)
    yield "Badges", lambda: ProjectView(invalid_bundle, invalid_project).badges


def _build_all_panels(project):
    for workflow in project.workflows:
        builder = PanelBuilder(project.secrets, include_built_ins=False)
        for step in workflow.steps[:_PANEL_COUNT]:
            builder.build(workflow, step, {})


def _resolve_files(files):
    return resolve_project(samples.encode_files(files), "base.yaml")


def _measure_operation(operation, bypassed_name):
    durations = []
    with _disable_cache(bypassed_name):
        for _ in range(2):
            gc.collect()
            durations.append(measure_milliseconds(operation))
    return min(durations)


@contextmanager
def _disable_cache(bypassed_name):
    """Disable caching for the function `bypassed_name`. Yield a set that collects the names of cached functions."""
    get_or_compute = IdentityCache.get_or_compute
    get_for_value = ValueCache.get_for_value
    function_names = set()

    def get_unless_bypassed(cache, compute, *arguments):
        function_name = getattr(compute, "func", compute).__qualname__
        function_names.add(function_name)
        if function_name == bypassed_name:
            return compute(*arguments)
        return get_or_compute(cache, compute, *arguments)

    def get_for_value_unless_bypassed(cache, compute, value, variant):
        function_names.add(ValueCache.__name__)
        return compute() if bypassed_name == ValueCache.__name__ else get_for_value(cache, compute, value, variant)

    with (
        patch.object(IdentityCache, "get_or_compute", get_unless_bypassed),
        patch.object(ValueCache, "get_for_value", get_for_value_unless_bypassed),
    ):
        yield function_names

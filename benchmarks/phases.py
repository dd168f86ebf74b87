"""The profile of a JSON report and of a check, by phase."""

import cProfile
import json
import pstats

import daglens
from daglens.analysis.findings import collect_findings
from daglens.engines.dagu.expansion import expand_step
from daglens.engines.dagu.steps import build_step
from daglens.engines.loading import build_project, resolve_project
from daglens.inputs.discovery import discover_projects
from daglens.render.json_report import build_json_report
from daglens.resolver.yaml_reader import BaseYamlReader
from tests import samples

from . import workflows
from .client_timings import create_temporary_project
from .context import print_header, print_row

#: For each phase, its function and the functions whose time is subtracted because they have a phase of their own.
_PHASES = {
    "Find and classify the files": (discover_projects,),
    "Read YAML": (BaseYamlReader.read,),
    "Expand actions and custom types": (expand_step,),
    "Merge and check steps": (build_step, expand_step),
    "Root settings, names and edges": (resolve_project, BaseYamlReader.read, build_step, build_project),
    "Find secrets": (build_project,),
    "Findings": (collect_findings,),
    "Encode JSON": (json.dumps,),
}


def measure_phases(context):
    """Print each phase's share of the time, under cProfile and without the time of imports."""
    files = samples.encode_files(workflows.generate_single_workflow_project("layered", 1_000, context.random))
    report_stats = _profile_call(lambda: json.dumps(build_json_report(resolve_project(files, "base.yaml"))))
    with create_temporary_project(workflows.generate_multi_workflow_project(200, context.random)) as directory:
        check_stats = _profile_call(lambda: daglens.check_project(directory))
    print_header("Share of the time", "JSON report of 1,000 steps", "Check of 200 files")
    shares_by_phase = {
        label: [_get_share(stats, *functions) for stats in (report_stats, check_stats)]
        for label, functions in _PHASES.items()
    }
    shares_by_phase["Mask and build the output"] = [
        1 - sum(shares) for shares in zip(*shares_by_phase.values(), strict=True)
    ]
    shares_by_phase["The costliest single function"] = list(map(_get_top_share, (report_stats, check_stats)))
    for label, shares in shares_by_phase.items():
        print_row(label, *(f"{share:.0%}" for share in shares))


def _profile_call(action):
    action()  # Loads the modules that are imported on first use.
    profile = cProfile.Profile()
    profile.runcall(action)
    return pstats.Stats(profile)


def _get_share(stats, function, *excluded_functions):
    """Return the cumulative time of `function`, less that of `excluded_functions`, as a fraction of the total."""
    seconds = _get_cumulative_seconds(stats, function)
    return (seconds - sum(_get_cumulative_seconds(stats, other) for other in excluded_functions)) / stats.total_tt


def _get_cumulative_seconds(stats, function):
    code = function.__code__
    _, _, _, cumulative_seconds, _ = stats.stats.get((code.co_filename, code.co_firstlineno, code.co_name), [0] * 5)
    return cumulative_seconds


def _get_top_share(stats):
    return max(own_seconds for _, _, own_seconds, _, _ in stats.stats.values()) / stats.total_tt

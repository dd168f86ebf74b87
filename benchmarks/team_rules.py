"""The cost of team rules, against that of one resolve."""

from daglens.analysis.findings import collect_findings
from daglens.engines.loading import resolve_project
from daglens.inputs.bundle import Bundle
from daglens.inputs.finding_settings import build_finding_settings
from daglens.resolver.config_file import ConfigFile
from tests import samples

from .client_timings import create_temporary_project, measure_best_milliseconds, measure_command
from .context import print_header, print_row
from .suites import generate_inputs

#: One rule of each kind.
_RULES = """rules = [
  {id = "needs-timeout", field = "timeout_sec", required = true},
  {id = "short-timeout", field = "timeout_sec", min = 10, max = 60},
  {id = "few-retries", field = "retry_policy.limit", max = 1},
  {id = "no-sudo", field = "run", forbidden = true, pattern = "sudo "},
  {id = "known-region", field = "env.REGION", one_of = ["eu", "us"], path = "*.yaml"},
  {id = "described", field = "description", required = true, step_type = "run"},
  {id = "never-ignored", field = "continue_on", forbidden = true, label = "prod"},
  {id = "handler-timeout", on = "handlers", field = "timeout_sec", required = true},
  {id = "alerts", on = "workflows", field = "handler_on.failure", required = true},
  {id = "ends-in-time", on = "workflows", field = "worst_case_duration", max = "1h"},
]
"""


def measure_team_rules(context):
    """Time ten team rules, with the resolve and the advice that they need, against one resolve."""
    print_header("Input", "Findings", "One resolve (ms)", "With advice and rules (ms)", "Ratio", "`daglens check` (ms)")
    for label, files in generate_inputs(context.random, step_counts=(1_000,), file_counts=(1_000,)):
        bundle = Bundle(samples.encode_files(files), "base.yaml", config=ConfigFile("daglens.toml", _RULES))
        resolve_duration, rules_duration = _measure_in_process(bundle)
        with create_temporary_project(files | {"daglens.toml": _RULES}) as directory:
            command_duration = measure_command("check", directory, should_fail=True)
        ratio = f"{rules_duration / resolve_duration:.1f}x"
        print_row(label, len(_evaluate_bundle(bundle)), resolve_duration, rules_duration, ratio, command_duration)


def _evaluate_bundle(bundle):
    project = resolve_project(bundle.files, bundle.base)
    return collect_findings(project, build_finding_settings(bundle, project), can_read_secrets=True).rule_findings


def _measure_in_process(bundle):
    resolve_duration = measure_best_milliseconds(lambda: resolve_project(bundle.files, bundle.base))
    return resolve_duration, measure_best_milliseconds(lambda: _evaluate_bundle(bundle))

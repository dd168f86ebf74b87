"""Formats a simulated run for a terminal. `click.echo` strips the colours from any other output."""

from collections.abc import Iterator

from click import style

from daglens.resolver.simulation import Status
from daglens.resolver.text_format import escape_controls, truncate_line

from .view import STATUS_ICONS, STATUS_WORDS, ReasonView, RunOutcome, SimulationView, StepOutcome

_STATUS_COLORS = {
    Status.RUNNING: "blue",
    Status.SUCCEEDED: "green",
    Status.PARTIALLY_SUCCEEDED: "yellow",
    Status.FAILED: "red",
    Status.ABORTED: "magenta",
}
_MAX_NAME_LENGTH = 40


def iter_simulation_lines(view: SimulationView) -> Iterator[str]:
    """Yield the styled lines of the run's status, of each step and handler, and of the assumptions."""
    yield from _iter_run_lines(view.run)
    if view.assumptions:
        yield ""
        yield style("Assumed", bold=True)
        yield from (f"  {_format_sentence(assumption)}" for assumption in view.assumptions)


def _iter_run_lines(run: RunOutcome) -> Iterator[str]:
    elapsed = f" after {run.elapsed_text}" if run.elapsed_text else ""
    status = style(STATUS_WORDS[run.status], fg=_STATUS_COLORS.get(run.status), bold=True)
    yield f"{style(escape_controls(run.name), bold=True)}: {status}{elapsed}"
    for reason in run.reasons:
        yield from (f"  {line}" for line in _iter_reason_lines(reason))
    name_width = max((len(_format_name(step)) for step in run.steps.values()), default=0)
    if run.steps:
        yield ""
    for step in run.steps.values():
        yield from (f"  {line}".rstrip() for line in _iter_step_lines(step, name_width))


def _iter_step_lines(step: StepOutcome, name_width: int) -> Iterator[str]:
    color = _STATUS_COLORS.get(step.status)
    status = style(STATUS_WORDS[step.status], fg=color) + (f", {step.attempts_text}" if step.attempts_text else "")
    yield f"{style(STATUS_ICONS[step.status], fg=color)} {_format_name(step):{name_width}}  {status}"
    if step.is_notable:
        for reason in step.reasons:
            yield from (f"    {line}" for line in _iter_reason_lines(reason))
    for child_run in step.child_runs:
        if any(child_step.is_notable for child_step in child_run.steps.values()):
            yield from (f"    │ {line}" for line in _iter_run_lines(child_run) if line)


def _iter_reason_lines(reason: ReasonView) -> Iterator[str]:
    yield _format_sentence(reason.text)
    if setting := reason.setting:
        yield style(escape_controls(f"  {setting.key}: {setting.value_text}  ({setting.origin_text})"), dim=True)


def _format_name(step: StepOutcome) -> str:
    return "  " * step.depth + truncate_line(step.key if step.event else step.title, _MAX_NAME_LENGTH)


def _format_sentence(text: str) -> str:
    return escape_controls(text.replace("`", ""))

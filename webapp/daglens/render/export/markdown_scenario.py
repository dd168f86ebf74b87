"""Render a simulated scenario as Markdown: what happens to the run and to each step, and which setting decides it."""

from collections.abc import Iterator

from daglens.resolver.explanation import format_count

from ..markdown_text import format_inline_code, format_message, format_table
from ..panel_lines import join_notes
from ..simulation.view import STATUS_WORDS, ReasonView, StepOutcome
from ..widget_scenario import WidgetScenario
from .markdown_panel import format_origin


def iter_scenario_blocks(scenario: WidgetScenario, step_links: dict[str, str]) -> Iterator[str]:
    """Yield the blocks of the section on `scenario`. `step_links` has the Markdown link of each step by its key."""
    run = scenario.simulation.run
    yield "## Scenario"
    elapsed = f" after {run.elapsed_text}" if run.elapsed_text else ""
    outcome = join_notes(f"{STATUS_WORDS[run.status]}{elapsed}", _format_reasons(run.reasons))
    facts = "; ".join(map(format_message, scenario.facts)) or "every step succeeds"
    yield f"- **If:** {facts}\n- **The run:** {outcome}"
    rows, omitted_count = scenario.list_notable_rows()
    if rows:
        cells = [
            (
                format_inline_code(f"{child_name} › {step.title}") if child_name else step_links[step.key],
                format_outcome(step),
                _format_reasons(step.reasons),
            )
            for child_name, step in rows
        ]
        yield format_table(("Step", "Outcome", "Why"), cells)
    if omitted_count:
        yield f"And {format_count(omitted_count, 'more step')}. The table of steps has every outcome."
    if scenario.simulation.assumptions:
        yield "Assumptions:"
        yield "\n".join(f"- {format_message(assumption)}" for assumption in scenario.simulation.assumptions)


def format_outcome(step: StepOutcome) -> str:
    """Return the status of `step`, and its number of attempts if there are several."""
    return ", ".join(filter(None, (STATUS_WORDS[step.status], step.attempts_text)))


def _format_reasons(reasons: list[ReasonView]) -> str:
    parts = []
    for reason in reasons:
        parts.append(format_message(reason.text))
        if setting := reason.setting:
            parts.append(
                f"({format_inline_code(f'{setting.key}: {setting.value_text}')}, {format_origin(setting.origin)})"
            )
    return " ".join(parts)

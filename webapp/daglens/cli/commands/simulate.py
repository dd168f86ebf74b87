"""`daglens simulate`."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import click

from ..options import (
    EXISTING_PATH,
    CommandT,
    with_base_option,
    with_engine_option,
    with_format_option,
    with_show_secrets_option,
)
from ..output import CommandError, get_json_indent, print_text, translate_input_errors

#: For each option that describes a step: its key in the scenario's JSON, and the parser of the text after `=`.
_STEP_OPTIONS: dict[str, tuple[str, Callable[[str], object]]] = {
    "fail": ("exit_codes", lambda codes: [int(code) for code in codes.split(",")]),
    "route": ("value", str),
    "stdout": ("stdout", str),
    "duration": ("duration_sec", float),
}


def _with_repeated_option(name: str, metavar: str, help_text: str) -> Callable[[CommandT], CommandT]:
    return click.option(f"--{name}", multiple=True, metavar=metavar, help=help_text)


@click.command(short_help="Print how a run ends if some steps fail.")
@click.argument("path", type=EXISTING_PATH)
@_with_repeated_option("fail", "STEP[=CODES]", "The step exits with 1, or with one code for each attempt, as in 3,3,0.")
@_with_repeated_option("timeout", "STEP", "The step's command never exits.")
@_with_repeated_option("skip", "STEP", "A precondition of the step is not met.")
@_with_repeated_option("route", "ROUTER=VALUE", "The router has this value.")
@_with_repeated_option("stdout", "STEP=TEXT", "The step writes this text.")
@_with_repeated_option("duration", "STEP=SECONDS", "Each attempt of the step takes this long.")
@_with_repeated_option("param", "NAME=VALUE", "The run is started with this parameter.")
@click.option("--scenario", "scenario_file", type=click.File("rb"), help="A scenario in the API's JSON. - is stdin.")
@click.option("--workflow", metavar="NAME", help="The workflow to run, if PATH has several.")
@with_format_option("text", "json", help="The output format.")
@with_base_option
@with_engine_option
@with_show_secrets_option
def simulate(
    path: Path,
    scenario_file: IO[bytes] | None,
    workflow: str | None,
    output_format: str,
    base: Path | None,
    engine: str | None,
    show_secrets: bool,
    **arguments: tuple[str, ...],
) -> None:
    """Print how a run ends if some steps fail, time out or are skipped, and why. Nothing is run.

    PATH is a workflow file or a directory. Every other step succeeds. Options can be repeated.

    \b
    STEP is a step's name or id, or one of:
      on:failure    a handler
      child#build   a step of a workflow that the run calls
    """
    from daglens.inputs.scenario_json import parse_scenario_json
    from daglens.render.simulation.json_report import build_simulation_json
    from daglens.render.simulation.text import iter_simulation_lines
    from daglens.services.simulation import SimulationRequest, simulate_path

    with translate_input_errors():
        scenario = parse_scenario_json(_read_scenario_file(scenario_file))
        scenario = scenario.merge(parse_scenario_json(_convert_arguments(arguments)))
        view = simulate_path(path, base, SimulationRequest(scenario, workflow, engine, show_secrets))
    if view.warnings:
        raise CommandError(" ".join(view.warnings))
    if output_format == "json":
        click.echo(json.dumps(build_simulation_json(view), indent=get_json_indent()))
    else:
        print_text("\n".join(iter_simulation_lines(view)))


def _read_scenario_file(file: IO[bytes] | None) -> object:
    try:
        return json.load(file) if file else {}
    except (ValueError, RecursionError) as error:
        raise click.BadParameter(f"It is not JSON: {error}", param_hint="--scenario") from None


def _convert_arguments(arguments: dict[str, tuple[str, ...]]) -> dict[str, Any]:
    """Return the scenario, as JSON data, that the values of the repeated options describe."""
    steps: dict[str, dict[str, object]] = {}
    for option in ("timeout", "skip"):
        for step in arguments[option]:
            steps.setdefault(step, {})[option] = True
    for option, (key, parse) in _STEP_OPTIONS.items():
        for argument in arguments[option]:
            step, text = _split_assignment(option, argument, default="1" if option == "fail" else None)
            try:
                steps.setdefault(step, {})[key] = parse(text)
            except ValueError:
                raise click.BadParameter(f"{text!r} is not a number.", param_hint=f"--{option}") from None
    return {"steps": steps, "params": dict(_split_assignment("param", argument) for argument in arguments["param"])}


def _split_assignment(option: str, argument: str, default: str | None = None) -> tuple[str, str]:
    name, separator, value = argument.partition("=")
    if separator:
        return name, value
    if default is None:
        raise click.BadParameter(f"{argument!r} has no '=' and value.", param_hint=f"--{option}")
    return name, default

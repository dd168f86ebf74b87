"""Arguments and options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from daglens.engines.registry import ENGINES

CommandT = TypeVar("CommandT", bound=Callable[..., Any])

EXISTING_PATH = click.Path(exists=True, path_type=Path)
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
ENGINE_CHOICE = click.Choice(list(ENGINES))

with_paths_argument = click.argument("paths", nargs=-1, required=True, type=EXISTING_PATH, metavar="PATH...")
with_base_option = click.option(
    "--base",
    type=EXISTING_FILE,
    help="The base file. By default the one in daglens.toml, or the nearest base.yaml in or above the directory.",
)
with_engine_option = click.option(
    "--engine",
    type=ENGINE_CHOICE,
    help="The engine or release. By default the one in daglens.toml, or the newest Dagu.",
)
with_show_secrets_option = click.option("--show-secrets", is_flag=True, help="Show secrets instead of masking them.")


def with_format_option(*format_names: str, **settings: Any) -> Callable[[CommandT], CommandT]:
    """Return a `--format` option, passed as `output_format`. The first of `format_names` is the default."""
    choice = click.Choice(format_names)
    return click.option(
        "--format", "output_format", type=choice, default=format_names[0], show_default=True, **settings
    )

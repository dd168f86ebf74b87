"""Printing results and errors."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import click

from daglens.inputs.errors import InputError
from daglens.resolver.limits import LimitError
from daglens.resolver.problems import Problem
from daglens.resolver.text_format import escape_controls


class CommandError(click.ClickException):
    """The command cannot be carried out. Click prints the message and exits with 2."""

    exit_code = 2

    def __init__(self, message: str) -> None:
        super().__init__(escape_controls(message))


@contextmanager
def translate_input_errors() -> Iterator[None]:
    """Turn an `InputError` or a `LimitError` into a `CommandError`."""
    try:
        yield
    except (InputError, LimitError) as error:
        raise CommandError(str(error)) from None


def exit_on_oversized_files(errors: Sequence[Problem]) -> None:
    """Raise a `CommandError` with `errors`, if there are any: the output that was printed lacks their files."""
    if errors:
        raise CommandError(" ".join(error.message for error in errors))


def print_text(text: str) -> None:
    """Print `text` to stdout, in colour only on a terminal, with `?` for characters that its encoding lacks."""
    encoding = sys.stdout.encoding
    click.echo(text.encode(encoding, "replace").decode(encoding), color=False if os.environ.get("NO_COLOR") else None)


def print_status(message: str) -> None:
    """Print `message` to stderr, with control characters escaped."""
    click.echo(escape_controls(message), err=True)


def get_json_indent() -> int | None:
    """Return the indent of JSON output: 2 on a terminal, and None, for one line, in a pipe."""
    return 2 if sys.stdout.isatty() else None

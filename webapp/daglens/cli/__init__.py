"""The `daglens` command. Only the subcommand that runs is imported, which keeps start-up short."""

import atexit
import gc
from importlib import import_module
from pathlib import Path

import click


class _LazyCommandGroup(click.Group):
    """A group whose subcommands are the modules in `commands/`."""

    def invoke(self, ctx: click.Context) -> object:
        # Importing and resolving allocate many objects and almost no garbage, so collections only cost time, during the
        # run and at exit. `make benchmark ARGS="interfaces --default-gc"` measures the difference.
        gc.set_threshold(1_000_000, 20, 20)
        atexit.register(gc.freeze)
        return super().invoke(ctx)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(path.stem for path in (Path(__file__).parent / "commands").glob("[a-z]*.py"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = getattr(import_module(f"{__name__}.commands.{cmd_name}"), cmd_name)
        return command


@click.group(cls=_LazyCommandGroup)
@click.version_option(package_name="daglens")
def main() -> None:
    """See what each step of a Dagu or Cannectors workflow will really do, and which line decided that."""

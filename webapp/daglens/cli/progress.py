"""A progress spinner for long runs. A short run, or one without a terminal, shows and imports nothing."""

import sys
from threading import Timer
from typing import TYPE_CHECKING, Self

from daglens.resolver.text_format import escape_controls

if TYPE_CHECKING:
    from rich.live import Live

_DELAY_SECONDS = 0.5


class ProgressIndicator:
    """A context manager that shows `status_text` and the elapsed time on stderr, and erases the line on exit."""

    def __init__(self, status_text: str) -> None:
        self.status_text = status_text
        self._timer = Timer(_DELAY_SECONDS, self._start_spinner)
        self._live: Live | None = None

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            self._timer.start()
        return self

    def __exit__(self, *exception_info: object) -> None:
        self._timer.cancel()
        if self._timer.is_alive():
            self._timer.join()
        if self._live:
            self._live.stop()

    def _start_spinner(self) -> None:
        """Start a transient spinner on stderr that shows `status_text` and the elapsed seconds."""
        from rich.console import Console
        from rich.live import Live
        from rich.spinner import Spinner
        from rich.text import Text

        spinner = Spinner("dots")
        console = Console(stderr=True)
        start_time = console.get_time() - _DELAY_SECONDS

        def update_spinner() -> Spinner:
            elapsed_seconds = console.get_time() - start_time
            spinner.update(text=Text(f"{escape_controls(self.status_text)} · {elapsed_seconds:.0f} s"))
            return spinner

        self._live = Live(get_renderable=update_spinner, console=console, transient=True, refresh_per_second=8)
        self._live.start(refresh=True)

"""Configure Jinja with DAG Lens's filters and globals, for the web app and for output that is rendered without it."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from jinja2.bccache import Bucket, BytecodeCache, FileSystemBytecodeCache
from markupsafe import Markup

from daglens.analysis.inherited_handlers import count_own_steps
from daglens.assets import get_asset_directory
from daglens.engines.registry import ENGINES
from daglens.resolver.explanation import format_count
from daglens.resolver.text_format import LAYER_NAMES, SEVERITY_ICONS, escape_controls, format_inline

from . import link_html, panel_html
from .simulation.view import STATUS_ICONS, STATUS_WORDS

#: Printable ASCII, tab and line feed.
_PLAIN_BYTES = bytes(range(0x20, 0x7F)) + b"\t\n"


def configure_environment(environment: Environment) -> Environment:
    """Add the shared filters, globals and options to `environment`, and return it."""
    environment.undefined = StrictUndefined
    environment.trim_blocks = True
    environment.lstrip_blocks = True
    environment.filters.update(
        insert_word_breaks=insert_word_breaks,
        format_inline=format_inline,
        format_count=format_count,
        format_message_html=format_message_html,
        shorten_path=link_html.shorten_path,
        escape_controls=escape_controls,
    )
    environment.globals.update(STATUS_ICONS=STATUS_ICONS, STATUS_WORDS=STATUS_WORDS)
    environment.globals.update(
        ENGINES=ENGINES,
        LAYER_NAMES=LAYER_NAMES,
        SEVERITY_ICONS=SEVERITY_ICONS,
        count_own_steps=count_own_steps,
        link_html=link_html,
        panel_html=panel_html,
    )
    return environment


class _DedentingLoader(FileSystemLoader):
    """Reduces indentation to one space. A page repeats some templates for every workflow, so indentation adds up."""

    def get_source(self, environment: Environment, template: str) -> tuple[str, str, Callable[[], bool]]:
        source, path, is_up_to_date = super().get_source(environment, template)
        return re.sub(r"\n +", "\n ", source), path, is_up_to_date


class _TemplateCache(BytecodeCache):
    """Stores compiled templates in Jinja's private temporary directory. Compiling takes longer than a small export.

    Each access creates the directory and checks its owner again, because the system may delete it while a server runs.
    If it is unusable, templates are compiled as if there were no cache.
    """

    _FILE_PATTERN = "daglens-%s.cache"

    def get_source_checksum(self, source: str) -> str:
        """Return a checksum that also changes with Jinja's version, and with the options that this module sets."""
        return super().get_source_checksum(f"{jinja2.__version__} {Path(__file__).stat().st_mtime_ns} {source}")

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError, RuntimeError):
            FileSystemBytecodeCache(pattern=self._FILE_PATTERN).load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError, RuntimeError):
            FileSystemBytecodeCache(pattern=self._FILE_PATTERN).dump_bytecode(bucket)


@cache
def get_template_environment() -> Environment:
    """Return the shared environment for templates that are rendered outside a Flask request."""
    loader = _DedentingLoader(get_asset_directory("templates"))
    environment = Environment(loader=loader, autoescape=True, auto_reload=False, bytecode_cache=_TemplateCache())
    return configure_environment(environment)


def render_standalone_template(template_name: str, **context: object) -> Markup:
    """Render a template without Flask. The result may go to a terminal, so all control characters are escaped."""
    html = get_template_environment().get_template(template_name).render(context)
    return Markup(escape_html_controls(html))


def get_macros(template_name: str) -> Any:
    """Return an object whose attributes are the macros of a template."""
    return get_template_environment().get_template(template_name).module


def escape_html_controls(html: str) -> str:
    """Return `html` with its control characters as visible symbols."""
    # Deleting bytes is several times faster than a search with a pattern, and leaves few characters to test.
    unusual_text = html.encode(errors="replace").translate(None, _PLAIN_BYTES).decode()
    if escape_controls(unusual_text) != unusual_text:
        html = escape_controls(html)
    # `escape_controls` writes some characters as `<U+202E>`, which must not start a tag.
    return html.replace("<U+", "&lt;U+")


def format_message_html(message: str) -> Markup:
    """Return `message` as escaped HTML, with the text between backticks in `<code>` elements."""
    return Markup(panel_html.format_message(message))


def insert_word_breaks(key: str) -> Markup:
    """Return `key` as escaped HTML that can wrap after each dot and underscore."""
    return Markup(panel_html.format_key(key))

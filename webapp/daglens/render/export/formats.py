"""Define the export formats, each with a function that renders workflows as the content of one file."""

from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any, NamedTuple

from daglens.graph.diagram import build_diagram
from daglens.graph.dot import to_dot
from daglens.graph.mermaid import describe_exceeded_mermaid_limit, to_mermaid
from daglens.resolver.model import Workflow
from daglens.resolver.problems import quote_code

from ..effective_yaml import render_effective_yaml
from ..images import describe_load_failure
from .job import EXPORT_MARKER, ExportJob


class ExportFormat(NamedTuple):
    """An export format.

    `write(job, workflows)` returns the content of one file. It receives exactly one workflow unless
    `supports_multiple_workflows`. `write_site(job)` yields the names and contents of the files of a directory export;
    without it, that has one file from `write` for each workflow.
    """

    title: str
    suffix: str
    media_type: str
    write: Callable[[ExportJob, list[Workflow]], str | bytes]
    supports_multiple_workflows: bool = False
    write_site: Callable[[ExportJob], Iterator[tuple[str, str]]] | None = None
    supports_scenario: bool = False


def _import_lazily(module_name: str, function_name: str) -> Callable[..., Any]:
    """Return a function of a sibling module, which is imported on the first call. An export needs only one format."""
    return lambda *arguments: getattr(import_module(f".{module_name}", __package__), function_name)(*arguments)


def _render_mermaid(job: ExportJob, workflows: list[Workflow]) -> str:
    """Render the only element of `workflows` as Mermaid, with the marker comment on the second line."""
    [workflow] = workflows
    diagram = build_diagram(workflow, job.secrets)
    declaration, *statements = to_mermaid(diagram, is_horizontal=job.is_horizontal)
    lines = [declaration, f"  %% {_format_marker_comment(workflow)}", *statements]
    if excess := describe_exceeded_mermaid_limit(diagram, lines):
        lines.insert(2, f"  %% This diagram {excess}")
        job.warnings.append(f"The diagram of {quote_code(workflow.id)} {excess}")
    return _join_lines(lines)


def _render_dot(job: ExportJob, workflows: list[Workflow]) -> str:
    """Render the only element of `workflows` as DOT, with the marker comment on the second line."""
    [workflow] = workflows
    declaration, *statements = to_dot(build_diagram(workflow, job.secrets), is_horizontal=job.is_horizontal)
    return _join_lines([declaration, f"  // {_format_marker_comment(workflow)}", *statements])


def _render_yaml(job: ExportJob, workflows: list[Workflow]) -> str:
    """Render each of `workflows` as a document of effective YAML that starts with the marker comment."""
    documents = [
        _join_lines([f"# {_format_marker_comment(workflow)}", *render_effective_yaml(workflow, job.secrets)])
        for workflow in workflows
    ]
    return "---\n".join(documents)


def _format_marker_comment(workflow: Workflow) -> str:
    """Return `EXPORT_MARKER`, followed by a warning if the engine rejects `workflow`."""
    return f"{EXPORT_MARKER}. {describe_load_failure(workflow)}".rstrip()


def _join_lines(lines: list[str]) -> str:
    return "\n".join(lines) + "\n"


#: Keyed by the name that the command line and the HTTP API accept.
FORMATS = {
    "html": ExportFormat(
        "HTML",
        ".html",
        "text/html",
        _import_lazily("html", "render_file"),
        supports_multiple_workflows=True,
        write_site=_import_lazily("html", "render_site"),
        supports_scenario=True,
    ),
    "svg": ExportFormat("SVG", ".svg", "image/svg+xml", _import_lazily("image_files", "render_svg")),
    "png": ExportFormat("PNG", ".png", "image/png", _import_lazily("image_files", "render_png")),
    "mermaid": ExportFormat("Mermaid", ".mmd", "text/vnd.mermaid", _render_mermaid),
    "dot": ExportFormat("DOT", ".dot", "text/vnd.graphviz", _render_dot),
    "markdown": ExportFormat(
        "Markdown",
        ".md",
        "text/markdown",
        _import_lazily("markdown", "render_file"),
        supports_multiple_workflows=True,
        write_site=_import_lazily("markdown", "render_site"),
        supports_scenario=True,
    ),
    "yaml": ExportFormat("YAML", ".yaml", "application/yaml", _render_yaml, supports_multiple_workflows=True),
}

"""The HTML of origins, and of links to source lines, steps and workflows. Every argument is escaped here."""

from functools import lru_cache
from html import escape
from typing import Protocol

from daglens.engines.detection import BASE_FILE_LAYOUT
from daglens.resolver.model import Step, Workflow
from daglens.resolver.text_format import LAYER_NAMES, escape_controls
from daglens.resolver.values import Layer, Origin, Span, get_host_location

_LAYER_HTML = {layer: f'<span class="layer {layer}">{name}</span>' for layer, name in LAYER_NAMES.items()}


class LinkView(Protocol):
    """The page that a link is on: the web app's `PageContext`, or a `WidgetView` outside a request."""

    @property
    def page(self) -> str:
        """The kind of page, such as "graph" or "widget"."""

    @property
    def workflow(self) -> Workflow | None:
        """The workflow whose graph the page shows."""

    @property
    def step_key_prefix(self) -> str:
        """The prefix that the graph's cards add to the keys of the steps of `workflow`."""

    def build_source_url(self, span: Span, workflow: Workflow | None = None, step: Step | None = None) -> str | None:
        """Return the URL of the source at `span`, or None if it has none."""

    def build_step_url(self, workflow: Workflow, step: Step | None) -> str:
        """Return the URL of `step`, or of the workflow's own settings if it is None."""

    def build_url(self, *, w: str) -> str | None:
        """Return the URL of the workflow with the id `w`, or None if it has none."""


def shorten_path(path: str) -> str:
    """Return the file name in `path`, preceded by its directory if it is a workspace's base file."""
    component_count = 2 if BASE_FILE_LAYOUT.parse_workspace_name(path) else 1
    return "/".join(path.split("/")[-component_count:])


@lru_cache(maxsize=256)
def _format_short_path(path: str) -> str:
    return escape(shorten_path(path))


_escape_path = lru_cache(maxsize=256)(escape)


def format_swap_attributes(view: LinkView, regions: str, params: str) -> str:
    """Return the attributes that make a link on a graph page reload only `regions` and change only `params`.

    Both are space-separated.
    """
    if view.page not in ("graph", "changes"):
        return ""
    return f' data-regions="{escape(regions)}" data-params="{escape(params)}"'


def format_source_swap_attributes(view: LinkView) -> str:
    """Return the attributes that make a link on the graph page reload only the source pane."""
    return format_swap_attributes(view, "source", "file line effective") if view.page == "graph" else ""


def format_location(view: LinkView, span: Span, workflow: Workflow | None = None, step: Step | None = None) -> str:
    """Return `span` as `file:line`, linked to the source if `view` has a URL for it."""
    host_path, host_line = get_host_location(span.file, span.line)
    title = f"{_escape_path(host_path)}:{host_line}"
    attributes = f'title="{title}"'
    if url := view.build_source_url(span, workflow, step):
        attributes = f'href="{escape(url)}" title="Open {title}"{format_source_swap_attributes(view)}'
    return f'<a class="location" {attributes}><span>{_format_short_path(span.file)}</span>:{span.line}</a>'


def format_layer(layer: Layer) -> str:
    """Return the coloured label of `layer`."""
    return _LAYER_HTML[layer]


def format_origin(view: LinkView, origin: Origin) -> str:
    """Return the layer of `origin`, and its location if it has one."""
    layer = _LAYER_HTML[origin.layer]
    return f"{layer} {format_location(view, origin.span)}" if origin.span else layer


def format_step_link(view: LinkView, workflow: Workflow, step: Step | None) -> str:
    """Return a link to `step`, or to the workflow's own settings if `step` is None."""
    attributes = f'href="{escape(view.build_step_url(workflow, step))}"'
    if view.page in ("graph", "widget") and workflow is view.workflow:
        attributes += f' data-step="{escape(view.step_key_prefix + step.key) if step else ""}"'
    return f"<a {attributes}>{escape(escape_controls(step.title)) if step else 'workflow settings'}</a>"


def format_workflow_link(view: LinkView, workflow_id: str, name: str) -> str:
    """Return a link to a workflow, or `name` in bold if `view` has no URL for it."""
    url = view.build_url(w=workflow_id)
    return f'<a href="{escape(url)}">{escape(name)}</a>' if url else f"<b>{escape(name)}</b>"

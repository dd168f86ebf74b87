"""Render one workflow as self-contained HTML: its graph, and a panel for each step and for its own settings.

A page can contain any number of widgets. It must include their assets once, at any position:

    render_widget(project_view, workflow, project_view.project.secrets)
    render_linked_assets(lambda path: url_for("static", filename=path))  # Under the app's content security policy.
    render_inline_assets()                                               # In a standalone page.

A widget is a `<daglens-graph>` element that contains inert templates. Its script builds a shadow root from them when
the element approaches the viewport, so a page can have hundreds, and markup that is inserted later needs no
initialization call. It uses the dark theme if the surrounding text is light. It keeps the key of the selected step in
`data-step`, and dispatches a `daglens:select` event.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from markupsafe import Markup

from daglens.analysis.lookup import NameLookupError, find_step
from daglens.assets import get_asset_directory
from daglens.graph.cards import StepCardFactory
from daglens.graph.legend import build_legend
from daglens.graph.size_fallback import draw_size_limited_graph
from daglens.graph.svg import to_svg
from daglens.resolver.model import Step, Workflow
from daglens.resolver.problems import filter_errors
from daglens.resolver.project import Project
from daglens.resolver.secrets import Secrets
from daglens.resolver.values import Span

from .masked import mask_problems
from .project_view import ProjectView
from .templating import escape_html_controls, get_macros, render_standalone_template
from .widget_element import WidgetSize, build_graph_attributes, render_element
from .widget_panels import SharedRows, render_panel_templates
from .widget_scenario import WidgetScenario

_STYLESHEET_PATHS = [f"css/{name}.css" for name in ("base", "graph", "panel", "what_if", "schedule", "widget")]
_SCRIPT_PATHS = ["js/graph_common.js", "js/widget_element.js", "js/widget.js", "js/schedule_widget.js"]
_MAX_LISTED_ERRORS = 20
#: The number of errors for which a widget reserves height. The list of notices scrolls.
_MAX_VISIBLE_ERRORS = 2


class WidgetLinks(NamedTuple):
    """Functions that return the URL of a source location, and of a workflow by its id. None renders as plain text."""

    source_url: Callable[[Span], str | None] = lambda span: None
    workflow_url: Callable[[str], str | None] = lambda workflow_id: None


NO_LINKS = WidgetLinks()


class WidgetView(NamedTuple):
    """The `view` argument of the shared macros outside a request. It mirrors part of the web app's `PageContext`."""

    project_view: ProjectView
    workflow: Workflow | None
    links: WidgetLinks = NO_LINKS
    page: str = "widget"
    step_key_prefix: str = ""

    @property
    def project(self) -> Project:
        """The resolved project."""
        return self.project_view.project

    def build_source_url(self, span: Span, workflow: Workflow | None = None, step: Step | None = None) -> str | None:
        """Return the URL of `span`, or None if it has none. Ignores `workflow` and `step`."""
        return self.links.source_url(span)

    def build_step_url(self, workflow: Workflow, step: Step | None) -> str:
        """Return a placeholder URL. The widget's script handles clicks on step links."""
        return "#"

    def build_url(self, w: str) -> str | None:
        """Return the URL of the workflow with the id `w`, or None. `w` is the name of the app's query parameter."""
        return self.links.workflow_url(w)


def render_widget(
    project_view: ProjectView,
    workflow: Workflow,
    secrets: Secrets,
    *,
    step: str | None = None,
    scenario: WidgetScenario | None = None,
    is_horizontal: bool = False,
    links: WidgetLinks = NO_LINKS,
    size: WidgetSize = "block",
    show_errors: bool = True,
    is_packed: bool = False,
    shared_rows: SharedRows | None = None,
) -> Markup:
    """Return the `<daglens-graph>` element for `workflow`, masked with `secrets`.

    `step` is the key, name or id of the initially selected step, or "" for the workflow's own settings.
    With a `scenario`, the cards and panels show its outcome, and the default selection is the workflow.
    With the `size` "block", the widget is as wide as its container and sets its own height. With "fill", it takes the
    whole window, or the height in the page's `--daglens-height`. Disable `show_errors` if the page lists the errors.
    With `is_packed`, the content is stored in an attribute, which hides it from search indexers and other HTML readers.
    With `shared_rows`, the rows that it accepts are stored there instead, and the page must include them.
    """
    errors = filter_errors(workflow.problems) if show_errors else []
    selected_step = _find_selected_step(project_view, workflow, (step or "") if scenario else step)
    center_step = selected_step or (workflow.steps_by_key.get(scenario.first_failed_key or "") if scenario else None)
    card_factory = StepCardFactory(secrets, project_view.badges, statuses=scenario.card_statuses if scenario else None)
    drawing = draw_size_limited_graph(workflow, card_factory, center_step, is_horizontal=is_horizontal)
    view = WidgetView(project_view, workflow, links)
    frame = render_standalone_template(
        "export/widget.html",
        view=view,
        scenario=scenario,
        drawing=drawing,
        svg=Markup(to_svg(drawing.root_box, f"Steps of {workflow.name}", lambda card: "#")),
        legend=build_legend(drawing.root_box),
        errors=mask_problems(errors, secrets, max_count=_MAX_LISTED_ERRORS),
        error_count=len(errors),
    )
    content = [frame, "\n", render_panel_templates(view, workflow, shared_rows or SharedRows(secrets)), "\n"]
    if scenario:
        content.append(
            escape_html_controls(get_macros("widget/scenario.html").render_outcome_templates(view, scenario))
        )
    notice_count = min(len(errors), _MAX_VISIBLE_ERRORS) + len(workflow.notices) + bool(scenario)
    attributes = build_graph_attributes(
        drawing.root_box, selected_step.key if selected_step else "", size, notice_count
    )
    return render_element("daglens-graph", attributes, content, is_packed=is_packed)


def _find_selected_step(project_view: ProjectView, workflow: Workflow, requested_step: str | None) -> Step | None:
    """Return the step that `requested_step` names, None if it is "", or the default step if it is None or unknown."""
    if requested_step == "":
        return None
    if requested_step in workflow.steps_by_key:
        return workflow.steps_by_key[requested_step]
    if requested_step is not None:
        with suppress(NameLookupError):
            _, step = find_step([workflow], requested_step)
            return step
    return project_view.get_initial_step(workflow)


def render_linked_assets(build_static_url: Callable[[str], str]) -> Markup:
    """Return the tags that load the widget's assets. `build_static_url` maps a path under `static/` to its URL."""
    scripts = [Markup('<script defer src="{}"></script>').format(build_static_url(path)) for path in _SCRIPT_PATHS]
    return render_linked_styles(build_static_url) + Markup().join(scripts)


def render_linked_styles(build_static_url: Callable[[str], str]) -> Markup:
    """Return only the stylesheets of `render_linked_assets`, for a page that imports the scripts itself."""
    links = [Markup('<link rel="stylesheet" href="{}">').format(build_static_url(path)) for path in _STYLESHEET_PATHS]
    return _wrap_styles(Markup().join(links))


def render_inline_assets() -> Markup:
    """Return the widget's assets in a `<style>` and a `<script>` element."""
    return render_inline_styles() + Markup(f"<script>{get_inline_script()}</script>")


def render_inline_styles() -> Markup:
    """Return the part of `render_inline_assets` that must be in the page before its script runs."""
    return _wrap_styles(Markup(f"<style>{get_inline_styles()}</style>"))


def _wrap_styles(styles: Markup) -> Markup:
    """Return `styles` in a template, so that they apply to shadow roots and not to the page."""
    return Markup('<template id="daglens-styles">{}</template>').format(styles)


def get_inline_styles() -> str:
    """Return the widget's stylesheets, concatenated."""
    return "".join(map(read_static_text, _STYLESHEET_PATHS))


def get_inline_script() -> str:
    """Return the widget's scripts, concatenated."""
    return "".join(map(read_static_text, _SCRIPT_PATHS))


@cache
def read_static_text(path: str) -> str:
    """Return the file at `path` under `static/`, without indentation, blank lines and whole-line comments."""
    text = (get_asset_directory("static") / path).read_text(encoding="utf-8")
    return re.sub(r"(?m)^(?:\s+|//.*\n|/\*(?:(?!\*/).)*\*/\n)+", "", text)

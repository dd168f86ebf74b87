"""Draws a loaded example as widgets, for previews and docs sites."""

from typing import NamedTuple

from markupsafe import Markup

from daglens.analysis.findings import ProjectFindings
from daglens.engines.loading import build_project
from daglens.inputs.bundle import Bundle
from daglens.render.map_widget import render_map_widget
from daglens.render.project_view import ProjectView
from daglens.render.schedule_widget import render_schedule_widget
from daglens.render.widget import NO_LINKS, WidgetLinks, render_widget
from daglens.render.widget_scenario import build_widget_scenario
from daglens.resolver import limits
from daglens.resolver.engine import BaseSources
from daglens.resolver.model import Workflow
from daglens.resolver.secrets import NO_MASKING
from daglens.resolver.sources import Source

from .block_problems import select_workflow
from .checking import CheckOptions, ExampleGroup, ExampleResult
from .example import ExampleSnippet
from .options import MAP_VIEW, SCHEDULE_VIEW
from .span_mapping import SpanMapper


class WidgetStyle(NamedTuple):
    """How a frontend wants widgets. `show_errors`, `links` and `is_packed` are as in `render_widget`."""

    links: WidgetLinks = NO_LINKS
    show_secrets: bool = False
    show_errors: bool = False
    is_packed: bool = False
    #: The layout of a block without the `direction` option.
    is_horizontal: bool = False


class ExampleView(NamedTuple):
    """The project of one example. `workflows` are its own, without those that it calls in other files."""

    snippet: ExampleSnippet
    project_view: ProjectView
    workflows: list[Workflow]

    @classmethod
    def load(cls, result: ExampleResult, bundle: Bundle) -> "ExampleView":
        """Load the example of `result` again, with spans in its page, which is in `bundle`. Raise `LimitError`."""
        group = ExampleGroup(result.context, [result.snippet], bundle, CheckOptions(), limits.Budget())
        return cls.from_group(group, result.snippet)

    @classmethod
    def from_group_unmapped(cls, group: ExampleGroup, snippet: ExampleSnippet) -> "ExampleView":
        """Return the view of `snippet`, which is all of `group`, with spans relative to the code blocks."""
        view = ProjectView(group.settings_bundle, group.loaded.project)
        view.project_findings = group.findings
        return cls(snippet, view, group.loaded.workflows_by_path.get(snippet.path, []))

    @classmethod
    def from_group(cls, group: ExampleGroup, snippet: ExampleSnippet) -> "ExampleView":
        """Return the view of `snippet`, which is all of `group`, with spans in its page."""
        if not group.loaded.snippets:
            return cls.from_group_unmapped(group, snippet)
        project = group.loaded.project
        workflows = group.loaded.workflows_by_path.get(snippet.path, [])
        remap = SpanMapper(group.loaded.snippets).remap
        # Secret detection needs the documents. The text is omitted because the remapped spans do not refer to it.
        sources = {
            path: Source(remap(path), "", documents=remap(source.documents)) for path, source in project.sources.items()
        }
        policy = group.settings_bundle.mask_policy
        page_project = build_project(sources, BaseSources(), remap(project.workflows), remap(project.problems), policy)
        page_project.time_zone = project.time_zone
        view = ProjectView(group.settings_bundle, page_project)
        # Lint rules and waivers read the source text, so they come from the project that has it.
        findings = group.findings
        view.project_findings = ProjectFindings(
            lint_findings=remap(findings.lint_findings),
            rule_findings=remap(findings.rule_findings),
            waived={remap(problem): waiver for problem, waiver in findings.waived.items()},
        )
        return cls(snippet, view, remap(workflows))

    @property
    def selected_workflow(self) -> Workflow:
        """The workflow that the options select. The example must have workflows, and no option error."""
        return select_workflow(self.snippet, self.workflows)

    def render_widget(self, style: WidgetStyle, workflow: Workflow | None = None) -> Markup:
        """Return the widget that the options ask for, or with another of `workflows` its plain graph.

        The example must have workflows, and no option error. Raise `LimitError` at a limit.
        """
        options = self.snippet.options
        view, selected_workflow = self.project_view, self.selected_workflow
        secrets = NO_MASKING if style.show_secrets else view.project.secrets
        named_workflow = selected_workflow if options.workflow else None
        if options.view == MAP_VIEW:
            return render_map_widget(
                view, secrets, selected_workflow=named_workflow, links=style.links, is_packed=style.is_packed
            )
        if options.view == SCHEDULE_VIEW:
            workflows = [named_workflow] if named_workflow else None
            return render_schedule_widget(
                view, secrets, workflows=workflows, links=style.links, is_packed=style.is_packed
            )
        is_selected = workflow in (None, selected_workflow)
        scenario = None
        if is_selected and options.whatif is not None:
            scenario = build_widget_scenario(view.project, selected_workflow, options.whatif, secrets)
        return render_widget(
            view,
            workflow or selected_workflow,
            secrets,
            step=options.step if is_selected else None,
            scenario=scenario,
            is_horizontal=options.is_horizontal if options.direction else style.is_horizontal,
            links=style.links,
            show_errors=style.show_errors,
            is_packed=style.is_packed,
        )

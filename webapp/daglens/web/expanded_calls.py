"""The graph page's state for calls that are expanded in place.

The URL's `expand` lists the nested keys of the expanded steps, separated by commas. In a key, `%` and `,` are
percent-encoded.
"""

from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import unquote

from daglens.graph.call_expansion import CallExpander, NestedWorkflow, can_expand_step
from daglens.resolver.model import Step, Workflow

from .page_context import PageContext


class NestedPageContext(PageContext):
    """The context of `graph_context`'s request whose `workflow` is that of `nested_workflow`, with `step` selected.

    Its links keep the graph of `graph_context`, unless they name another workflow.
    """

    def __init__(self, graph_context: PageContext, nested_workflow: NestedWorkflow, step: Step | None = None) -> None:
        super().__init__(graph_context.project_ref, graph_context.page, graph_context.args)
        self.graph_context = graph_context
        self.nested_workflow = nested_workflow
        self.step_key_prefix = nested_workflow.key_prefix
        self.review_context = graph_context.review_context
        self.project_view = graph_context.project_view
        self.workflow = nested_workflow.workflow
        self.step = step

    @property
    def missing_selection(self) -> str | None:
        """None, because the URL's step was found."""
        return None

    def build_url(self, page: str | None = None, **overrides: object) -> str:
        """Return the URL that `graph_context` builds."""
        return self.graph_context.build_url(page, **overrides)

    def build_step_url(self, workflow: Workflow, step: Step | None) -> str:
        """Return the URL that selects `step`, inside the expanded call if it is a step of this context's workflow."""
        if step and workflow is self.workflow:
            return self.build_url(step=self.step_key_prefix + step.key)
        return super().build_step_url(workflow, step)


class CallLinks(NamedTuple):
    """The panel's links for expanded calls.

    `callers` has the nested key of each step that encloses the selected one, outermost first. `toggle_url` expands or
    collapses the selected step, and is None if that calls no known workflow.
    """

    callers: list[tuple[str, Step]]
    toggle_url: str | None = None
    is_expanded: bool = False


def create_call_expander(context: PageContext) -> CallExpander:
    """Return the expander of the steps that the URL's `expand` lists."""
    return CallExpander(
        context.project,
        context.secrets,
        set(parse_expanded_keys(context)),
        lambda child: NestedPageContext(context, child).create_card_factory(child.workflow),
        is_horizontal=context.is_horizontal,
    )


def create_panel_context(context: PageContext) -> PageContext:
    """Return the context of the workflow that has the selected step: `context`, or that of a called workflow."""
    return NestedPageContext(context, *context.nested_selection) if context.nested_selection else context


def build_call_links(context: PageContext) -> CallLinks:
    """Return the links for the step that the panel context `context` selects."""
    callers = _list_callers(context.nested_workflow) if isinstance(context, NestedPageContext) else []
    if not (context.step and can_expand_step(context.step)):
        return CallLinks(callers)
    key = context.step_key_prefix + context.step.key
    keys = parse_expanded_keys(context)
    toggled_keys = [other_key for other_key in keys if other_key != key] if key in keys else [*keys, key]
    return CallLinks(callers, context.build_url(expand=_format_expanded_keys(toggled_keys)), is_expanded=key in keys)


def build_nested_step_url(context: PageContext, nested_workflow: NestedWorkflow, step_key: str) -> str:
    """Return the URL that selects the step `step_key` of `nested_workflow`, and expands the calls that lead to it."""
    keys = dict.fromkeys([*parse_expanded_keys(context), *(key for key, _ in _list_callers(nested_workflow))])
    return context.build_url(step=nested_workflow.key_prefix + step_key, expand=_format_expanded_keys(keys))


def _list_callers(nested_workflow: NestedWorkflow) -> list[tuple[str, Step]]:
    """Return the steps that enclose `nested_workflow` with their nested keys, outermost first."""
    return [
        (nested.caller.key_prefix + nested.calling_step.key, nested.calling_step)
        for nested in nested_workflow.call_path
        if nested.caller and nested.calling_step
    ]


def _format_expanded_keys(keys: Iterable[str]) -> str | None:
    return ",".join(key.replace("%", "%25").replace(",", "%2C") for key in keys) or None


def parse_expanded_keys(context: PageContext) -> list[str]:
    """Return the nested keys in the URL's `expand`."""
    return [unquote(key) for key in context.args.get("expand", "").split(",") if key]

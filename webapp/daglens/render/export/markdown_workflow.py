"""Render the Markdown reference of one workflow: its graph, each step's values and origins, and its custom types."""

from collections.abc import Iterable, Iterator
from urllib.parse import quote

from daglens.analysis.inherited_handlers import get_inherited_span
from daglens.graph.diagram import build_diagram
from daglens.graph.mermaid import describe_exceeded_mermaid_limit, to_mermaid
from daglens.resolver.explanation import format_count
from daglens.resolver.model import Step, Workflow
from daglens.resolver.problems import filter_errors, quote_code
from daglens.resolver.text_format import truncate_line
from daglens.resolver.topology import build_parent_map

from ..images import describe_load_failure
from ..markdown_text import escape_markdown, format_inline_code, format_link, format_message, format_table
from ..masked import mask_custom_types, mask_description, mask_problems, mask_step
from ..panel_lines import join_notes
from .file_names import generate_unique_slugs
from .markdown_context import MarkdownContext
from .markdown_inherited import PanelSplitter, SharedSection, SplitPanel
from .markdown_panel import format_problem_list
from .markdown_scenario import format_outcome, iter_scenario_blocks
from .markdown_types import iter_custom_type_blocks

_MAX_LISTED_ERRORS = 20
_MAX_LISTED_PARENTS = 30


class WorkflowSection:
    """The part of a page that documents one workflow. Create those of all workflows before rendering any."""

    def __init__(self, context: MarkdownContext, workflow: Workflow) -> None:
        self._context = context
        self._job = context.job
        self._workflow = workflow
        self._file_stem = self._job.file_stems[workflow.id]
        self._is_only_section = context.in_directory or len(self._job.workflows) == 1
        self._inherited_anchor = "inherited" if self._is_only_section else f"{self._file_stem}--inherited"
        self._inherited_section = SharedSection(format_link("Inherited settings", f"#{self._inherited_anchor}"))
        splitter = PanelSplitter(workflow.bases, context.get_base_section(workflow), self._inherited_section)
        self._panels = {step: self._split_panel(splitter, step) for step in (*workflow.walk(), None)}

    def _split_panel(self, splitter: PanelSplitter, step: Step | None) -> SplitPanel:
        """Build the panel of `step`, or of the workflow if it is None, and move what it inherits to shared sections."""
        workflow = self._workflow
        problems = self._context.take_inherited_problems(workflow, self._job.project_view.get_problems(workflow, step))
        panel = self._context.panel_builder.build(workflow, step, problems)
        if step is None:
            return splitter.split_workflow(panel)
        if span := get_inherited_span(step, workflow):
            return splitter.split_handler(panel, span, self._context.get_handler_section(workflow, step, panel))
        return splitter.split_step(panel)

    def iter_blocks(self) -> Iterator[str]:
        """Yield the section's Markdown blocks. Some may be empty."""
        anchors = self._build_step_anchors()
        links = {step: format_link(format_inline_code(step.title), f"#{anchor}") for step, anchor in anchors.items()}
        yield from self._iter_introduction_blocks()
        yield self._format_graph()
        if self._job.scenario:
            yield from iter_scenario_blocks(self._job.scenario, {step.key: link for step, link in links.items()})
        if anchors:
            yield "## Steps"
            yield from self._iter_step_blocks(anchors, links)
        inherited_panel = self._inherited_section.build_panel()
        if inherited_panel.groups:
            yield f'<a id="{self._inherited_anchor}"></a>'
            yield "## Inherited settings"
            yield "Each step names the entries that it has under **Inherits**."
            yield from self._context.panel_renderer.iter_blocks(inherited_panel)
        yield "## Workflow settings"
        yield from self._iter_panel_blocks(None)
        yield from self._iter_custom_type_blocks()

    def _iter_introduction_blocks(self) -> Iterator[str]:
        """Yield the title, the description, the source files, the callers, the errors and the notices."""
        workflow, secrets = self._workflow, self._job.secrets
        anchor = "" if self._is_only_section else f'<a id="{self._file_stem}"></a>'
        yield f"# {anchor}{escape_markdown(truncate_line(workflow.name, 200))}"
        if self._context.in_directory:
            yield "[All workflows](index.md)"
        yield escape_markdown(mask_description(workflow, secrets))
        bases = " and ".join(map(format_inline_code, workflow.bases)) or "no base file"
        yield f"Effective values after {workflow.engine.title} loads {format_inline_code(workflow.file)} with {bases}."
        if callers := self._job.project_view.callers.get(workflow.id):
            yield f"Called by {self._context.format_workflow_links(callers)}."
        if errors := filter_errors(workflow.problems):
            yield f"**{describe_load_failure(workflow)}**"
            yield format_problem_list(mask_problems(errors, secrets, max_count=_MAX_LISTED_ERRORS))
        for notice in workflow.notices:
            yield f"> {format_message(notice.text)}"
        if omitted_documents := self._job.describe_omitted_documents():
            yield f"> {format_message(omitted_documents)}"

    def _format_graph(self) -> str:
        """Return a reference to the SVG file, or in a single file a Mermaid block: GitHub shows no embedded image."""
        if self._context.in_directory:
            return f"![The graph of the steps]({quote(self._file_stem)}.svg)"
        diagram = build_diagram(self._workflow, self._job.secrets)
        if not diagram.members:
            return "This workflow has no steps."
        lines = to_mermaid(diagram, is_horizontal=self._job.is_horizontal)
        if describe_exceeded_mermaid_limit(diagram, lines):
            self._job.warnings.append(
                f"The graph of {quote_code(self._workflow.id)} is too large for Mermaid, so it is left out. "
                "Export to a directory to get it as an image."
            )
            return "The graph is too large for Mermaid. Export to a directory to get it as an image."
        return "\n".join(["```mermaid", *lines, "```"])

    def _iter_step_blocks(self, anchors: dict[Step, str], links: dict[Step, str]) -> Iterator[str]:
        """Yield a table of all steps, then the heading and the panel of each."""
        parents = build_parent_map(self._workflow.edges)
        parent_links = {step: _format_step_links(parents.get(step, ()), links) for step in anchors}
        masked_steps = {step: mask_step(step, self._job.secrets) for step in anchors}
        kinds = {step: _format_kind(masked_steps[step].kind, step.is_disabled) for step in anchors}
        columns = {"Step": links, "Kind": kinds, "After": parent_links}
        if self._job.scenario:
            outcomes = self._job.scenario.simulation.run.steps
            columns["Outcome"] = {step: format_outcome(outcomes[step.key]) for step in anchors if step.key in outcomes}
        yield format_table(list(columns), [[cells.get(step, "") for cells in columns.values()] for step in anchors])
        for step, anchor in anchors.items():
            yield f'<a id="{anchor}"></a>'
            yield f"### {format_inline_code(step.title)}"
            yield _format_step_subtitle(step, kinds[step], parent_links[step])
            for call in masked_steps[step].calls:
                url = self._context.resolve_url(call.workflow) if call.workflow else None
                yield f"Calls {format_link(format_inline_code(call.name), url)}. {format_message(call.note)}".strip()
            yield from self._iter_panel_blocks(step)

    def _build_step_anchors(self) -> dict[Step, str]:
        """Return an anchor for each step that is unique in the page."""
        prefix = "step" if self._is_only_section else self._file_stem
        slugs = generate_unique_slugs(self._workflow.steps_by_key)
        return {step: f"{prefix}.{slug}" for step, slug in zip(self._workflow.walk(), slugs, strict=True)}

    def _iter_panel_blocks(self, step: Step | None) -> Iterator[str]:
        split_panel = self._panels[step]
        return self._context.panel_renderer.iter_blocks(split_panel.panel, split_panel.describe_references())

    def _iter_custom_type_blocks(self) -> Iterator[str]:
        """Yield the workflow's own custom types, and a link to those that other workflows share."""
        workflow = self._workflow
        if not workflow.custom_types:
            return
        yield "## Custom types"
        shared_types = self._context.list_shared_custom_types(workflow)
        if shared_types and (base_section := self._context.get_base_section(workflow)):
            yield f"It inherits {format_count(len(shared_types), 'custom type')} from {base_section.link}."
        shared_ids = {id(custom_type) for custom_type in shared_types}
        own_types = [custom_type for custom_type in workflow.custom_types if id(custom_type) not in shared_ids]
        for masked_type in mask_custom_types(workflow, self._job.secrets, own_types):
            yield from iter_custom_type_blocks(masked_type)


def _format_kind(masked_kind: str, is_disabled: bool) -> str:
    kind = format_inline_code(masked_kind)
    return f"{kind}, disabled" if is_disabled else kind


def _format_step_subtitle(step: Step, kind: str, parent_links: str) -> str:
    origin = step.origin
    location = format_inline_code(str(origin.span)) if origin.span else escape_markdown(origin.note)
    return join_notes(kind, location, f"after {parent_links}" if parent_links else "")


def _format_step_links(steps: Iterable[Step], links: dict[Step, str]) -> str:
    """Return the links of the first distinct `steps`, and the number of the others."""
    distinct_steps = list(dict.fromkeys(steps))
    text = ", ".join(links[step] for step in distinct_steps[:_MAX_LISTED_PARENTS])
    if len(distinct_steps) > _MAX_LISTED_PARENTS:
        text += f" and {len(distinct_steps) - _MAX_LISTED_PARENTS:,} more"
    return text

"""What the workflows of one Markdown export share: links between them, and the sections on their base files."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from urllib.parse import quote

from daglens.resolver.explanation import format_count
from daglens.resolver.model import CustomType, Step, Workflow
from daglens.resolver.problems import Problem

from ..markdown_text import escape_markdown, format_inline_code, format_link
from ..masked import MaskedProblem, mask_custom_types, mask_problem
from ..panel import Panel
from ..panel_builder import PanelBuilder
from .file_names import generate_unique_slugs
from .job import ExportJob
from .markdown_inherited import SharedSection
from .markdown_panel import PanelMarkdownRenderer
from .markdown_types import iter_custom_type_blocks


class _SharedBase:
    """The settings and handlers that several `workflows` inherit from the same base files."""

    def __init__(self, workflows: list[Workflow], page_url: str, anchor: str) -> None:
        self.workflows = workflows
        self.anchor = anchor
        self.url = f"{page_url}#{anchor}"
        self.title = " + ".join(map(format_inline_code, workflows[0].bases))
        self.section = SharedSection(format_link(self.title, self.url))
        #: The first step with each key, and its section.
        self.handlers: dict[str, tuple[Step, SharedSection]] = {}


class MarkdownContext:
    """The state of one export. `omitted_problems` are listed on the index, and therefore nowhere else."""

    def __init__(self, job: ExportJob, *, in_directory: bool, omitted_problems: Collection[MaskedProblem] = ()) -> None:
        self.job = job
        self.in_directory = in_directory
        self.resolve_url = job.build_url_resolver(".md", in_directory)
        self.panel_builder = PanelBuilder(job.secrets, include_built_ins=False)
        self.panel_renderer = PanelMarkdownRenderer(omitted_problems)
        self.shared_file_name = f"{job.get_project_file_stem('inherited')}.md"
        workflows_by_bases = defaultdict(list)
        for workflow in job.workflows:
            workflows_by_bases[workflow.bases].append(workflow)
        groups = [workflows for bases, workflows in workflows_by_bases.items() if bases and len(workflows) > 1]
        slugs = generate_unique_slugs(workflows[0].bases[-1] for workflows in groups)
        page_url = quote(self.shared_file_name) if in_directory else ""
        self._bases = {
            workflows[0].bases: _SharedBase(workflows, page_url, f"inherited--{slug}")
            for workflows, slug in zip(groups, slugs, strict=True)
        }

    @property
    def has_shared_bases(self) -> bool:
        """True if several of the exported workflows have the same base files."""
        return bool(self._bases)

    def format_workflow_links(self, workflows: Iterable[Workflow]) -> str:
        """Return the names of `workflows`, each as a link if it is exported."""
        links = (format_link(escape_markdown(workflow.name), self.resolve_url(workflow.id)) for workflow in workflows)
        return ", ".join(links)

    def get_base_section(self, workflow: Workflow) -> SharedSection | None:
        """Return the section on the base files of `workflow`, or None if no other exported workflow has them."""
        base = self._bases.get(workflow.bases)
        return base.section if base else None

    def take_inherited_problems(self, workflow: Workflow, problems: dict[Problem, str]) -> dict[Problem, str]:
        """Add those of `problems` that are in a shared base file of `workflow` to its section, and return the rest."""
        section = self.get_base_section(workflow)
        own_problems = {}
        for problem, key in problems.items():
            if section and problem.span and problem.span.file in workflow.bases:
                section.problems[mask_problem(problem, self.job.secrets)] = None
            else:
                own_problems[problem] = key
        return own_problems

    def get_handler_section(self, workflow: Workflow, handler: Step, panel: Panel) -> SharedSection | None:
        """Return the section on the inherited `handler`, or None as `get_base_section` does. It starts from `panel`."""
        base = self._bases.get(workflow.bases)
        if base is None:
            return None
        if handler.key not in base.handlers:
            link = format_link("the shared handler", f"{base.url}.handler-{len(base.handlers) + 1}")
            base.handlers[handler.key] = handler, SharedSection(link, panel.summary_items)
        return base.handlers[handler.key][1]

    def list_shared_custom_types(self, workflow: Workflow) -> list[CustomType]:
        """Return the custom types of `workflow` that the section on its base files documents."""
        if workflow.bases not in self._bases:
            return []
        return [
            custom_type
            for custom_type in workflow.custom_types
            if (span := custom_type.raw.origin.span) and span.file in workflow.bases
        ]

    def iter_shared_blocks(self) -> Iterator[str]:
        """Yield the blocks on all shared base files. Call it once every workflow's panels are split."""
        yield "Each step names the entries that it has under **Inherits**."
        for base in self._bases.values():
            yield f'<a id="{base.anchor}"></a>'
            yield f"## {base.title}"
            yield f"The base of {format_count(len(base.workflows), 'workflow')}."
            yield from self.panel_renderer.iter_blocks(base.section.build_panel())
            for number, (handler, section) in enumerate(base.handlers.values(), 1):
                yield f'<a id="{base.anchor}.handler-{number}"></a>'
                yield f"### {format_inline_code(handler.title)}"
                yield from self.panel_renderer.iter_blocks(section.build_panel())
            custom_types = {
                custom_type.raw.origin.span: custom_type
                for workflow in base.workflows
                for custom_type in self.list_shared_custom_types(workflow)
            }
            for masked_type in mask_custom_types(base.workflows[0], self.job.secrets, custom_types.values()):
                yield from iter_custom_type_blocks(masked_type)

"""Export HTML pages that work offline. Their content security policy blocks every resource outside the export."""

import json
from base64 import b64encode
from collections.abc import Iterator
from functools import cache, partial
from hashlib import sha256
from typing import NamedTuple

from markupsafe import Markup

from daglens.resolver.model import Workflow

from ..templating import render_standalone_template
from ..widget import (
    WidgetLinks,
    WidgetView,
    get_inline_script,
    get_inline_styles,
    read_static_text,
    render_inline_assets,
    render_inline_styles,
    render_widget,
)
from ..widget_element import WidgetSize
from ..widget_panels import SharedRows
from ..workflow_index import build_index_row, build_index_summary
from .job import EXPORT_MARKER, ExportJob

#: The pages of a directory load the rows of a larger base file from one script, instead of each containing them.
_MAX_REPEATED_BASE_BYTES = 2_000
#: Browsers differ on whether `'self'` covers a page that is opened from disk.
_FILE_SOURCES = "'self' file:"


def render_file(job: ExportJob, workflows: list[Workflow]) -> str:
    """Return a self-contained page with a widget for each of `workflows`."""
    links = WidgetLinks(workflow_url=job.build_url_resolver(".html", in_directory=False))
    shared_rows = SharedRows(job.secrets, _list_base_files(job))
    size: WidgetSize = "fill" if len(workflows) == 1 else "block"
    widgets = {workflow: _render_widget(job, workflow, links, size, shared_rows) for workflow in workflows}
    assets = Markup(shared_rows.render()) + render_inline_assets()
    return _render_document("export/page.html", job, links, assets=assets, widgets=widgets, in_directory=False)


def render_site(job: ExportJob) -> Iterator[tuple[str, str]]:
    """Yield the name and content of the index, of each workflow's page, and of the map and the schedule."""
    links = WidgetLinks(workflow_url=job.build_url_resolver(".html", in_directory=True))
    base_files = _list_base_files(job)
    base_size = sum(len(job.project_view.bundle.files.get(path, b"")) for path in base_files)
    shared_stem = None
    if len(job.workflows) > 1 and base_size > _MAX_REPEATED_BASE_BYTES:
        shared_stem = job.get_project_file_stem("shared")
    shared_rows = SharedRows(job.secrets, base_files if shared_stem else ())
    assets = Markup('<script src="{}.js"></script>').format(shared_stem) if shared_stem else render_inline_assets()
    render_page = partial(_render_document, job=job, links=links, assets=assets, shared_stem=shared_stem)

    project_pages = list(_iter_project_pages(job, links))
    rows = [build_index_row(job.project_view, workflow, job.secrets) for workflow in job.workflows]
    summary = build_index_summary(job.project_view, job.workflows, job.secrets)
    yield "index.html", render_page("export/index.html", rows=rows, index_summary=summary, pages=project_pages)
    for page in project_pages:
        yield page.file_name, render_page("export/project_page.html", page=page)
    for workflow in job.workflows:
        widgets = {workflow: _render_widget(job, workflow, links, "fill", shared_rows)}
        yield f"{job.file_stems[workflow.id]}.html", render_page("export/page.html", widgets=widgets, in_directory=True)
    if shared_stem:
        yield f"{shared_stem}.css", f"/* {EXPORT_MARKER}. */\n{_read_page_styles()}"
        yield f"{shared_stem}.js", _render_shared_script(shared_rows)


class _ProjectPage(NamedTuple):
    """A page about all workflows. If it `fills_window`, its widget takes the height below the header."""

    title: str
    file_name: str
    widget: Markup
    fills_window: bool


def _iter_project_pages(job: ExportJob, links: WidgetLinks) -> Iterator[_ProjectPage]:
    """Yield the map and, if a workflow has one, the schedule. An export of one workflow has neither."""
    if len(job.workflows) == 1:
        return
    from ..map_widget import render_map_widget
    from ..schedule_widget import render_schedule_widget

    widget = render_map_widget(job.project_view, job.secrets, links=links, size="fill")
    yield _ProjectPage("Map", f"{job.get_project_file_stem('map')}.html", widget, fills_window=True)
    if job.project_view.has_schedules:
        widget = render_schedule_widget(job.project_view, job.secrets, links=links)
        yield _ProjectPage("Schedule", f"{job.get_project_file_stem('schedule')}.html", widget, fills_window=False)


def _list_base_files(job: ExportJob) -> set[str]:
    return {path for workflow in job.workflows for path in workflow.bases}


def _render_widget(
    job: ExportJob, workflow: Workflow, links: WidgetLinks, size: WidgetSize, shared_rows: SharedRows
) -> Markup:
    return render_widget(
        job.project_view,
        workflow,
        job.secrets,
        scenario=job.scenario,
        is_horizontal=job.is_horizontal,
        links=links,
        size=size,
        shared_rows=shared_rows,
    )


def _render_shared_script(shared_rows: SharedRows) -> str:
    """Return a script that adds the widgets' assets and `shared_rows` to a page. Only a script loads from `file:`."""
    templates = f"{render_inline_styles()}{shared_rows.render()}"
    lines = "".join(f"{json.dumps(line)},\n" for line in templates.splitlines(keepends=True))
    statement = f'document.body.insertAdjacentHTML("beforeend", [\n{lines}].join(""));'
    return f"// {EXPORT_MARKER}.\n{statement}\n{get_inline_script()}"


def _render_document(
    template_name: str, job: ExportJob, links: WidgetLinks, shared_stem: str | None = None, **context: object
) -> str:
    """Render a template that extends `export/document.html`. `shared_stem` names the files that it loads, if any."""
    html = render_standalone_template(
        template_name,
        job=job,
        view=WidgetView(job.project_view, None, links),
        shared_stem=shared_stem,
        export_marker=EXPORT_MARKER,
        styles=_read_page_styles(),
        content_security_policy=_build_content_security_policy(loads_files=bool(shared_stem)),
        **context,
    )
    return f"{html}\n"


def _read_page_styles() -> Markup:
    return Markup(read_static_text("css/base.css") + read_static_text("css/export.css"))


@cache
def _build_content_security_policy(*, loads_files: bool) -> str:
    """Return a policy that allows only the page's own script and styles, which are files if it `loads_files`."""
    script_sources = _FILE_SOURCES if loads_files else _format_hash_source(get_inline_script())
    page_style_sources = _FILE_SOURCES if loads_files else _format_hash_source(_read_page_styles())
    style_sources = f"{page_style_sources} {_format_hash_source(get_inline_styles())}"
    return (
        f"default-src 'none'; script-src {script_sources}; style-src {style_sources}; "
        "base-uri 'none'; form-action 'none'"
    )


def _format_hash_source(content: str) -> str:
    digest = sha256(content.encode()).digest()
    return f"'sha256-{b64encode(digest).decode()}'"

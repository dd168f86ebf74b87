"""The preview of a project's Markdown pages, with a live graph for each example."""

from collections.abc import Callable

from flask import Blueprint, Response, abort, render_template, url_for

from daglens.inputs.page_images import find_image_type
from daglens.markdown.checking import ExampleResult
from daglens.markdown.preview.html import render_page_html
from daglens.markdown.preview.links import PreviewUrls
from daglens.markdown.preview.page_results import MarkdownCheckResult, PageResult
from daglens.markdown.widgets import ExampleView, WidgetStyle
from daglens.render.widget import WidgetLinks, render_linked_styles
from daglens.resolver.problems import quote_code
from daglens.resolver.values import Span
from daglens.services.jobs import run_job
from daglens.services.page_images import ImageStore, create_image_store
from daglens.services.previews import get_page_bundle, get_page_results
from daglens.services.projects import LOCAL_PROJECT_KEY

from .app_services import get_services
from .page_context import PageContext

blueprint = Blueprint("preview", __name__, url_prefix="/p/<key>")

PREVIEW_ENDPOINT = "preview.page"
_EXAMPLE_ENDPOINT = "preview.example"
#: An SVG image that is opened by itself is a document, which must not run script or load anything.
#: Werkzeug drops a directive without a value, so `sandbox` has a harmless one.
_IMAGE_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; font-src data:; sandbox allow-downloads"


@blueprint.app_template_global()
def get_context_page_results(context: PageContext) -> MarkdownCheckResult:
    """Return the results of the Markdown pages, with the engine and masking of the request."""
    return get_page_results(context.project_view, context.engine, show_secrets=context.show_secrets)


@blueprint.get("/preview", endpoint="page")
def show_preview(key: str) -> str:
    """Show the page named by the `path` parameter."""
    return render_preview(PageContext.from_request(key, PREVIEW_ENDPOINT))


def render_preview(context: PageContext) -> str:
    """Return the preview of the page that `context` selects."""
    page_result = _get_selected_page(context)
    path = page_result.path
    bundle = context.project_view.bundle
    urls = PreviewUrls(
        _build_file_urls(context),
        context.build_url(_EXAMPLE_ENDPOINT, path=path, line=""),
        url_for("preview.image", key=context.project_ref.key, rev=context.args.get("rev"), path=""),
        _get_image_store(context).find_version,
    )
    policy = None if context.show_secrets else get_page_bundle(context.project_view).mask_policy
    return render_template(
        "preview.html",
        view=context,
        page_results=get_context_page_results(context),
        page_result=page_result,
        build_source_url=_create_source_url_builder(context, page_result),
        rendered=run_job(
            {path: bundle.files[path]},
            render_page_html,
            bundle,
            path,
            page_result.results,
            urls,
            policy,
        ),
        widget_styles=render_linked_styles(lambda name: url_for("static", filename=name)),
    )


@blueprint.get("/preview/example", endpoint="example")
def show_example_graphs(key: str) -> str:
    """Return the graphs of the code block at the `line` parameter. The page requests each as it nears the viewport."""
    context = PageContext.from_request(key, _EXAMPLE_ENDPOINT)
    page_result = _get_selected_page(context)
    example = _get_example(page_result, context.get_int_arg("line"))
    example_view = ExampleView.load(example, get_page_bundle(context.project_view))

    def build_workflow_url(workflow_id: str) -> str | None:
        is_known = workflow_id in context.project.workflows_by_id
        return context.build_url("graph", w=workflow_id) if is_known else None

    links = WidgetLinks(_create_source_url_builder(context, page_result), build_workflow_url)
    style = WidgetStyle(links, context.show_secrets)
    workflows = [] if example.option_error else example_view.workflows
    if workflows and (example.snippet.options.workflow or example.snippet.options.is_project_view):
        workflows = [example_view.selected_workflow]
    graphs = [(workflow, example_view.render_widget(style, workflow)) for workflow in workflows]
    return render_template("partials/page_graphs.html", graphs=graphs)


@blueprint.get("/preview/image", endpoint="image")
def show_image(key: str) -> Response:
    """Return the project's image at the `path` parameter."""
    context = PageContext.from_request(key, PREVIEW_ENDPOINT)
    path = context.args.get("path", "")
    content = _get_image_store(context).read_image(path)
    if content is None:
        abort(404, f"These files have no image {quote_code(path)}.")
    return Response(content, content_type=find_image_type(path), headers={"Content-Security-Policy": _IMAGE_POLICY})


def _get_image_store(context: PageContext) -> ImageStore:
    is_local = context.project_ref.key == LOCAL_PROJECT_KEY
    return create_image_store(context.project_view.bundle, get_services().local_source if is_local else None)


def _create_source_url_builder(context: PageContext, page_result: PageResult) -> Callable[[Span], str | None]:
    """Return a function that gives the URL of a line in the page or in a workflow file, or else None."""
    anchors = page_result.build_line_anchors()

    def build_source_url(span: Span) -> str | None:
        if anchor := anchors.get((span.file, span.line)):
            return f"#{anchor}"
        return context.build_source_url(span) if span.file in context.project.sources else None

    return build_source_url


def _get_selected_page(context: PageContext) -> PageResult:
    """Return the page named by the `path` parameter, by default the first. Abort with 404 if there is none."""
    results = get_context_page_results(context)
    results.raise_for_limit()
    path = context.args.get("path") or next(iter(results.pages), None)
    if path is None:
        abort(404, "These files have no Markdown page.")
    if path not in results.pages:
        abort(404, f"These files have no page {quote_code(path)}.")
    return results.pages[path]


def _get_example(page_result: PageResult, line: int | None) -> ExampleResult:
    examples = (example for example in page_result.results if example.snippet.fence.line == line)
    return next(examples, None) or abort(404, "There is no example at this line.")


def _build_file_urls(context: PageContext) -> dict[str, str]:
    """Return the URL that a link to each of the project's files opens: its graph, its source or its preview."""
    urls = {path: context.build_url("graph", file=path) for path in context.project.sources}
    urls |= {path: context.build_url("graph", w=path) for path in context.project.workflows_by_id}
    urls |= {path: context.build_url(PREVIEW_ENDPOINT, path=path) for path in context.project_view.bundle.page_paths}
    return urls

"""Checking a project's Markdown pages under the time and memory limits, with the results cached."""

from dataclasses import replace
from weakref import WeakKeyDictionary

from daglens.inputs.bundle import Bundle
from daglens.markdown.preview.page_results import MarkdownCheckResult, check_pages
from daglens.render.project_view import ProjectView

from .jobs import run_job
from .oversized_files import run_on_readable_files
from .project_views import load_project_view

#: The results by `show_secrets`. An entry is dropped with its project view.
_RESULTS_BY_VIEW: WeakKeyDictionary[ProjectView, dict[bool, MarkdownCheckResult]] = WeakKeyDictionary()


def get_page_results(
    project_view: ProjectView, engine: str | None = None, *, show_secrets: bool = False
) -> MarkdownCheckResult:
    """Return the results of the project's pages. `engine` must be the one that `project_view` was resolved with."""
    results = _RESULTS_BY_VIEW.setdefault(project_view, {})
    if show_secrets not in results:
        bundle = get_page_bundle(project_view)
        results[show_secrets] = run_job(bundle.files, check_pages, bundle, engine, show_secrets)
    return results[show_secrets]


def get_page_bundle(project_view: ProjectView) -> Bundle:
    """Return the bundle of `project_view`, with a policy that also masks the secrets of its workflow files in pages."""
    bundle = project_view.bundle
    return replace(
        bundle, mask_policy=bundle.mask_policy.with_known_secrets(project_view.project.secrets.known_secrets)
    )


def resolve_within_limits(bundle: Bundle) -> ProjectView:
    """Resolve `bundle`, and its pages if it is documentation. Raise `LimitError` if either exceeds a limit.

    Files are resolved before they are stored, so that stored files can always be opened.
    """
    project_view = load_project_view(bundle)
    if bundle.is_documentation:
        get_page_results(project_view).raise_for_limit()
    return project_view


def resolve_readable_files(bundle: Bundle, required_paths: frozenset[str] = frozenset()) -> ProjectView:
    """Resolve `bundle` as `resolve_within_limits` does, skipping the files that exceed a limit by themselves.

    If one of `required_paths` does, raise a `LimitError` that names it.
    """
    project_view, _ = run_on_readable_files(resolve_within_limits, bundle, required_paths)
    return project_view

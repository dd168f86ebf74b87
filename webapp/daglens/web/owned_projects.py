"""Load and update a project that the visitor owns."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from flask import abort, request

from daglens.inputs.bundle import Bundle
from daglens.resolver.problems import quote_code
from daglens.services.previews import resolve_within_limits
from daglens.services.projects import ProjectRef
from daglens.store import Upload

from .app_services import get_services
from .identity import get_visitor_id
from .page_context import PageContext


def require_owned_project(key: str) -> ProjectRef:
    """Return the project `key` at the revision in the URL. Abort with 403 unless the visitor owns it."""
    project_ref = get_services().get_project_ref(key, get_visitor_id(), request.args.get("rev"))
    if not project_ref.is_owner:
        owner = "the review's owner" if project_ref.member else "the uploader of these files"
        abort(403, f"Only {owner} can do this.")
    return project_ref


def require_owned_upload(key: str) -> Upload:
    """Return the upload `key`. Abort with 403 if the visitor does not own it, or if `key` is not an upload."""
    upload = require_owned_project(key).upload
    if upload is None:
        abort(403, "These files are read-only. Edit a copy.")
    return upload


def update_upload(
    key: str, transform: Callable[[Bundle], Bundle], moved_paths: Mapping[str, str] | None = None
) -> PageContext:
    """Store `transform` of the upload's files, and return the context of the page to show next.

    If a concurrent request changes the upload first, retry on its result. `moved_paths` maps old paths to new ones.
    """
    services = get_services()
    while True:
        upload = require_owned_upload(key)
        old_bundle = services.store.uploads.load_bundle(key)
        mask_policy = services.masking.get_upload_policy(key)
        project_view = resolve_within_limits(replace(transform(old_bundle), mask_policy=mask_policy))
        new_upload = services.store.uploads.update_bundle(upload, old_bundle, project_view.bundle, moved_paths or {})
        if new_upload:
            services.replace_cached_view(new_upload, project_view)
            return load_return_page(key)


def load_return_page(key: str) -> PageContext:
    """Return the context of the page that `PageContext.build_action_url` encoded in the request's URL."""
    page = "overview" if request.args.get("page") == "overview" else "graph"
    args = {name: value for name, value in request.args.items() if name not in ("page", "rev", "against")}
    return PageContext.load(require_owned_project(key), page, args)


def require_path(bundle: Bundle, path: str | None = None) -> str:
    """Return `path`, by default the URL's `file`. Abort with 404 if `bundle` has no such file."""
    path = path or request.args.get("file", "")
    if path not in bundle.files:
        abort(404, f"This project has no file {quote_code(path)}.")
    return path

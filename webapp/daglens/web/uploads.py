"""Read uploaded files from a form, store them, and choose the page that opens afterwards."""

import json
import posixpath
from collections.abc import Iterator
from hashlib import sha256
from itertools import islice

from flask import Response, abort, make_response, redirect, request

from daglens.inputs.bundle import Bundle
from daglens.inputs.file_filter import CLIENT_SKIP_REASONS
from daglens.inputs.uploads import UploadedFiles, sanitize_path, unpack_uploads
from daglens.resolver.problems import Severity, quote_code
from daglens.services.file_roles import list_base_candidates
from daglens.services.previews import resolve_readable_files
from daglens.store.tokens import DRAFT_KEY_PREFIX, derive_key

from .app_services import get_services
from .graph_page import render_graph_page
from .identity import ensure_visitor_id
from .page_context import PageContext
from .pages import render_overview
from .preview import PREVIEW_ENDPOINT, render_preview

_MAX_REPORTED_SKIPPED_FILES = 3


def iter_uploaded_files(field: str | None = None) -> Iterator[tuple[str, bytes]]:
    """Yield the name and content of each file in the form field `field`, or in all fields if it is None."""
    for field_name, file in request.files.items(multi=True):
        if file.filename and (field is None or field == field_name):
            yield file.filename, file.read()


def read_form_upload() -> UploadedFiles:
    """Return the form's files, with its zips extracted, and the files that the browser withheld.

    The form field `withheld` is a JSON list of [path, index into `CLIENT_SKIP_REASONS`]. Abort with 400 if it is
    malformed.
    """
    try:
        entries = json.loads(request.form.get("withheld", "[]"))
        client_skipped = {sanitize_path(path): CLIENT_SKIP_REASONS[index] for path, index in entries}
    except (ValueError, TypeError, IndexError, RecursionError):
        abort(400, "The form field `withheld` is not a valid list of skipped files.")
    return unpack_uploads(iter_uploaded_files(), client_skipped)


def require_upload(upload: UploadedFiles) -> UploadedFiles:
    """Return `upload`. Abort with 400 if it has no entry at all."""
    if not (upload.files or upload.skipped):
        abort(400, "Choose a file, or paste a workflow.")
    return upload


def require_files(bundle: Bundle) -> Bundle:
    """Return `bundle`. If it has no files, abort with 400 and report the first few skipped files."""
    if not (bundle.files or bundle.skipped):
        abort(400, "Choose a file, or paste a workflow.")
    if not bundle.files:
        skipped_files = islice(bundle.skipped.items(), _MAX_REPORTED_SKIPPED_FILES)
        reasons = " ".join(f"{quote_code(path)}: {reason}." for path, reason in skipped_files)
        abort(400, f"There is no workflow among these files. {reasons}")
    return bundle


def create_upload(bundle: Bundle, title: str, *, is_private: bool = False) -> str:
    """Store `bundle` as an upload owned by the visitor, and return its key. Only the owner can open a private one.

    It is stored once, however often the visitor sends the same files with the same idempotency key.
    """
    services = get_services()
    visitor_id = ensure_visitor_id()
    key = _derive_upload_key(bundle, visitor_id, DRAFT_KEY_PREFIX if is_private else "")
    if key and services.store.uploads.find(key):
        return key
    project_view = resolve_readable_files(bundle)
    upload = services.store.uploads.add(project_view.bundle, title, visitor_id, is_private=is_private, key=key)
    services.replace_cached_view(upload, project_view)
    return upload.key


def _derive_upload_key(bundle: Bundle, visitor_id: str, prefix: str) -> str | None:
    """Return the key that every repetition of this request has, or None if it has no idempotency key.

    That is the header `Idempotency-Key`, or the field `idempotency_key` of a form that is submitted without a script.
    """
    idempotency_key = request.headers.get("Idempotency-Key") or request.form.get("idempotency_key")
    if not idempotency_key:
        return None
    file_hashes = sorted((path, sha256(content).digest()) for path, content in bundle.files.items())
    return derive_key(repr((visitor_id, idempotency_key, request.path, bundle.base, file_hashes)), prefix)


def derive_title(bundle: Bundle) -> str:
    """Return a title for `bundle`: its only file's name, the files' common directory, or "a.yaml and 2 more".

    The base file is ignored, as are Markdown pages unless the bundle is documentation.
    """
    main_bundle = bundle if bundle.is_documentation else bundle.exclude_pages()
    paths = sorted(path for path in main_bundle.files if path not in bundle.global_bases) or list(bundle.files)
    first_name = posixpath.basename(paths[0])
    if len(paths) == 1:
        return first_name
    common_directories = posixpath.commonprefix([path.split("/")[:-1] for path in paths])
    return common_directories[-1] if common_directories else f"{first_name} and {len(paths) - 1} more"


def build_landing_context(context: PageContext) -> PageContext:
    """Return the context of the page to show after the project of `context` is uploaded.

    Documentation opens on its first page, and several workflow files on the overview, which is also where a possible
    base file is offered. A single file opens on its graph, with the source pane at its first error if it has one.
    """
    project_ref, project = context.project_ref, context.project
    if context.project_view.bundle.is_documentation:
        return PageContext.load(project_ref, PREVIEW_ENDPOINT, {})
    bundle = context.project_view.bundle
    if len({workflow.file for workflow in project.workflows}) > 1 or list_base_candidates(bundle):
        return PageContext.load(project_ref, "overview", {})
    for problem in project.problems:
        if problem.severity is Severity.ERROR and problem.span:
            return PageContext.load(project_ref, "graph", {"file": problem.span.file, "line": str(problem.span.line)})
    return PageContext.load(project_ref, "graph", {})


def build_page_response(context: PageContext) -> Response:
    """Respond to a form with a redirect to the page of `context`. htmx gets the page itself, saving a round trip."""
    url = context.build_url()
    if not request.headers.get("HX-Request"):
        return make_response(redirect(url, 303))
    if context.page == "overview":
        html = render_overview(context)
    elif context.page == PREVIEW_ENDPOINT:
        html = render_preview(context)
    else:
        html = render_graph_page(context)
    return make_response(html, {"HX-Push-Url": url, "HX-Retarget": "body", "HX-Reswap": "innerHTML"})

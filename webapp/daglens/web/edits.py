"""The owner-only routes of a project: edit, copy, delete and download its files."""

import posixpath
from collections.abc import Callable, Mapping
from dataclasses import replace
from io import BytesIO

from flask import Blueprint, Response, abort, make_response, redirect, request, send_file, url_for

from daglens.inputs.bundle import Bundle
from daglens.inputs.uploads import sanitize_path
from daglens.render.archive import build_zip_archive
from daglens.resolver.problems import quote_code
from daglens.services.text_edits import decode_editable_file, normalize_line_endings
from daglens.store.reviews.records import ReviewDraft

from .app_services import get_services
from .edit_conflict import build_conflict_response
from .graph_page import render_graph_page
from .owned_projects import load_return_page, require_owned_project, require_owned_upload, require_path, update_upload
from .source_pane import StoredText, compute_content_hash
from .uploads import (
    build_page_response,
    create_upload,
)

blueprint = Blueprint("edits", __name__, url_prefix="/p/<key>")


@blueprint.post("/edit", endpoint="edit")
def save_file(key: str) -> Response:
    """Replace the text of the URL's `file` with the form field `text`, keeping its encoding and line endings.

    The form fields `stamp` and `version` are those of the `StoredText` that `text` was made from. Respond with 409 if
    either is outdated, unless the file already has this text.
    """
    require_owned_upload(key)
    submitted_text = normalize_line_endings(request.form["text"])
    saved_content = b""

    def apply_edit(bundle: Bundle) -> Bundle:
        """Return `bundle` with `submitted_text`, and assign the file's new bytes to `saved_content`."""
        nonlocal saved_content
        path = require_path(bundle)
        file = decode_editable_file(bundle.files[path])
        stored = StoredText(file.text, compute_content_hash(bundle.files[path]), require_owned_upload(key).version)
        if submitted_text != stored.text and _is_form_outdated(stamp=stored.stamp, version=stored.version):
            abort(build_conflict_response(stored, submitted_text))
        saved_content = file.encode_text(submitted_text)
        return _merge_files(bundle, {path: saved_content})

    context = update_upload(key, apply_edit)
    if not request.headers.get("X-Regions"):
        return build_page_response(context)
    # `context` can already have a later save from another tab, so the stamp must not come from its files.
    headers = {"X-Stamp": compute_content_hash(saved_content), "X-Version": context.project_ref.version}
    return make_response(render_graph_page(context), headers)


def _is_form_outdated(**current_values: str) -> bool:
    """Return whether the form has a field that differs from its value in `current_values`."""
    return any(request.form.get(name, value) != value for name, value in current_values.items())


@blueprint.post("/revert", endpoint="revert")
def revert_file(key: str) -> Response:
    """Restore the URL's `file` to its content as uploaded."""
    return _rewrite_file(
        key, lambda path, _: get_services().store.uploads.load_bundle(key, is_original=True).files[path]
    )


@blueprint.post("/convert", endpoint="convert")
def convert_file(key: str) -> Response:
    """Convert the URL's `file` to UTF-8 without a byte order mark."""
    return _rewrite_file(key, lambda _, content: decode_editable_file(content).content.encode())


def _rewrite_file(key: str, build_content: Callable[[str, bytes], bytes]) -> Response:
    """Replace the URL's `file` with `build_content(path, content)`. Abort with 409 if `stamp` is outdated."""

    def replace_content(bundle: Bundle) -> Bundle:
        """Return `bundle` with the file's new content. A repeated request finds that content stored, and succeeds."""
        path = require_path(bundle)
        content = bundle.files[path]
        new_content = build_content(path, content)
        if new_content != content and _is_form_outdated(stamp=compute_content_hash(content)):
            abort(409, f"{quote_code(path)} was changed in another tab, so it is left as it is. Reload to see it.")
        return _merge_files(bundle, {path: new_content})

    return build_page_response(update_upload(key, replace_content))


@blueprint.post("/copy", endpoint="copy")
def copy_project(key: str) -> Response:
    """Copy the project to a new upload for editing, because revisions, examples and local files are read-only.

    The copy of a revision is a private draft of the review.
    """
    project_ref = require_owned_project(key)
    is_draft = project_ref.member is not None
    if is_draft:
        title = f"{project_ref.title}, draft from revision {project_ref.version}"
    else:
        title = f"Copy of {project_ref.title}"
    copy_key = create_upload(project_ref.read_bundle(), title, is_private=is_draft)
    get_services().masking.copy_choices(key, copy_key)
    if is_draft:
        get_services().store.reviews.revisions.create_draft(copy_key, ReviewDraft(key, project_ref.revision))
    return build_page_response(load_return_page(copy_key))


@blueprint.post("/delete", endpoint="delete")
def delete_upload(key: str) -> Response:
    """Delete the upload and redirect to the home page."""
    require_owned_upload(key)
    get_services().store.uploads.delete(key)
    get_services().invalidate_cache(key)
    return make_response(redirect(url_for("front.home"), 303))


@blueprint.get("/download", endpoint="download")
def download_files(key: str) -> Response:
    """Return the URL's `file`, or all files as a zip. With the parameter `original`, return them as uploaded."""
    project_ref = require_owned_project(key)
    if project_ref.upload and "original" in request.args:
        bundle = get_services().store.uploads.load_bundle(key, is_original=True)
    else:
        bundle = project_ref.read_bundle()
    if bundle.config and "original" not in request.args:  # Its text as uploaded is not stored.
        bundle = _merge_files(bundle, {bundle.config.path: bundle.config.text.encode()})
    if "file" in request.args:
        path = require_path(bundle)
        return _send_attachment(bundle.files[path], posixpath.basename(path))
    files = bundle.all_contents  # A file that the owner has since skipped may have edits.
    archive = build_zip_archive({sanitize_path(path): content for path, content in files.items()})
    return _send_attachment(archive, "workflows.zip")


def _merge_files(bundle: Bundle, files: Mapping[str, bytes]) -> Bundle:
    return replace(bundle, files={**bundle.files, **files})


def _send_attachment(content: bytes, file_name: str) -> Response:
    download_name = sanitize_path(file_name)
    return send_file(BytesIO(content), "application/octet-stream", as_attachment=True, download_name=download_name)

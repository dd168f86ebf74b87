"""The owner-only routes that change which files an upload has, and their roles."""

import re
from dataclasses import replace

from flask import Blueprint, Response, abort, g, request

from daglens.engines.detection import BASE_FILE_LAYOUT
from daglens.inputs.bundle import Bundle
from daglens.resolver.problems import quote_code
from daglens.services.file_roles import choose_base_file, read_as_workflow, skip_workflow

from .app_services import get_services
from .file_update_form import read_update_request, render_confirmation
from .owned_projects import require_owned_project, require_owned_upload, require_path, update_upload
from .page_context import PageContext
from .uploads import build_page_response, require_upload

blueprint = Blueprint("files", __name__, url_prefix="/p/<key>")

_WORKSPACE_NAME_PATTERN = re.compile(r"[A-Za-z0-9_-]{1,100}")


@blueprint.post("/files", endpoint="add_files")
def update_files(key: str) -> Response:
    """Add the form's files to the upload, and remove those in the field `remove`.

    Ask for confirmation first if a path is ambiguous, or if a file or edits made in the browser would be lost.
    """
    upload = require_owned_upload(key)
    uploads = get_services().store.uploads
    before = uploads.load_bundle(key)
    update_request = read_update_request(before)
    if not (update_request.removed_paths or update_request.confirmed_version):
        require_upload(update_request.upload)
    project_view = update_request.resolve(before)
    update = update_request.summarize(before, project_view.bundle)
    is_lossy = bool(update.removed) or not uploads.get_edited_paths(key).isdisjoint(update.replaced)
    if update_request.candidates or (is_lossy and update_request.confirmed_version != upload.version):
        context = PageContext.load(require_owned_project(key), "overview", {})
        action_url = request.script_root + request.full_path
        return render_confirmation(context, update_request, project_view, action_url=action_url)

    def apply_request(bundle: Bundle) -> Bundle:
        return project_view.bundle if bundle == before else update_request.resolve(bundle).bundle

    context = update_upload(key, apply_request)
    g.file_update = update
    return build_page_response(context)


@blueprint.post("/base", endpoint="choose_base")
def choose_base(key: str) -> Response:
    """Make the file named in the form field `base` the base file. An empty field means no base file."""
    base_path = request.form.get("base")

    def set_base(bundle: Bundle) -> Bundle:
        return choose_base_file(bundle, _require_stored_path(bundle, base_path) if base_path else None)

    return build_page_response(update_upload(key, set_base))


@blueprint.post("/role", endpoint="choose_role")
def choose_role(key: str) -> Response:
    """Read the skipped file in the form field `include` as a workflow, or skip the workflow in `exclude`."""

    def set_role(bundle: Bundle) -> Bundle:
        if path := request.form.get("include"):
            return read_as_workflow(bundle, _require_stored_path(bundle, path))
        path = _require_stored_path(bundle, request.form.get("exclude", ""))
        return skip_workflow(bundle, path) if path in bundle.workflow_files else bundle

    return build_page_response(update_upload(key, set_role))


@blueprint.post("/workspace", endpoint="choose_workspace_base")
def choose_workspace_base(key: str) -> Response:
    """Make the form's `path` the base file of its `workspace` by moving it: the engine detects one by its path."""
    source_path = request.form.get("path", "")
    workspace_name = request.form.get("workspace", "").strip()
    target_path = BASE_FILE_LAYOUT.build_workspace_path(workspace_name)

    def move_file(bundle: Bundle) -> Bundle:
        """Return `bundle` with `source_path` moved to `target_path`; unset `base` if it was that file."""
        _validate_workspace_name(workspace_name, bundle)
        bundle = bundle.restore_files([source_path])
        content = bundle.files[require_path(bundle, source_path)]
        bundle = bundle.exclude_paths([source_path])
        return replace(bundle, files={**bundle.files, target_path: content})

    return build_page_response(update_upload(key, move_file, {source_path: target_path}))


def _require_stored_path(bundle: Bundle, path: str) -> str:
    """Return `path`. Abort with 404 unless `bundle` has its content, as a file or as a skipped file."""
    return path if path in bundle.skipped_contents else require_path(bundle, path)


def _validate_workspace_name(workspace_name: str, bundle: Bundle) -> None:
    """Abort with 400 if `workspace_name` is malformed or already has a base file in `bundle`."""
    if not _WORKSPACE_NAME_PATTERN.fullmatch(workspace_name):
        abort(400, "A workspace name must consist of 1 to 100 letters, digits, `_` and `-`.")
    for path in bundle.files:
        if BASE_FILE_LAYOUT.parse_workspace_name(path) == workspace_name:
            abort(400, f"{quote_code(path)} is already the base file of that workspace.")

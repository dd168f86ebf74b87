"""Reads a file update from a form, and renders the page on which the user confirms it.

The server stores nothing between the two requests: the page carries the uploaded files in a hidden field.
"""

import json
import posixpath
from base64 import b64decode, b64encode
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from flask import Response, abort, make_response, render_template, request

from daglens.inputs.bundle import Bundle
from daglens.inputs.path_alignment import align_upload
from daglens.inputs.upload_bundle import is_config_path
from daglens.inputs.uploads import UploadedFiles, sanitize_path, unpack_uploads
from daglens.render.project_view import ProjectView
from daglens.resolver.problems import quote_code
from daglens.services.file_updates import FileUpdate, apply_update
from daglens.services.previews import resolve_readable_files

from .page_context import PageContext
from .uploads import read_form_upload, require_files

#: Makes htmx show the response as the whole page, at the current URL.
REPLACE_PAGE_HEADERS = {"HX-Push-Url": "false", "HX-Retarget": "body", "HX-Reswap": "innerHTML"}

_MAX_REASON_LENGTH = 200


@dataclass(frozen=True)
class UpdateRequest:
    """The files and choices of an update, with the paths that the project gives them."""

    upload: UploadedFiles
    is_complete: bool = False
    removed_paths: frozenset[str] = frozenset()
    #: The project's files that each ambiguous path may replace. The update cannot be stored until there are none.
    candidates: Mapping[str, list[str]] = field(default_factory=dict)
    #: The version of the project for which the user has confirmed the update, or None.
    confirmed_version: str | None = None

    def resolve(self, project: Bundle) -> ProjectView:
        """Return the view of `project` after the update, ambiguous files aside. Raise `InputError` or `LimitError`."""
        upload = self.upload.exclude_paths(self.candidates)
        is_complete = self.is_complete and not self.candidates
        bundle = apply_update(project, upload, is_complete=is_complete, removed_paths=self.removed_paths)
        return resolve_readable_files(require_files(bundle), required_paths=frozenset(project.files))

    def summarize(self, before: Bundle, after: Bundle) -> FileUpdate:
        """Return what the update changed from `before` to `after`."""
        return FileUpdate(before, after, frozenset([*self.upload.files, *self.upload.skipped]))


def read_update_request(project: Bundle, *, is_complete: bool = False) -> UpdateRequest:
    """Return the update of `project` that the form describes. `is_complete` applies unless the form is a confirmation.

    A file in the field `base` becomes the base file, and one in `workflow` is a workflow, whatever they contain.
    """
    if "pending" in request.form:
        return _read_confirmation()
    upload = read_form_upload()
    upload = replace(upload, forced_paths=frozenset(_list_field_paths("workflow")))
    if base_paths := [path for path in _list_field_paths("base") if path in upload.files]:
        upload = replace(upload, base=base_paths[0])
    is_complete = is_complete and bool(upload.files or upload.skipped)
    upload, candidates = align_upload(project, upload, is_complete=is_complete)
    return UpdateRequest(upload, is_complete, frozenset(request.form.getlist("remove")), candidates)


def render_confirmation(
    context: PageContext, update_request: UpdateRequest, after: ProjectView, *, action_url: str, note: str | None = None
) -> Response:
    """Respond with the page that shows what `update_request` would change in the project of `context`.

    The page posts to `action_url`. It has a field for the revision's `note` unless that is None.
    """
    update = update_request.summarize(context.project_view.bundle, after.bundle)
    errors = [problem.span for problem in after.project.problems if problem.severity == "error"]
    html = render_template(
        "update_files.html",
        view=context,
        update=update,
        update_request=update_request,
        paths_with_errors={span.file for span in errors if span},
        pending=_serialize_request(update_request, update),
        action_url=action_url,
        note=note,
    )
    if request.headers.get("HX-Request"):
        return make_response(html, REPLACE_PAGE_HEADERS)
    return make_response(html, 409 if update_request.candidates else 200)


def _list_field_paths(field_name: str) -> list[str]:
    return [sanitize_path(file.filename) for file in request.files.getlist(field_name) if file.filename]


def _serialize_request(update_request: UpdateRequest, update: FileUpdate) -> str:
    """Return the value of the hidden field `pending`. It has no content of a file that the user cannot add."""
    upload, after = update_request.upload, update.after
    usable_paths = {*after.all_contents, *update_request.candidates}
    contents = {path: read() for path, read in upload.deferred_readers.items() if path in usable_paths}
    contents |= {path: data for path, data in upload.files.items() if path in usable_paths or is_config_path(path)}
    return json.dumps(
        {
            "files": {path: b64encode(data).decode() for path, data in contents.items()},
            "skipped": update.skipped,
            "forced": sorted(upload.forced_paths),
            "base": upload.base,
            "ambiguous": list(update_request.candidates),
            "is_complete": update_request.is_complete,
            "is_whole_project": upload.is_whole_project,
        }
    )


def _read_confirmation() -> UpdateRequest:
    """Return the update in the field `pending`, with the user's choices applied. Abort with 400 if it is malformed."""
    try:
        pending = json.loads(request.form["pending"])
        contents = {sanitize_path(path): b64decode(text) for path, text in pending["files"].items()}
        skipped = {sanitize_path(path): str(reason)[:_MAX_REASON_LENGTH] for path, reason in pending["skipped"].items()}
        forced_paths = frozenset(map(sanitize_path, [*pending["forced"], *request.form.getlist("include")]))
        base = pending["base"] and sanitize_path(pending["base"])
        targets = {path: _read_target(path, is_ambiguous=path in pending["ambiguous"]) for path in contents}
        is_complete = bool(pending["is_complete"])
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        abort(400, "The form field `pending` is not a valid update. Upload the files again.")
    upload = unpack_uploads(((path, data) for path, data in contents.items() if path not in skipped), skipped)
    skipped_readers = {path: contents[path].__bytes__ for path in contents.keys() & skipped.keys()}
    upload = replace(
        upload,
        deferred_readers={**upload.deferred_readers, **skipped_readers},
        forced_paths=forced_paths,
        base=base,
        is_whole_project=bool(pending.get("is_whole_project")),
    )
    return UpdateRequest(
        upload.rename_paths(lambda path: targets.get(path, path)),
        is_complete,
        removed_paths=frozenset(request.form.getlist("remove")),
        # In a complete update, the choices also decide which files are removed, so the user confirms once more.
        confirmed_version=None if is_complete and pending["ambiguous"] else request.form.get("version"),
    )


def _read_target(path: str, *, is_ambiguous: bool) -> str:
    """Return the path that the user chose for the uploaded file `path`. Abort with 400 if it is missing."""
    choice = request.form.get(f"choice:{path}")
    typed_path = request.form.get(f"path:{path}", "").strip()
    if is_ambiguous and not (choice or typed_path):
        abort(400, f"Choose the file that {quote_code(path)} replaces, or enter its path.")
    target = sanitize_path(choice or typed_path or path)
    if target != path and posixpath.splitext(target)[1].lower() != posixpath.splitext(path)[1].lower():
        abort(400, f"{quote_code(target)} must have the same extension as {quote_code(path)}.")
    return target

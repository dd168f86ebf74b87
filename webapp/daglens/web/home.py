"""The home page and the route that creates uploads."""

from collections.abc import Mapping
from dataclasses import replace

from flask import Blueprint, Response, g, render_template, request

from daglens.inputs.file_filter import is_markdown_path
from daglens.inputs.markdown_pages import is_markdown
from daglens.inputs.upload_bundle import build_upload_bundle, force_single_file
from daglens.services.examples import EXAMPLES
from daglens.services.jobs import run_job

from .app_services import get_services
from .identity import get_visitor_id
from .page_context import PageContext
from .uploads import (
    build_landing_context,
    build_page_response,
    create_upload,
    derive_title,
    read_form_upload,
    require_files,
)

blueprint = Blueprint("front", __name__)

#: The file name under which the text of each field of the paste form is stored.
_FILE_NAMES_BY_FIELD = {"text": "workflow.yaml", "base_text": "base.yaml"}


@blueprint.get("/", endpoint="home")
def show_home_page() -> str:
    """Return the home page."""
    return render_home_page()


def render_home_page(alert: str = "", pasted_texts: Mapping[str, str] | None = None) -> str:
    """Return the home page's HTML, with the error message `alert` and the paste form filled from `pasted_texts`."""
    services = get_services()
    visitor_id = get_visitor_id()
    return render_template(
        "home.html",
        has_local_source=services.local_source is not None,
        retention_days=services.settings.retention_days,
        examples=EXAMPLES,
        uploads=services.store.uploads.list_by_owner(visitor_id) if visitor_id else [],
        alert=alert,
        pasted_texts=pasted_texts or {},
    )


@blueprint.post("/uploads", endpoint="upload")
def upload_files() -> Response:
    """Store the form's files and pasted text as a new upload, and respond with its landing page."""
    # If the request fails, the error handler restores the form from `g.pasted_texts`.
    g.pasted_texts = {field: request.form.get(field, "") for field in _FILE_NAMES_BY_FIELD}
    pasted_files = dict(_build_pasted_files(g.pasted_texts))
    upload = read_form_upload()
    forced_paths = frozenset(path for path in pasted_files if not is_markdown_path(path))
    upload = replace(upload, files={**upload.files, **pasted_files}, forced_paths=forced_paths)
    if _FILE_NAMES_BY_FIELD["base_text"] in pasted_files:
        upload = replace(upload, base=_FILE_NAMES_BY_FIELD["base_text"])
    bundle = require_files(build_upload_bundle(force_single_file(upload), run_job))
    key = create_upload(bundle.strip_root_directory(), derive_title(bundle))
    return build_page_response(build_landing_context(PageContext.from_request(key, "graph")))


def _build_pasted_files(pasted_texts: Mapping[str, str]) -> list[tuple[str, bytes]]:
    """Return a (file name, content) pair for each non-blank field in `pasted_texts`."""
    # A browser submits the line endings of a textarea as CRLF, whatever was pasted.
    texts = {field: text.replace("\r\n", "\n") for field, text in pasted_texts.items() if text.strip()}
    file_names = dict(_FILE_NAMES_BY_FIELD)
    if is_markdown(texts.get("text", ""), run_job):
        file_names["text"] = "page.md"
    return [(file_names[field], text.encode()) for field, text in texts.items()]

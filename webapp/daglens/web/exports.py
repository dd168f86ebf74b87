"""The export route. It has the same access and masking rules as the project's pages."""

from io import BytesIO

from flask import Blueprint, Response, abort, send_file

from daglens.inputs.bundle import Bundle
from daglens.render.export import FORMATS, ExportError
from daglens.services.export import ExportRequest, build_download

from .page_context import PageContext

blueprint = Blueprint("exports", __name__, url_prefix="/p/<key>")


@blueprint.get(f"/export/<any({', '.join(FORMATS)}):format>", endpoint="export")
def export_project(key: str, format: str) -> Response:
    """Return the workflow that the URL's `w` names, or all workflows, exported in `format`."""
    context = PageContext.from_request(key, "export")
    export_request = ExportRequest(
        format=format,
        engine=context.engine,
        workflow=context.args.get("w"),
        is_horizontal=context.is_horizontal,
        show_secrets=context.show_secrets,
        whatif=context.args.get("whatif"),
    )
    return build_export_response(context.project_view.bundle, export_request)


def build_export_response(bundle: Bundle, export_request: ExportRequest) -> Response:
    """Return the export of `bundle`. Abort with 400 if it cannot be exported.

    The response is always an attachment, so that a browser never runs an export in this site's origin.
    """
    try:
        download = build_download(bundle, export_request)
    except ExportError as error:
        abort(400, str(error))
    return send_file(
        BytesIO(download.content), download.media_type, as_attachment=True, download_name=download.file_name
    )

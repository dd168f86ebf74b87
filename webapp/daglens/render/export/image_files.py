"""Export graphs as SVG and PNG files that carry `EXPORT_MARKER`."""

import struct
import zlib

from daglens.resolver.model import Workflow
from daglens.resolver.problems import format_list, quote_code

from ..images import render_map_svg, render_workflow_png, render_workflow_svg
from .job import EXPORT_MARKER, ExportError, ExportJob

#: The length of a PNG's signature and IHDR chunk, which must come first.
_PNG_HEADER_LENGTH = 33


def render_svg(job: ExportJob, workflows: list[Workflow]) -> str:
    """Render the only element of `workflows` as SVG."""
    [workflow] = workflows
    return _add_svg_marker(
        render_workflow_svg(job.project_view, workflow, job.secrets, is_horizontal=job.is_horizontal)
    )


def render_map(job: ExportJob) -> str:
    """Render the calls between the project's workflows as SVG."""
    return _add_svg_marker(render_map_svg(job.project_view, job.secrets))


def _add_svg_marker(svg: str) -> str:
    start_tag, _, content = svg.partition("\n")
    return f"{start_tag}\n<!-- {EXPORT_MARKER}. -->\n{content}"


def render_png(job: ExportJob, workflows: list[Workflow]) -> bytes:
    """Render the only element of `workflows` as PNG. Raise `ExportError` if no font can draw some of its text."""
    from daglens.graph.png import MissingGlyphError

    [workflow] = workflows
    try:
        png = render_workflow_png(job.project_view, workflow, job.secrets, is_horizontal=job.is_horizontal)
    except MissingGlyphError as error:
        raise ExportError(
            f"The graph of {quote_code(workflow.id)} cannot be drawn as PNG: no installed font has "
            f"{format_list(error.characters)}. Install one that does, such as Noto, or export SVG."
        ) from None
    marker_chunk = _build_png_chunk(b"tEXt", b"Comment\0" + EXPORT_MARKER.encode())
    return png[:_PNG_HEADER_LENGTH] + marker_chunk + png[_PNG_HEADER_LENGTH:]


def _build_png_chunk(chunk_type: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + chunk_type + data + struct.pack(">I", zlib.crc32(chunk_type + data))

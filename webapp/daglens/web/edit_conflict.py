"""The response to a save that was made from an outdated version of a file."""

from flask import Response, make_response, render_template, request

from daglens.render.diff.value_diff import build_text_diff
from daglens.services.text_edits import merge_texts, normalize_line_endings

from .source_pane import StoredText

_MAX_DIFF_LINES = 1_000


def build_conflict_response(stored: StoredText, submitted_text: str) -> Response:
    """Return a 409 response with the diff from `stored` to `submitted_text`: a fragment for the editor, or else a page.

    If the form field `ancestor` has the text that both versions were made from, the fragment also has their merge.
    """
    merged_text = None
    if "ancestor" in request.form:
        merged_text = merge_texts(normalize_line_endings(request.form["ancestor"]), stored.text, submitted_text)
    html = render_template(
        "partials/conflict_diff.html" if request.headers.get("X-Regions") else "conflict.html",
        stored=stored,
        submitted_text=submitted_text,
        merged_text=merged_text,
        text_diff=build_text_diff(stored.text, submitted_text, _MAX_DIFF_LINES),
    )
    return make_response(html, 409)

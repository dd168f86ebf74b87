"""The preview of a project's fixes, and the route by which the owner of an upload applies them."""

from dataclasses import replace
from itertools import islice

import click
from flask import Blueprint, Response, abort, make_response, redirect, render_template, request

from daglens.inputs.bundle import Bundle
from daglens.render.diff import ValueDiff
from daglens.render.diff.value_diff import build_text_diff
from daglens.render.fix_report import FixReport
from daglens.services.baseline import ORIGINAL_UPLOAD_BASELINE
from daglens.services.fix import FixRequest, fix_bundle, get_fix_rules
from daglens.services.text_edits import decode_editable_file

from .fix_urls import FIXES_PAGE_ENDPOINT, build_fix_url
from .owned_projects import require_owned_project, require_owned_upload, require_path, update_upload
from .page_context import PageContext

blueprint = Blueprint("fixes", __name__, url_prefix="/p/<key>")

_MAX_PREVIEW_FILES = 50
_MAX_PREVIEW_LINES = 200
_OUTDATED_MESSAGE = "The files have changed since this preview, so nothing was applied. Reload it to see the new fixes."


blueprint.add_app_template_global(build_fix_url)


@blueprint.app_template_global()
def build_file_fix_url(context: PageContext) -> str | None:
    """Return the URL of the preview for the open file, or None if none of its findings has a fix."""
    spans_by_id = [(problem.code, [problem.span]) for problem in context.project.problems]
    rules = get_fix_rules()
    for finding in context.project_view.findings:
        if finding.problem.code in rules:
            spans_by_id.append((finding.problem.code, [location.span for location in finding.locations]))
    finding_ids = {code for code, spans in spans_by_id if any(span and span.file == context.file for span in spans)}
    rule_ids = [rule_id for rule_id in rules if rule_id in finding_ids]
    if not rule_ids:
        return None
    selected_ids = [rule_id for rule_id in rule_ids if rules[rule_id].is_default] or rule_ids
    editor_arg = context.args.get("edit")
    return context.build_url(FIXES_PAGE_ENDPOINT, fix=",".join(selected_ids), file=context.file, edit=editor_arg)


@blueprint.get("/fixes", endpoint="page")
def show_fixes(key: str) -> str:
    """Render the preview of the rules in the URL's `fix`, or the default rules: for its `file` and `line`, or all."""
    args = {**request.args, "fix": ",".join(request.args.getlist("fix"))}
    context = PageContext.load(require_owned_project(key), FIXES_PAGE_ENDPOINT, args)
    bundle = context.project_view.bundle
    fix_request = _parse_request(bundle)._replace(has_preview=not context.show_secrets)
    report = fix_bundle(_select_engine(bundle, context.engine), fix_request)
    return render_template(
        "fixes.html",
        view=context,
        rules=get_fix_rules(),
        selected_ids=fix_request.select_rule_ids(bundle, context.project),
        report=report,
        diffs_by_path=_build_diffs(report, bundle, show_secrets=context.show_secrets),
        effective_diff=click.unstyle("\n".join(report.effective_diff_lines)),
    )


def _parse_request(bundle: Bundle) -> FixRequest:
    rule_ids = tuple(filter(None, ",".join(request.args.getlist("fix")).split(",")))
    file = require_path(bundle) if request.args.get("file") else None
    return FixRequest(rule_ids, file=file, line=request.args.get("line", type=int))


def _select_engine(bundle: Bundle, engine: str | None) -> Bundle:
    return replace(bundle, engine=engine, is_engine_requested=True) if engine else bundle


def _build_diffs(report: FixReport, bundle: Bundle, *, show_secrets: bool) -> dict[str, ValueDiff]:
    """Return the line diffs of the first changed files, by path."""
    diffs_by_path = {}
    for path, change in islice(report.changes.items(), _MAX_PREVIEW_FILES):
        old_text, new_text = change.old_masked_text, change.new_masked_text
        if show_secrets:
            old_text, new_text = (decode_editable_file(data).text for data in (bundle.files[path], change.content))
        diffs_by_path[path] = build_text_diff(old_text, new_text, _MAX_PREVIEW_LINES)
    return diffs_by_path


@blueprint.post("/fixes", endpoint="apply")
def apply_fixes(key: str) -> Response:
    """Store the fixes that the same URL previews, and redirect to the editor, Problems or Changes.

    Abort with 409 if the form field `version` is not that of the upload. A repeated request finds nothing to fix, and
    succeeds.
    """
    require_owned_upload(key)
    engine = PageContext(require_owned_project(key), FIXES_PAGE_ENDPOINT, request.args).engine

    def apply_to_bundle(bundle: Bundle) -> Bundle:
        report = fix_bundle(_select_engine(bundle, engine), _parse_request(bundle))
        if report.changes and request.form["version"] != require_owned_upload(key).version:
            abort(409, _OUTDATED_MESSAGE)
        contents = {path: change.content for path, change in report.changes.items()}
        return replace(bundle, files={**bundle.files, **contents})

    context = update_upload(key, apply_to_bundle)
    changes_url = context.build_url("changes", against=ORIGINAL_UPLOAD_BASELINE)
    if context.is_editing:
        url = context.build_url(fix=None)
    else:
        url = context.build_url("problems") if "line" in request.args else changes_url
    return make_response(redirect(url, 303))

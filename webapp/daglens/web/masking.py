"""The Secrets page, and the route by which the owner of an upload or a review masks or unmasks a value.

A form names a value by its location, and only the text field sends one, in the request's body.
"""

from flask import Blueprint, Response, abort, render_template, request

from daglens.render.secret_list import ValuePart, find_panel_scalars, split_value
from daglens.resolver.secrets.key_rules import get_scalar_text
from daglens.resolver.secrets.policy import normalize_secret
from daglens.resolver.values import Value
from daglens.services.masking import SecretInventory, contains_value

from .app_services import get_services
from .owned_projects import require_owned_project
from .page_context import PageContext
from .reviews.responses import build_redirect_response

blueprint = Blueprint("masking", __name__, url_prefix="/p/<key>")

_PAGE_ENDPOINT = "masking.page"
#: The other pages that have a form, by the query parameter `from`.
_RETURN_PAGES = {"graph": "graph", "share": "review.share"}
_STALE_FORM_MESSAGE = "This value has changed since the page was loaded. Reload the page, then try again."


@blueprint.app_template_global()
def build_secret_inventory(context: PageContext) -> SecretInventory:
    """Return what is masked in the project of `context`. Only its owner may see the result."""
    return get_services().masking.build_inventory(context.project_ref, context.engine)


@blueprint.get("/secrets", endpoint="page")
def show_secrets_page(key: str) -> str:
    """Render the list of masked values. With the parameter `value`, render the parts of that panel value instead."""
    context = _load_context(key)
    if "value" in context.args:
        return render_template("value_parts.html", view=context, values=_split_scalars(context))
    return render_template("secrets.html", view=context)


@blueprint.post("/secrets", endpoint="choose")
def choose_masking(key: str) -> Response:
    """Mask the target in the field `mask`, or unmask that in `unmask`, and return to the page of the form.

    A target is `text` for the field `text`, `occurrence:ID`, `value:ID` for a panel line, or `part:ID` for a part of
    the value that the URL names. The last form also accepts `part:all`.
    """
    context = _load_context(key)
    return_page = _RETURN_PAGES.get(request.args.get("from", ""), _PAGE_ENDPOINT)
    is_masked = "mask" in request.form
    values = _find_target_values(context, request.form.get("mask" if is_masked else "unmask", ""), is_masked)
    if is_masked:
        _refuse_public_names(context, values)
    get_services().masking.choose(key, values, is_masked=is_masked)

    # Masking a part of a step's name changes its key.
    step_key = _find_new_step_key(context, _load_context(key))
    is_panel_form = return_page == "graph" and "value" not in context.args
    if is_panel_form and request.headers.get("HX-Request") and step_key == context.args.get("step"):
        return Response(status=204)
    return build_redirect_response(_build_return_url(context, return_page, step_key))


def _build_return_url(context: PageContext, page: str, step_key: str | None) -> str:
    """Return the URL of `page` with the parameters of the form's page."""
    args = {name: value for name, value in context.args.items() if name not in ("from", "value")}
    return PageContext(context.project_ref, page, args).build_url(step=step_key)


def _load_context(key: str) -> PageContext:
    """Return the context of the project `key`. Abort with 403 unless it is stored and the visitor owns it."""
    project_ref = require_owned_project(key)
    if not project_ref.can_choose_masking:
        abort(403, "These files are not stored, so no choice can be saved with them. Edit a copy, or start a review.")
    return PageContext.load(project_ref, _PAGE_ENDPOINT, request.args)


def _find_target_values(context: PageContext, target: str, is_masked: bool) -> set[str]:
    """Return the unmasked values that `target` names. Abort with 400 or 409 if there is none."""
    kind, _, target_id = target.partition(":")
    if kind == "text":
        text = normalize_secret(request.form.get("text", ""))
        if not text or not contains_value(context.project_view, text):
            abort(400, "These files have no such value. Enter an entire value or word, exactly as it is written.")
        return {text}
    values: set[str] = set()
    if kind == "occurrence":
        values = get_services().masking.find_occurrence_values(context.project_ref, context.engine, target_id)
    elif kind == "value" or target == "part:all":
        scalars = _find_scalars(context, target_id if kind == "value" else context.args.get("value", ""))
        if len(scalars) > 1 and kind == "value":  # The parts of one split string share an id.
            abort(build_redirect_response(context.build_url(value=target_id, **{"from": None})))
        values = {text for scalar in scalars for text in _list_chosen_texts(context, scalar, is_masked)}
    elif kind == "part":
        parts = (part for value_parts in _split_scalars(context) for part in value_parts)
        values = {part.text for part in parts if part.id and part.id == target_id}
    return values or abort(409, _STALE_FORM_MESSAGE)


def _list_chosen_texts(context: PageContext, scalar: Value, is_masked: bool) -> list[str]:
    """Return all of `scalar` to mask it, and its secrets to unmask it. It has none if the request is repeated."""
    text = get_scalar_text(scalar)
    secret_ranges = [] if is_masked else context.project.secrets.find_secret_ranges(scalar)
    return [text[start:end] for start, end in secret_ranges] or [text]


def _find_scalars(context: PageContext, value_id: str) -> list[Value]:
    scalars = find_panel_scalars(context.workflow, context.step, value_id) if context.workflow else []
    return scalars or abort(409, _STALE_FORM_MESSAGE)


def _split_scalars(context: PageContext) -> list[list[ValuePart]]:
    """Return the parts of each scalar of the panel value that the URL names."""
    return [
        split_value(scalar, index, context.project.secrets, show_secrets=context.show_secrets)
        for index, scalar in enumerate(_find_scalars(context, context.args.get("value", "")))
    ]


def _refuse_public_names(context: PageContext, values: set[str]) -> None:
    """Abort with 400 if one of `values` is the name of a workflow or file, which pages and URLs always show."""
    names = {*context.project_view.bundle.files, *(workflow.name for workflow in context.project.workflows)}
    if not names.isdisjoint(map(normalize_secret, values)):
        abort(400, "This is the name of a workflow or a file, which cannot be masked. Rename it instead.")


def _find_new_step_key(old_context: PageContext, new_context: PageContext) -> str | None:
    """Return the key in `new_context` of the step that the URL selects in `old_context`."""
    step_key = old_context.args.get("step")
    if not (step_key and old_context.workflow and new_context.workflow):
        return step_key
    new_keys = dict(zip(old_context.workflow.steps_by_key, new_context.workflow.steps_by_key, strict=False))
    return new_keys.get(step_key, step_key)

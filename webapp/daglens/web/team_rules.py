"""The template globals that give a page its view models of team rules, and the route that adds a rule."""

from flask import Blueprint, Flask, Response, abort, make_response, redirect, request

from daglens.inputs.bundle import Bundle
from daglens.render.rule_report import RuleGroup, RuleReport, build_rule_report, list_newly_broken_rules, suggest_rule
from daglens.resolver.model import Workflow
from daglens.resolver.problems import quote_code
from daglens.services.config_edits import add_rule, can_remove_rule, remove_rule

from .owned_projects import require_owned_project, require_owned_upload, update_upload
from .page_context import PageContext

blueprint = Blueprint("rules", __name__, url_prefix="/p/<key>")


def init_app(app: Flask) -> None:
    """Add the globals to the Jinja environment of `app`, and register the route."""
    app.register_blueprint(blueprint)
    app.jinja_env.globals.update(
        build_rule_report=_build_rule_report,
        list_newly_broken_rules=_list_newly_broken_rules,
        suggest_rule=suggest_rule,
        can_remove_rule=can_remove_rule,
    )


@blueprint.post("/rules", endpoint="update")
def update_rules(key: str) -> Response:
    """Add the rule for the column in the form field `add`, or remove that in `remove`, and redirect to the table."""
    require_owned_upload(key)
    context = PageContext.load(require_owned_project(key), "table", request.args)
    is_removal = "remove" in request.form
    column = request.form["remove" if is_removal else "add"]
    rule = suggest_rule(context.project, column)
    if rule is None:
        abort(400, f"The table has no column {quote_code(column)}.")

    def update_config(bundle: Bundle) -> Bundle:
        return remove_rule(bundle, rule) if is_removal else add_rule(bundle, rule)

    update_upload(key, update_config)
    return make_response(redirect(context.build_url(rule=None if is_removal else column), 303))


def _build_rule_report(context: PageContext, workflow: Workflow | None) -> RuleReport:
    return build_rule_report(context.project_view, context.secrets, workflow)


def _list_newly_broken_rules(context: PageContext) -> list[RuleGroup]:
    if context.comparison is None:
        return []
    return list_newly_broken_rules(context.comparison.old_project_view, context.project_view, context.secrets)

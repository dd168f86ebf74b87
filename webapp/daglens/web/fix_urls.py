"""The URL of the preview that fixes a kind of finding, or one occurrence of it."""

from daglens.resolver.values import Span
from daglens.services.fix import get_fix_rules

from .page_context import PageContext

FIXES_PAGE_ENDPOINT = "fixes.page"


def build_fix_url(context: PageContext, finding_id: str, span: Span | None = None) -> str | None:
    """Return the URL of the preview that fixes `finding_id`, only at `span` if that is given.

    Return None if it has no fix, or if the visitor is no owner.
    """
    if not (context.project_ref.is_owner and finding_id in get_fix_rules()):
        return None
    if span:
        editor_arg = context.args.get("edit")
        return context.build_url(FIXES_PAGE_ENDPOINT, fix=finding_id, file=span.file, line=span.line, edit=editor_arg)
    workflow = context.project.workflows_by_id.get(context.args.get("only", ""))
    return context.build_url(FIXES_PAGE_ENDPOINT, fix=finding_id, file=workflow.file if workflow else None)

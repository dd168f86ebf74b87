"""Rendering a review as Markdown, for a pull request or a ticket."""

from collections.abc import Iterator

from daglens.render.comment_markdown import format_comment_blockquote
from daglens.render.diff.markdown import COMMENT_MARKER, format_diff_markdown, iter_value_diff_blocks
from daglens.render.markdown_text import escape_markdown, format_inline_code
from daglens.resolver.explanation import format_count
from daglens.store.reviews.records import ReviewDecision, ReviewRevision

from ..baseline import Baseline
from ..comparison import VersionComparison
from .context import ReviewContext
from .located_threads import LocatedThread

_DECISION_LABELS = {ReviewDecision.APPROVE: "Approved", ReviewDecision.REQUEST_CHANGES: "Changes requested"}


def render_review_summary(
    context: ReviewContext, baseline: Baseline | None, comparison: VersionComparison | None
) -> str:
    """Return the verdicts, revisions, changes since `baseline` and threads. It contains no share link or secret."""
    blocks = [f"# {escape_markdown(context.review.title)}"]
    blocks.extend(_iter_verdict_blocks(context))
    blocks.append("## Revisions")
    blocks.append("\n".join(map(_format_revision_item, context.discussion.revisions)))
    if baseline and comparison:
        blocks.append(f"## From {baseline.title} to revision {context.revision}")
        blocks.extend(_iter_change_blocks(comparison))
    blocks.extend(_iter_thread_sections(context))
    return "\n\n".join(block for block in blocks if block) + "\n"


def _iter_verdict_blocks(context: ReviewContext) -> Iterator[str]:
    """Yield a status line and a blockquote for each latest verdict, or a note if there are no verdicts."""
    for verdict in context.discussion.latest_verdicts:
        author = escape_markdown(context.get_display_name(verdict.person))
        suffix = ", which is not the latest" if verdict.revision < context.review.latest else ""
        yield f"**{_DECISION_LABELS[verdict.decision]}** by {author} on revision {verdict.revision}{suffix}."
        yield format_comment_blockquote(verdict.body)
    if not context.discussion.verdicts:
        yield "No verdict has been given."


def _format_revision_item(revision: ReviewRevision) -> str:
    item = f"- Revision {revision.number}"
    if revision.author:
        item += f" by {escape_markdown(revision.author)}"
    if revision.note:
        item += f": {escape_markdown(revision.note)}"
    return item


def _iter_change_blocks(comparison: VersionComparison) -> Iterator[str]:
    """Yield the masked diff and the changed pages. "No effective change" is omitted if a Markdown page changed."""
    page_paths = comparison.changed_page_paths
    has_only_page_changes = comparison.diff.is_empty and page_paths
    if not has_only_page_changes:
        diff_markdown = format_diff_markdown(comparison.get_diff_view(show_secrets=False))
        yield diff_markdown.removeprefix(COMMENT_MARKER).strip()
    if page_paths:
        yield f"{comparison.changed_pages_summary}: {', '.join(map(format_inline_code, page_paths))}."


def _iter_thread_sections(context: ReviewContext) -> Iterator[str]:
    """Yield the Markdown blocks of the open threads, then the resolved ones, omitting empty sections."""
    open_threads = [located for located in context.threads if not located.thread.resolver]
    resolved_threads = [located for located in context.threads if located.thread.resolver]
    for noun, threads in (("open thread", open_threads), ("resolved thread", resolved_threads)):
        if threads:
            yield f"## {format_count(len(threads), noun)}"
        for located in threads:
            yield from _iter_thread_blocks(context, located)


def _iter_thread_blocks(context: ReviewContext, located: LocatedThread) -> Iterator[str]:
    """Yield the heading, the value change and the undeleted comments of one thread."""
    thread, mapping = located.thread, located.anchor_mapping
    field = thread.anchor.field if thread.anchor else ""
    if mapping:
        heading = f"{escape_markdown(mapping.workflow_name)}: {escape_markdown(mapping.step_title)}"
    else:
        heading = "The whole review"
    if field_code := format_inline_code(field):
        heading += f" · {field_code}"
    if state := located.describe_state(context.revision):
        heading += f" ({state})"
    yield f"### {heading}"
    if mapping and mapping.value_diff:
        yield from iter_value_diff_blocks(field, mapping.value_diff)
    for comment in thread.comments:
        if comment.body is not None:
            yield f"**{escape_markdown(context.get_display_name(comment.person))}**"
            yield format_comment_blockquote(comment.body)

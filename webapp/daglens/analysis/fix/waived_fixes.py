"""Leaves out the fixes of findings that a `# daglens: ignore[ID]` comment waives."""

from collections.abc import Iterator

from daglens.resolver.problems import Problem, Severity
from daglens.resolver.values import Span

from ..waivers import iter_waivers, match_waivers
from .context import FixContext
from .verification import Proposal


def exclude_waived(context: FixContext, proposals: list[Proposal]) -> list[Proposal]:
    """Return the `proposals` that neither stand on nor edit a line on which their rule's id is waived."""
    waivers = [waiver for source in context.project.sources.values() for waiver in iter_waivers(source)]
    if not waivers:
        return proposals
    problem_lists = [list(_iter_line_problems(context, proposal)) for proposal in proposals]
    waived, _ = match_waivers(waivers, (problem for problems in problem_lists for problem in problems))
    pairs = zip(proposals, problem_lists, strict=True)
    return [proposal for proposal, problems in pairs if waived.keys().isdisjoint(problems)]


def _iter_line_problems(context: FixContext, proposal: Proposal) -> Iterator[Problem]:
    """Yield a placeholder finding for the line of `proposal`, and for each line whose content it replaces."""
    fix = proposal.fix
    for file, number in [(fix.span.file, fix.span.line), *context.list_edited_lines(fix)]:
        yield Problem(proposal.rule.id, Severity.INFO, Span.from_position(file, number), "")

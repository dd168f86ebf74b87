"""Applies fix rules to a project until none proposes a fix that passes verification."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from daglens.resolver.engine import Engine
from daglens.resolver.fixes import Fix, FixRule, TextEdit
from daglens.resolver.problems import filter_errors, quote_code
from daglens.resolver.project import Project

from ..line_impact import get_last_line
from .context import FixContext
from .verification import BatchVerifier, FileResolver, Proposal
from .waived_fixes import exclude_waived

#: A guard against rules that undo each other. A fix rarely enables another more than twice.
_MAX_ROUND_COUNT = 20
_LOAD_ERROR_REASON = "The file does not load, so there is nothing to verify a fix against."


@dataclass
class FixOutcome:
    """The new text of each changed file, and the proposals. The spans of `skipped` refer to the new texts."""

    texts: dict[str, str] = field(default_factory=dict)
    applied: list[Proposal] = field(default_factory=list)
    skipped: list[Proposal] = field(default_factory=list)


def run_fix_rules(
    project: Project,
    rule_ids: Collection[str],
    resolve_files: FileResolver,
    lock_reasons: Mapping[str, str],
    only_file: str | None = None,
    only_line: int | None = None,
) -> FixOutcome:
    """Apply the rules `rule_ids`, to the findings in `only_file` if set, in rounds, so that a rerun changes nothing.

    `lock_reasons` has the reason why each file that must not be edited is locked. With `only_line`, one round applies
    the fixes for that line of `only_file`.
    """
    outcome = FixOutcome()

    def resolve_edited_files(texts: Mapping[str, str], files: Collection[str]) -> Project:
        return resolve_files({**outcome.texts, **texts}, files)

    for _ in range(1 if only_line else _MAX_ROUND_COUNT):
        context = FixContext(project)
        proposals = exclude_waived(context, _collect_proposals(context, rule_ids, lock_reasons))
        if only_file and only_line:
            proposals = _select_by_line(context, proposals, only_file, only_line)
        elif only_file:
            proposals = [proposal for proposal in proposals if proposal.fix.span.file == only_file]
        outcome.skipped = [proposal for proposal in proposals if proposal.fix.skip_reason]
        batches = _split_batches([proposal for proposal in proposals if not proposal.fix.skip_reason])
        for batch in batches:
            verifier = BatchVerifier(context, resolve_edited_files, allows_changes=batch[0].rule.changes_behavior)
            result = verifier.verify(batch)
            outcome.skipped += result.rejected
            if result.accepted:
                outcome.applied += result.accepted
                outcome.texts |= result.texts
                project = result.project
                break
        else:
            break
    return outcome


def _select_by_line(context: FixContext, proposals: list[Proposal], file: str, line: int) -> list[Proposal]:
    """Return the `proposals` that stand on `line` of `file`, or else those that edit it, or else that enclose it."""
    predicates: list[Callable[[Fix], bool]] = [
        lambda fix: (fix.span.file, fix.span.line) == (file, line),
        lambda fix: (file, line) in context.list_edited_lines(fix),
        lambda fix: fix.span.file == file and fix.span.line <= line <= get_last_line(fix.span),
    ]
    matches = ([proposal for proposal in proposals if predicate(proposal.fix)] for predicate in predicates)
    return next(filter(None, matches), [])


def _collect_proposals(
    context: FixContext, rule_ids: Collection[str], lock_reasons: Mapping[str, str]
) -> list[Proposal]:
    """Run the rules `rule_ids`. Reject a fix of a locked file, and one that has no loaded workflow to compare with."""
    engines_by_rule: defaultdict[FixRule, list[Engine]] = defaultdict(list)
    for engine in dict.fromkeys(workflow.engine for workflow in context.project.workflows):
        for rule in engine.get_fix_rules():
            if rule.id in rule_ids:
                engines_by_rule[rule].append(engine)
    valid_files = {file for workflow in context.workflows for file in workflow.files}
    fixable_codes_by_file = _find_fixable_errors(context.project, rule_ids)
    proposals = []
    for rule, engines in engines_by_rule.items():
        for fix in rule.propose(context.filter_by_engines(engines)):
            reason = next((lock_reasons[file] for file in sorted(fix.files) if file in lock_reasons), "")
            if not (reason or rule.changes_behavior or fix.span.file in valid_files):
                code = fixable_codes_by_file.get(fix.span.file)
                remedy = f"Add the fix {quote_code(code)}." if code else "Correct its errors first."
                reason = f"{_LOAD_ERROR_REASON} {remedy}"
            proposal = Proposal(rule, fix)
            proposals.append(proposal.reject(reason) if reason else proposal)
    return proposals


def _find_fixable_errors(project: Project, selected_ids: Collection[str]) -> dict[str, str]:
    """Return, for each file that has an error which a rule outside `selected_ids` fixes, the id of that rule."""
    engines = {workflow.engine for workflow in project.workflows}
    rule_ids = {rule.id for engine in engines for rule in engine.get_fix_rules()}.difference(selected_ids)
    errors = filter_errors(project.problems)
    return {error.span.file: error.code for error in errors if error.span and error.code in rule_ids}


def _split_batches(proposals: list[Proposal]) -> list[list[Proposal]]:
    """Split `proposals` into batches without overlapping edits. Those that change behaviour have their own, first."""
    batches = []
    for changes_behavior in (True, False):
        remaining = [proposal for proposal in proposals if proposal.rule.changes_behavior is changes_behavior]
        while remaining:
            batch, remaining = _take_disjoint(remaining)
            batches.append(batch)
    return batches


def _take_disjoint(proposals: list[Proposal]) -> tuple[list[Proposal], list[Proposal]]:
    """Return the `proposals` that overlap no earlier one of this list, and the others."""
    edits_by_file: defaultdict[str, list[TextEdit]] = defaultdict(list)
    taken, deferred = [], []
    for proposal in proposals:
        if any(_has_overlap(edit, edits_by_file[edit.file]) for edit in proposal.fix.edits):
            deferred.append(proposal)
            continue
        taken.append(proposal)
        for edit in proposal.fix.edits:
            insort(edits_by_file[edit.file], edit)
    return taken, deferred


def _has_overlap(edit: TextEdit, sorted_edits: list[TextEdit]) -> bool:
    """Return whether `edit` overlaps one of the disjoint `sorted_edits`, or inserts at the same offset."""
    index = bisect_left(sorted_edits, edit)
    return any(
        (edit.start < other.end and other.start < edit.end) or (edit.start, edit.end) == (other.start, other.end)
        for other in sorted_edits[max(index - 1, 0) : index + 1]
    )

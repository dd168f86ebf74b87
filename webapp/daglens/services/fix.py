"""Fixing the files of a bundle in memory, for the command line, the pages and the Python API."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cache
from types import MappingProxyType
from typing import NamedTuple

from daglens.analysis.diff import diff_projects
from daglens.analysis.fix.runner import FixOutcome, run_fix_rules
from daglens.engines.registry import ENGINES
from daglens.inputs.bundle import Bundle
from daglens.inputs.errors import InputError
from daglens.inputs.finding_settings import build_finding_settings
from daglens.render.fix_report import FileChange, FixReport, SkippedFix
from daglens.resolver.fixes import FixRule
from daglens.resolver.problems import format_list, quote_code
from daglens.resolver.project import Project

from .jobs import run_job
from .oversized_files import run_on_readable_files
from .resolution import resolve_bundle, resolve_or_raise
from .text_edits import EditableFile, decode_editable_file


class FixRequest(NamedTuple):
    """What to fix. Without `only_ids`, the default rules run, except those that the project silences."""

    only_ids: tuple[str, ...] = ()
    #: Rules that run in addition.
    extra_ids: tuple[str, ...] = ()
    #: If set, only the findings in this file are fixed.
    file: str | None = None
    #: If set, only the finding on this line of `file` is fixed.
    line: int | None = None
    #: The reason why each file that must not be edited is locked, by path.
    lock_reasons: Mapping[str, str] = MappingProxyType({})
    #: Whether the report has the masked texts of the changed files.
    has_preview: bool = False

    def validate(self) -> None:
        """Raise `InputError` if an id names no fix rule."""
        rules = get_fix_rules()
        for rule_id in (*self.only_ids, *self.extra_ids):
            if rule_id not in rules:
                raise InputError(f"There is no fix {quote_code(rule_id)}; expected {format_list(rules)}.")

    def select_rule_ids(self, bundle: Bundle, project: Project) -> set[str]:
        """Return the ids of the rules to run on `project`, which is resolved from `bundle`."""
        settings = build_finding_settings(bundle, project)
        default_ids = {rule.id for rule in get_fix_rules().values() if rule.is_default and not settings.is_off(rule.id)}
        return {*(self.only_ids or default_ids), *self.extra_ids}


@cache
def get_fix_rules() -> Mapping[str, FixRule]:
    """Return the fix rules of all engines, by id."""
    return {rule.id: rule for engine in ENGINES.values() for rule in engine.get_fix_rules()}


def fix_bundle(bundle: Bundle, request: FixRequest) -> FixReport:
    """Return the verified fixes of `bundle`, without its Markdown pages. Raise `InputError` or `LimitError`."""
    request.validate()
    request = request._replace(lock_reasons=dict(request.lock_reasons))
    report, _ = run_on_readable_files(
        lambda readable: run_job(readable.files, _fix_files, readable, request), bundle.exclude_pages()
    )
    return report


def _fix_files(bundle: Bundle, request: FixRequest) -> FixReport:
    project = resolve_or_raise(bundle)
    files = _EditedFiles(bundle)
    lock_reasons = {**files.lock_reasons, **request.lock_reasons}
    rule_ids = request.select_rule_ids(bundle, project)
    outcome = run_fix_rules(project, rule_ids, files.resolve, lock_reasons, request.file, request.line)
    report = _build_report(outcome, files)
    report.oversized_file_errors = project.oversized_file_errors
    changes_behavior = any(proposal.rule.changes_behavior for proposal in outcome.applied)
    if report.changes and (request.has_preview or changes_behavior):
        new_project = files.resolve_with_secrets(outcome.texts, project)
        if request.has_preview:
            _add_masked_texts(report, project, new_project)
        if changes_behavior:
            report.effective_diff_lines = _format_effective_diff(project, new_project)
    return report


class _EditedFiles:
    """Encodes and resolves edited texts of the files of `bundle`, each in its own encoding and line endings."""

    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle
        self._files: dict[str, EditableFile] = {}
        self.workflow_files = frozenset(bundle.workflow_files)
        self.lock_reasons: dict[str, str] = {}
        if bundle.oversized_files:
            reason = "A workflow that exceeds a limit may inherit from this base file."
            self.lock_reasons |= dict.fromkeys([*bundle.global_bases, *bundle.workspace_bases], reason)
        for path, content in bundle.files.items():
            try:
                self._files[path] = decode_editable_file(content)
            except InputError:
                self.lock_reasons[path] = "The file has bytes that are not valid in its encoding, or a NUL character."

    def encode(self, path: str, text: str) -> bytes:
        """Return the bytes of the file `path` with `text`."""
        return self._files[path].encode_text(text)

    def resolve(self, texts: Mapping[str, str], files: Collection[str]) -> Project:
        """Resolve the workflow `files` with all base files and data files, after replacing `texts`."""
        return resolve_bundle(self._replace_texts(self._bundle.exclude_paths(self.workflow_files - set(files)), texts))

    def resolve_with_secrets(self, texts: Mapping[str, str], old_project: Project) -> Project:
        """Resolve all files after replacing `texts`. The secrets of `old_project` stay masked in their new form."""
        mask_policy = self._bundle.mask_policy.with_known_secrets(old_project.secrets.known_secrets)
        return resolve_or_raise(replace(self._replace_texts(self._bundle, texts), mask_policy=mask_policy))

    def _replace_texts(self, bundle: Bundle, texts: Mapping[str, str]) -> Bundle:
        contents = {path: self.encode(path, text) for path, text in texts.items() if path in bundle.files}
        return replace(bundle, files={**bundle.files, **contents})


def _build_report(outcome: FixOutcome, files: _EditedFiles) -> FixReport:
    counts_by_file: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for rule, fix in outcome.applied:
        counts_by_file[fix.span.file][rule.id] += 1
    paths = sorted(outcome.texts, key=lambda path: (path in files.workflow_files, path))
    return FixReport(
        {path: FileChange(files.encode(path, outcome.texts[path]), counts_by_file[path]) for path in paths},
        [SkippedFix(rule.id, fix.span, fix.skip_reason) for rule, fix in outcome.skipped],
    )


def _add_masked_texts(report: FixReport, old: Project, new: Project) -> None:
    for path, change in report.changes.items():
        old_text, new_text = ("\n".join(side.secrets.mask_source_lines(side.sources[path])) for side in (old, new))
        report.changes[path] = change._replace(old_masked_text=old_text, new_masked_text=new_text)


def _format_effective_diff(old: Project, new: Project) -> list[str]:
    from daglens.render.diff import DiffView
    from daglens.render.diff.text import iter_diff_text_lines

    diff = diff_projects(old, new)
    diff.idle_lines = ()  # Those are the edits of the other fixes, which the report already counts.
    return [] if diff.is_empty else list(iter_diff_text_lines(DiffView(diff)))

"""Selects the files that belong in a bundle, for every kind of input."""

import posixpath
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

from daglens.engines.classification import FileAssessment, assess_file, classify_files
from daglens.engines.detection import BASE_FILE_LAYOUT
from daglens.resolver import limits
from daglens.resolver.engine import Engine
from daglens.resolver.problems import quote_code

from .base_search import is_foreign_base
from .bundle import Bundle, JobRunner
from .file_filter import (
    LIMIT_REASON_PREFIX,
    OVERSIZED_REASON,
    PLAIN_PAGE_RULE,
    decode_source,
    is_data_content,
    is_global_base_path,
    is_markdown_path,
)

if TYPE_CHECKING:
    from .page_references import PageReferences

FORCED_FILE_NOTE = "It could be another tool's file, but it was chosen explicitly"
UNUSED_BASE_REASON = "A base file that no workflow here inherits from"
OVERSIZED_WORKFLOW_REASON = f"{LIMIT_REASON_PREFIX}{limits.BYTES}"

_OVERSIZED_REASONS = (OVERSIZED_REASON, OVERSIZED_WORKFLOW_REASON)
#: Bounds the files that are in memory before it is known which of them are workflows.
BUFFERED_BYTES_FACTOR = 3
_MAX_RETAINED_FILES = 200
_MAX_RETAINED_BYTES = 1_000_000
#: The number of trailing components of a path that are evidence of what the file is.
_EVIDENCE_COMPONENT_COUNT = 3

#: Returns the base file for the workflows in a directory, or None. Both paths are named as in the bundle.
#: The directory None stands for the input as a whole, and is passed if there is no workflow.
BaseLookup = Callable[[str | None], str | None]


class BundleBuilder:
    """Collects files, and builds the bundle of the workflows, base files and pages with examples among them.

    `engine` is the release whose rules apply. `root_path` is the directory that paths are relative to.
    """

    def __init__(self, engine: Engine, root_path: str = "") -> None:
        #: The reason why each omitted file was skipped, by path.
        self.skipped: dict[str, str] = {}
        self._engine = engine
        self._root_path = root_path
        self._contents: dict[str, bytes] = {}
        self._assessments: dict[str, FileAssessment] = {}
        self._forced_paths: set[str] = set()
        self._referenced_files: dict[str, bytes] = {}
        self._buffered_byte_count = 0

    def add_file(self, path: str, data: bytes, *, is_forced: bool = False) -> None:
        """Add a file. If `is_forced`, it is read whatever it contains. Raise `LimitError` at a limit."""
        if not (is_markdown_path(path) or BASE_FILE_LAYOUT.name_pattern.search(path) or is_data_content(path, data)):
            components = posixpath.normpath(posixpath.join(self._root_path, path)).split("/")
            source = decode_source("/".join(components[-_EVIDENCE_COMPONENT_COUNT:]), data)
            self._assessments[path] = assess_file(source, self._engine)
        assessment = self._assessments.get(path)
        if len(data) > limits.BYTES.maximum:
            is_workflow = is_forced or (assessment is not None and assessment.is_certain_workflow)
            self.skipped[path] = OVERSIZED_WORKFLOW_REASON if is_workflow else OVERSIZED_REASON
            self._assessments.pop(path, None)
        elif is_forced or assessment is None or assessment.is_plausible:
            self._contents[path] = data
            self._buffered_byte_count += len(data)
            limits.BYTES.check(self._buffered_byte_count // BUFFERED_BYTES_FACTOR)
            if is_forced:
                self._forced_paths.add(path)

    def find_references(self, read_file: Callable[[str], bytes | None]) -> "PageReferences | None":
        """Return what the added pages refer to, or None if there is no page. Call it before `build`."""
        pages = {path: data for path, data in self._contents.items() if is_markdown_path(path)}
        if not pages:
            return None
        from .page_references import PageReferences

        references = PageReferences(pages, read_file)
        self._referenced_files = references.files
        return references

    def build(
        self,
        find_base: BaseLookup,
        read_base: Callable[[str], bytes | None],
        run_job: JobRunner,
        find_page_base: BaseLookup | None = None,
    ) -> Bundle:
        """Return the bundle. `read_base` returns the content of a file that `find_base` names, if it exists.

        `find_page_base` replaces `find_base` for pages.
        Raise `LimitError` at a limit, and if an oversized file leaves nothing else to read.
        """
        reasons, notes = self._classify_files()
        reasons |= dict.fromkeys(self._find_plain_pages(run_job), PLAIN_PAGE_RULE.reason)
        workflow_paths = [path for path in self._assessments if path not in reasons]
        bases_by_directory = {name: find_base(name) for name in dict.fromkeys(map(posixpath.dirname, workflow_paths))}
        base_paths = list(filter(None, bases_by_directory.values() or [find_base(None)]))
        base_counts = Counter(
            bases_by_directory[posixpath.dirname(path)] for path in workflow_paths if path not in base_paths
        )
        main_base = max(base_paths, key=base_counts.__getitem__, default=None)
        page_bases = self._find_page_bases(cache(find_page_base or find_base), reasons)
        base_paths += page_bases.values()

        files = {path: data for path in dict.fromkeys(base_paths) if (data := read_base(path)) is not None}
        files |= {path: data for path, data in self._contents.items() if path not in reasons}
        self._check_limits(files, base_paths)
        skipped = {path: reason for path, reason in {**self.skipped, **reasons}.items() if path not in files}
        bases_by_file = {path: bases_by_directory[posixpath.dirname(path)] for path in workflow_paths} | page_bases
        return Bundle(
            files,
            main_base,
            dict(sorted(skipped.items())),
            bases_by_file={
                path: base for path, base in bases_by_file.items() if base != main_base and path not in base_paths
            },
            skipped_contents=self._select_retained_contents(skipped),
            detection_notes={path: note for path, note in notes.items() if path not in base_paths},
            attachments={path: data for path, data in self._referenced_files.items() if path not in files},
        )

    def _find_page_bases(self, find_base: BaseLookup, skip_reasons: Mapping[str, str]) -> dict[str, str]:
        """Return the base file of each page whose directory has one. The other pages inherit from the project's."""
        page_paths = [path for path in self._contents if is_markdown_path(path) and path not in skip_reasons]
        return {path: base for path in page_paths if (base := find_base(posixpath.dirname(path)))}

    def _check_limits(self, files: Mapping[str, bytes], base_paths: list[str]) -> None:
        """Raise `LimitError` if `files` exceed a limit. The message names a file that exceeds it by itself."""
        oversized_paths = [path for path, data in files.items() if len(data) > limits.BYTES.maximum]
        if files.keys() <= set(base_paths):
            oversized_paths += [path for path, reason in self.skipped.items() if reason in _OVERSIZED_REASONS]
        if oversized_paths:
            raise limits.LimitError(name_file_in_limit(limits.BYTES, oversized_paths[0]))
        limits.FILES.check(len(files))
        limits.BYTES.check(sum(map(len, files.values())))

    def _classify_files(self) -> tuple[dict[str, str], dict[str, str]]:
        """Return the reason for each file that is not a workflow, and the note on each ambiguous one that is."""
        reasons, notes = {}, {}
        for path, verdict in classify_files(self._assessments).items():
            if path in self._forced_paths:
                if verdict.reason:
                    notes[path] = FORCED_FILE_NOTE
            elif not verdict.is_workflow:
                reasons[path] = verdict.reason
            elif verdict.reason:
                notes[path] = verdict.reason
        for path in filter(is_global_base_path, self._contents.keys() - self._forced_paths):
            source = decode_source(path, self._contents[path])
            if is_foreign_base(source):
                verdict = classify_files({path: assess_file(source, self._engine)})[path]
                reasons[path] = verdict.reason or UNUSED_BASE_REASON
            else:
                reasons[path] = UNUSED_BASE_REASON
        return reasons, notes

    def _find_plain_pages(self, run_job: JobRunner) -> set[str]:
        pages = {
            path: data
            for path, data in self._contents.items()
            if is_markdown_path(path) and path not in self._forced_paths
        }
        return run_job(pages, _find_plain_pages, pages, self._referenced_files) if pages else set()

    def _select_retained_contents(self, skipped: Mapping[str, str]) -> dict[str, bytes]:
        """Return the content of the smallest `skipped` files that resemble a workflow or a base file."""
        paths = [path for path in self._contents if path in skipped and not is_markdown_path(path)]
        contents = {}
        byte_count = 0
        for path in sorted(paths, key=lambda path: len(self._contents[path]))[:_MAX_RETAINED_FILES]:
            byte_count += len(self._contents[path])
            if byte_count <= _MAX_RETAINED_BYTES:
                contents[path] = self._contents[path]
        return contents


def name_file_in_limit(limit: limits.Limit, path: str) -> limits.Limit:
    """Return `limit` with a unit that names `path` as the file that exceeds it."""
    return limit._replace(unit=f"{limit.unit}, as {quote_code(path)} alone does")


def _find_plain_pages(pages: Mapping[str, bytes], referenced_files: Mapping[str, bytes]) -> set[str]:
    """Return the paths of the `pages` without examples.

    A page that exceeds a limit is not among them, so that checking it later reports the limit.
    """
    from .markdown_pages import has_examples

    plain_pages = set()
    budget = limits.Budget()
    for path, data in pages.items():
        with suppress(limits.LimitError):
            if not has_examples(decode_source(path, data), budget, referenced_files.get):
                plain_pages.add(path)
    return plain_pages

"""`Bundle`, the files and options of one project."""

import posixpath
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Protocol, TypeVar, TypeVarTuple

from daglens.engines.detection import BASE_FILE_LAYOUT
from daglens.engines.registry import DEFAULT_ENGINE, get_engine
from daglens.resolver import limits
from daglens.resolver.config_file import ConfigFile
from daglens.resolver.secrets import DEFAULT_MASK_POLICY, MaskPolicy

from .file_filter import LIMIT_REASON_PREFIX, ContentReader, is_data_content, is_global_base_path, is_markdown_path

ResultT = TypeVar("ResultT")
ArgumentTs = TypeVarTuple("ArgumentTs")


class JobRunner(Protocol):
    """Runs a job under time and memory limits, as `services.jobs.run_job` does. Parsing Markdown requires one."""

    def __call__(
        self, files: Mapping[str, bytes], job: Callable[[*ArgumentTs], ResultT], *arguments: *ArgumentTs
    ) -> ResultT:
        """Return `job(*arguments)`. `files` are the files that the job processes."""


@dataclass(frozen=True)
class Bundle:
    """The unresolved files of one project, and the options to resolve them with."""

    #: The content of each workflow file, base file, data file and Markdown page, by path.
    files: Mapping[str, bytes]
    #: The path of the global base file.
    base: str | None = None
    #: The reason why each omitted file was skipped, by path.
    skipped: Mapping[str, str] = field(default_factory=dict)
    engine: str | None = None
    #: The ids of the findings that are not reported.
    suppressed_ids: tuple[str, ...] = ()
    #: True if `engine` comes from a flag or an option, and False if it comes from `daglens.toml`.
    is_engine_requested: bool = False
    #: The id of the release that detection starts from if `engine` is None. It is stored with the files, so that a
    #: newer default release does not change the values of a stored project.
    default_engine: str = DEFAULT_ENGINE.id
    #: The global base file, or None, of each workflow file that does not inherit from `base`, by path.
    bases_by_file: Mapping[str, str | None] = field(default_factory=dict)
    #: The IANA time zone of the server that runs the workflows, or None if it is not set.
    time_zone: str | None = None
    #: The project's `daglens.toml`, which has its team rules and severities.
    config: ConfigFile | None = None
    #: True if the files are a project's directory or a zip, and False if they may be only some of its workflows.
    is_whole_project: bool = field(default=False, compare=False)
    #: The content of the skipped files that resemble a workflow or a base file, so that the user can overrule that.
    skipped_contents: Mapping[str, bytes] = field(default_factory=dict, compare=False)
    #: Why each file that could be another tool's is read as a workflow, by path.
    detection_notes: Mapping[str, str] = field(default_factory=dict, compare=False)
    #: The content of the files that pages include, show as images or name in an option, by path.
    attachments: Mapping[str, bytes] = field(default_factory=dict)
    #: The projects of the workflows that pages name and that are outside this one. Only files on disk have any.
    linked_projects: tuple["Bundle", ...] = ()
    #: By page, the names in options and includes that match nothing outside these files. If one matches none of these
    #: either, it is a mistake. Empty for an upload, which may be any part of a site.
    absent_references: Mapping[str, frozenset[str]] = field(default_factory=dict)
    #: The `base` and `engine` settings of the site around these files, with that base file. None for an upload.
    site_defaults: "Bundle | None" = None
    #: What to mask or show beyond the evidence in `files`. It is stored per project, and not with the files.
    mask_policy: MaskPolicy = field(default=DEFAULT_MASK_POLICY, compare=False)

    @property
    def effective_engine(self) -> str:
        """The id of the engine for the files that no other family claims."""
        return self.engine or self.default_engine

    @property
    def page_paths(self) -> list[str]:
        """The sorted paths of the Markdown pages."""
        return sorted(path for path in self.files if is_markdown_path(path))

    @property
    def workflow_files(self) -> list[str]:
        """The paths of the files that are not base files, data files or Markdown pages."""
        base_paths = {*self.global_bases, *self.workspace_bases}
        return [
            path
            for path, data in self.files.items()
            if not (path in base_paths or is_markdown_path(path) or is_data_content(path, data))
        ]

    @property
    def all_contents(self) -> dict[str, bytes]:
        """The content of `files`, `attachments` and `skipped_contents`, by path."""
        return {**self.attachments, **self.skipped_contents, **self.files}

    @property
    def root_prefix(self) -> str:
        """The top-level directory that contains all files and attachments, with its slash, or ""."""
        return find_root_prefix([*self.files, *self.attachments])

    @property
    def oversized_files(self) -> dict[str, str]:
        """The entries of `skipped` that belong to the project, and are not read only because they exceed a limit."""
        return {path: reason for path, reason in self.skipped.items() if reason.startswith(LIMIT_REASON_PREFIX)}

    @property
    def global_bases(self) -> list[str]:
        """The paths of `base` and of the other base files in `bases_by_file`."""
        return list(dict.fromkeys(filter(None, [self.base, *self.bases_by_file.values()])))

    @property
    def workspace_bases(self) -> tuple[str, ...]:
        """The paths of the workspace base files."""
        return tuple(path for path in self.files if path != self.base and BASE_FILE_LAYOUT.parse_workspace_name(path))

    @property
    def is_documentation(self) -> bool:
        """True if pages outnumber workflow files, which distinguishes a manual from workflows with a README."""
        return len(self.page_paths) > len(self.workflow_files)

    def get_base(self, path: str) -> str | None:
        """Return the global base file that the workflow file or page `path` inherits from."""
        return self.bases_by_file.get(path, self.base)

    def read_file(self, path: str) -> bytes | None:
        """Return the content of the file `path` that a page refers to, or None."""
        projects = filter(None, [*self.linked_projects, self.site_defaults])
        for contents in (self.files, self.attachments, *(project.files for project in projects)):
            if path in contents:
                return contents[path]
        return None

    def can_force_engine(self, override: str | None = None) -> bool:
        """Return True if the engine was requested explicitly, by `override` or a flag, and only for workflow files.

        A request for a bundle with Markdown pages may be meant for their examples, so it never overrides detection.
        """
        return (override is not None or self.is_engine_requested) and not self.page_paths

    def exclude_paths(self, paths: Collection[str | None]) -> "Bundle":
        """Return a copy without the files at `paths`. Clear `base` if it is one of them."""
        return replace(
            self,
            files={path: data for path, data in self.files.items() if path not in paths},
            base=None if self.base in paths else self.base,
            bases_by_file={
                path: None if base in paths else base for path, base in self.bases_by_file.items() if path not in paths
            },
            detection_notes={path: note for path, note in self.detection_notes.items() if path not in paths},
        )

    def skip_files(self, reasons_by_path: Mapping[str, str]) -> "Bundle":
        """Return a copy in which the files of `reasons_by_path` are skipped, with their content retained."""
        contents = {path: self.files[path] for path in reasons_by_path}
        return replace(
            self.exclude_paths(reasons_by_path),
            skipped=dict(sorted({**self.skipped, **reasons_by_path}.items())),
            skipped_contents={**self.skipped_contents, **contents},
        )

    def restore_files(self, paths: Collection[str | None]) -> "Bundle":
        """Return a copy in which those of `paths` that are in `skipped_contents` are read again."""
        contents = {path: data for path, data in self.skipped_contents.items() if path in paths}
        return replace(
            self,
            files={**self.files, **contents},
            skipped={path: reason for path, reason in self.skipped.items() if path not in contents},
            skipped_contents={path: data for path, data in self.skipped_contents.items() if path not in contents},
        )

    def exclude_pages(self) -> "Bundle":
        """Return a copy without Markdown pages."""
        return replace(self, files={path: data for path, data in self.files.items() if not is_markdown_path(path)})

    def with_chosen_engine(self, engine: str | None) -> "Bundle":
        """Return a copy that `engine` loads, or `self` if it is None.

        A release of the default family also becomes `default_engine`, so it outlasts a `daglens.toml` without `engine`.
        """
        if engine is None:
            return self
        is_default_family = get_engine(engine).family == DEFAULT_ENGINE.family
        return replace(self, engine=engine, default_engine=engine if is_default_family else self.default_engine)

    def with_suppressed_ids(self, ids: Iterable[str]) -> "Bundle":
        """Return a copy with `ids` appended to `suppressed_ids`."""
        return replace(self, suppressed_ids=(*self.suppressed_ids, *ids))

    def with_plain_pages(self, page_readers: Mapping[str, ContentReader], *, is_forced: bool = False) -> "Bundle":
        """Return a copy that also has the pages without examples, because the pages of a manual link to each other.

        `page_readers` has all pages, by path. Return `self` if they exceed a limit, or unless `is_forced` if the files
        are not a manual: one has more pages than workflow files, and examples in several pages or in more pages.
        """
        is_manual = len(self.page_paths) > 1 and len(page_readers) > len(self.workflow_files)
        if not (page_readers and (is_forced or is_manual or self.is_documentation)):
            return self
        files = dict(self.files)
        budget = limits.Budget()
        try:
            limits.FILES.check(len(files.keys() | page_readers))
            budget.consume(limits.BYTES, sum(map(len, files.values())))
            for path in page_readers.keys() - files.keys():
                files[path] = page_readers[path]()
                budget.consume(limits.BYTES, len(files[path]))
        except limits.LimitError:
            return self
        skipped = {path: reason for path, reason in self.skipped.items() if path not in files}
        attachments = {path: data for path, data in self.attachments.items() if path not in files}
        return replace(self, files=dict(sorted(files.items())), skipped=skipped, attachments=attachments)

    def rename_paths(self, rename: Callable[[str], str]) -> "Bundle":
        """Return a copy in which each path is replaced with `rename(path)`."""
        return replace(
            self,
            files={rename(path): data for path, data in self.files.items()},
            base=self.base and rename(self.base),
            config=self.config and self.config.rename_paths(self.workflow_files, rename),
            bases_by_file={rename(path): base and rename(base) for path, base in self.bases_by_file.items()},
            skipped={rename(path): reason for path, reason in self.skipped.items()},
            skipped_contents={rename(path): data for path, data in self.skipped_contents.items()},
            detection_notes={rename(path): note for path, note in self.detection_notes.items()},
            attachments={rename(path): data for path, data in self.attachments.items()},
            linked_projects=tuple(project.rename_paths(rename) for project in self.linked_projects),
            site_defaults=self.site_defaults and self.site_defaults.rename_paths(rename),
            absent_references={rename(path): names for path, names in self.absent_references.items()},
        )

    def strip_root_directory(self) -> "Bundle":
        """Return a copy without the top-level directory that contains all files, or `self` if there is none."""
        prefix = self.root_prefix
        return self.rename_paths(lambda path: path.removeprefix(prefix)) if prefix else self


def find_base_by_name(paths: Collection[str]) -> str | None:
    """Return the outermost of `paths` that has a base file's name and does not belong to a workspace."""
    return min(filter(is_global_base_path, paths), key=lambda path: (_measure_depth(path), path), default=None)


def find_root_prefix(paths: Iterable[str]) -> str:
    """Return the top-level directory that contains all `paths`, with its slash, or "" if there is none.

    The workspace directory does not count, because workspace base files are recognized by it.
    """
    top_directories = {path.partition("/")[0] if "/" in path else "" for path in paths}
    if len(top_directories) != 1 or top_directories & {"", BASE_FILE_LAYOUT.workspace_directory}:
        return ""
    return f"{top_directories.pop()}/"


def _measure_depth(path: str) -> int:
    """Return the number of directories in `path`, counting each `..` as -1."""
    return posixpath.normpath(path).count("/") - 2 * path.count("../")

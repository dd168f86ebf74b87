"""The public Python API, which `daglens` re-exports. It calls the same services as the command line."""

import os
from collections.abc import Iterable, Mapping
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import click

from daglens.analysis import diff as diff_analysis
from daglens.engines.registry import get_engine
from daglens.inputs.bundle import Bundle, find_base_by_name
from daglens.inputs.discovery import DiscoveredProject
from daglens.inputs.errors import InputError as InputError
from daglens.inputs.filesystem import FileSystemSource
from daglens.inputs.relative_paths import RelativePathBundle
from daglens.inputs.scenario_json import parse_scenario_json
from daglens.render.check.result import CheckResult as CheckResult
from daglens.render.diff import DiffView
from daglens.render.diff.json_diff import build_diff_json
from daglens.render.diff.markdown import format_diff_markdown
from daglens.render.diff.text import format_plain_diff
from daglens.render.export import FORMATS
from daglens.render.export import ExportError as ExportError
from daglens.render.fix_report import FixReport, iter_report_lines
from daglens.render.simulation.json_report import build_simulation_json
from daglens.resolver.limits import LimitError as LimitError
from daglens.resolver.model import Edge as Edge
from daglens.resolver.model import Step as Step
from daglens.resolver.model import Workflow as Workflow
from daglens.resolver.problems import Problem as Problem
from daglens.resolver.problems import Severity as Severity
from daglens.resolver.project import Project as Project
from daglens.resolver.values import Layer as Layer
from daglens.resolver.values import Origin as Origin
from daglens.resolver.values import Span as Span
from daglens.resolver.values import Value as Value
from daglens.services.check import check_paths, check_projects
from daglens.services.diff import BundlePair, diff_bundles, read_versions, resolve_versions
from daglens.services.export import ExportRequest, export_bundle
from daglens.services.fix import FixRequest, fix_bundle
from daglens.services.fix_paths import compute_disk_fixes
from daglens.services.jobs import run_job
from daglens.services.oversized_files import run_on_readable_files
from daglens.services.resolution import resolve_or_raise
from daglens.services.schedule import get_schedule_json, parse_schedule_request
from daglens.services.simulation import SimulationRequest, simulate_bundle, simulate_path

FileMap = Mapping[str, bytes | str]
PathArgument = str | os.PathLike[str]


class DiffResult:
    """The effective differences between two versions of a project. Secrets are masked unless they were requested."""

    def __init__(self, view: DiffView) -> None:
        self._view = view

    @property
    def is_empty(self) -> bool:
        """True if every file was compared, and no effective value, edge or load error differs."""
        return self._view.diff.is_empty and not self._view.diff.oversized_file_errors

    @property
    def headline(self) -> str:
        """A one-line summary, such as "1 edit changes 3 steps in 2 workflows"."""
        return self._view.headline

    def to_json(self) -> dict[str, Any]:
        """Return the data that `daglens diff --format json` prints."""
        return build_diff_json(self._view)

    def to_markdown(self) -> str:
        """Return the text that `daglens diff --format markdown` prints."""
        return format_diff_markdown(self._view)

    def to_text(self) -> str:
        """Return the text that `daglens diff` prints, without colours."""
        return format_plain_diff(self._view)


class FixResult:
    """The verified fixes of a project. `files` is not masked, and everything else is."""

    def __init__(self, report: FixReport, *, is_written: bool) -> None:
        self._report = report
        self._is_written = is_written
        #: The new content of each changed file, by path.
        self.files = {path: change.content for path, change in report.changes.items()}
        #: The fixes that were not applied, each with a `rule_id`, a `span` and a `reason`.
        self.skipped = report.skipped
        #: An error for each file that exceeds a limit, and was therefore not fixed.
        self.oversized_file_errors = report.oversized_file_errors
        #: True if the effective diff is not empty, which only a fix on request can cause.
        self.changes_behavior = bool(report.effective_diff_lines)

    def to_text(self) -> str:
        """Return the report that `daglens fix` prints, without colours."""
        return click.unstyle("\n".join(iter_report_lines(self._report, is_written=self._is_written)))


def resolve_project(files: FileMap, base: str | None = None, engine: str | None = None) -> Project:
    """Resolve `files`, a map from relative path to content. The values and problems of the result are unmasked.

    `base` is the path of the base file among `files`, by default the one named `base.yaml`. Mistakes in the files are
    in `Project.problems`. Raise `LimitError` if they exceed a limit, and `ValueError` for an unknown `engine`.
    """
    return _resolve_within_limits(_build_bundle(files, base, engine))


def load_project(path: PathArgument, base: PathArgument | None = None, engine: str | None = None) -> Project:
    """Resolve the workflow file or directory `path`, with its base file and `daglens.toml`, as `resolve_project` does.

    Files are named relative to `path`, or to its directory. Raise `InputError` if a path cannot be read.
    """
    _validate_engine(engine)
    source = FileSystemSource.from_path(_require_path(path), _require_optional_path(base), engine)
    return _resolve_within_limits(source.read(run_job))


def check_project(
    source: PathArgument | FileMap, base: PathArgument | None = None, engine: str | None = None
) -> CheckResult:
    """Check a file, a directory or a file map, Markdown examples included, as `daglens check` does."""
    if isinstance(source, Mapping):
        return check_projects([DiscoveredProject(_build_bundle(source, base, engine), True, ".")])
    _validate_engine(engine)
    return check_paths(FileSystemSource([_require_path(source)], Path(), _require_optional_path(base), engine))


def diff_projects(
    old: Project | PathArgument | FileMap, new: Project | PathArgument | FileMap, *, show_secrets: bool = False
) -> DiffResult:
    """Compare two versions, each a resolved project, a path or a file map, as `daglens diff` does."""
    if isinstance(old, str | os.PathLike) and isinstance(new, str | os.PathLike):
        view = diff_bundles(read_versions(Path(old), Path(new)), show_secrets=show_secrets)
    elif isinstance(old, Mapping) and isinstance(new, Mapping):
        versions = BundlePair(_build_bundle(old, None, None), _build_bundle(new, None, None))
        view = DiffView(diff_analysis.diff_projects(*resolve_versions(versions)[1:]), show_secrets=show_secrets)
    else:
        view = DiffView(diff_analysis.diff_projects(_to_project(old), _to_project(new)), show_secrets=show_secrets)
    if view.diff.limit_error:
        raise view.diff.limit_error
    return DiffResult(view)


def fix_project(
    source: PathArgument | FileMap,
    *,
    only: Iterable[str] = (),
    also: Iterable[str] = (),
    write: bool = False,
    base: PathArgument | None = None,
    engine: str | None = None,
) -> FixResult:
    """Return the fixes of a file, a directory or a file map. `only` and `also` are the ids of `daglens fix`.

    Files on disk are replaced only with `write`. Raise `InputError` for an unknown id or a failed write, and
    `ValueError` for `write` with a file map.
    """
    only_ids, extra_ids = ((ids,) if isinstance(ids, str) else tuple(ids) for ids in (only, also))
    request = FixRequest(only_ids, extra_ids)
    if isinstance(source, Mapping):
        if write:
            raise ValueError("`write` requires a path as `source`; a file map has no files on disk.")
        return FixResult(fix_bundle(_build_bundle(source, base, engine), request), is_written=False)
    _validate_engine(engine)
    disk_source = FileSystemSource.from_path(_require_path(source), _require_optional_path(base), engine)
    fixes = compute_disk_fixes(disk_source, request)
    if write:
        fixes.write()
    return FixResult(fixes.report, is_written=write)


def export_project(
    source: PathArgument | FileMap,
    format: str = "html",
    *,
    workflow: str | None = None,
    whatif: str | None = None,
    base: PathArgument | None = None,
    engine: str | None = None,
    show_secrets: bool = False,
) -> dict[str, bytes]:
    """Return the files of an export by name: one for a single workflow, else one per workflow and any index.

    `workflow` is the name or path of the only workflow to export, and `whatif` a scenario for it, such as `load=fail`.
    Raise `ExportError` if there is nothing to export, and `ValueError` for an unknown `format`.
    """
    if format not in FORMATS:
        raise ValueError(f"Unknown format {format!r}; expected one of {', '.join(FORMATS)}.")
    bundle = _read_bundle(source, base, engine)
    return export_bundle(
        bundle, ExportRequest(format, workflow=workflow, show_secrets=show_secrets, whatif=whatif)
    ).files


def simulate_run(
    source: PathArgument | FileMap,
    scenario: Mapping[str, Any] | None = None,
    *,
    workflow: str | None = None,
    base: PathArgument | None = None,
    engine: str | None = None,
    show_secrets: bool = False,
) -> dict[str, Any]:
    """Return how one run ends in `scenario`. Both are the JSON data of `POST /api/v1/simulate`. Nothing is run.

    Raise `InputError` if `scenario` is malformed, or if `workflow` does not select a workflow that can be simulated.
    """
    _validate_engine(engine)
    request = SimulationRequest(parse_scenario_json(dict(scenario or {})), workflow, engine, show_secrets)
    if isinstance(source, Mapping):
        view = simulate_bundle(_build_bundle(source, base, engine), request)
    else:
        view = simulate_path(_require_path(source), _require_optional_path(base), request)
    return build_simulation_json(view)


def list_schedules(
    source: PathArgument | FileMap,
    *,
    after: datetime | str | None = None,
    count: int | None = None,
    timezone: str | None = None,
    base: PathArgument | None = None,
    engine: str | None = None,
) -> list[dict[str, Any]]:
    """Return each workflow's schedule, next runs and worst case: the `workflows` of `daglens schedule --format json`.

    `after` needs a UTC offset and defaults to now. `timezone` is the server's, by default the one in `daglens.toml` or
    UTC. Raise `InputError` if `after`, `count` or `timezone` is invalid.
    """
    request = parse_schedule_request(after, count, timezone)
    bundle = _read_bundle(source, base, engine)
    # The result cannot say that a workflow is missing, so every file is required.
    data, _ = run_on_readable_files(partial(get_schedule_json, request=request), bundle, frozenset(bundle.files))
    return list(data["workflows"])


def _read_bundle(source: PathArgument | FileMap, base: PathArgument | None, engine: str | None) -> Bundle:
    """Return the bundle of a file map, or of a path with its files named relative to it."""
    if isinstance(source, Mapping):
        return _build_bundle(source, base, engine)
    _validate_engine(engine)
    return RelativePathBundle.read(_require_path(source), _require_optional_path(base), engine, run_job).bundle


def _build_bundle(files: FileMap, base: PathArgument | None, engine: str | None) -> Bundle:
    """Validate `engine` and bundle `files`; a `base` of None is detected by name, and "" means no base."""
    _validate_engine(engine)
    contents = {
        path: content.encode(errors="surrogatepass") if isinstance(content, str) else content
        for path, content in files.items()
    }
    base_path = find_base_by_name(contents) if base is None else os.fspath(base)
    return Bundle(contents, base_path or None, engine=engine, is_engine_requested=True)


def _to_project(source: Project | PathArgument | FileMap) -> Project:
    """Return `source` if it is a `Project`; otherwise resolve it. Raise `InputError` if it lacks a file."""
    if not isinstance(source, Project):
        source = resolve_project(source) if isinstance(source, Mapping) else load_project(source)
    for error in source.oversized_file_errors:
        raise InputError(f"{error.message} To compare the other files, pass two paths or two file maps.")
    return source


def _resolve_within_limits(bundle: Bundle) -> Project:
    """Resolve `bundle` without the files that exceed a limit by themselves. Raise `LimitError` if the rest do."""
    project, _ = run_on_readable_files(resolve_or_raise, bundle)
    return project


def _validate_engine(engine: str | None) -> None:
    if engine is not None:
        get_engine(engine)


def _require_path(path: PathArgument) -> Path:
    """Return `path` as a `Path`; raise `InputError` if it does not exist."""
    if not Path(path).exists():
        raise InputError(f"`{os.fspath(path)}` does not exist.")
    return Path(path)


def _require_optional_path(path: PathArgument | None) -> Path | None:
    return None if path is None else _require_path(path)

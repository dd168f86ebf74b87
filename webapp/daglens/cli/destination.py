"""The destination of `daglens export`: stdout, a file, a zip or a directory."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import click

from daglens.inputs.relative_paths import RelativePathBundle
from daglens.render.archive import build_zip_archive
from daglens.render.export import FORMATS, is_export
from daglens.resolver.problems import format_list, quote_code

from .output import CommandError

_ALTERNATE_SUFFIXES = {".htm": "html", ".mermaid": "mermaid", ".gv": "dot", ".markdown": "markdown", ".yml": "yaml"}
_FORMATS_BY_SUFFIX = {export_format.suffix: name for name, export_format in FORMATS.items()} | _ALTERNATE_SUFFIXES


class ExportDestination:
    """The value of `--output`, where `-` is stdout."""

    def __init__(self, output: str) -> None:
        self._path = Path(os.path.normpath(output))
        self._is_explicit_directory = output.endswith(("/", os.sep)) or self._path.is_dir()
        self._suffix = "" if self._is_explicit_directory else self._path.suffix.lower()
        self.is_stdout = output == "-"

    def infer_format(self) -> str:
        """Return the format that the file extension implies, by default HTML. Raise `CommandError` if it is unknown."""
        if self._suffix in ("", ".zip"):
            return "html"
        if self._suffix not in _FORMATS_BY_SUFFIX:
            suffixes = format_list([export_format.suffix for export_format in FORMATS.values()])
            raise CommandError(
                f"No format has the extension {quote_code(self._suffix)}. Use {suffixes}, "
                "pass --format, or end a directory's name with `/`."
            )
        return _FORMATS_BY_SUFFIX[self._suffix]

    def is_directory(self, *, has_multiple_workflows: bool | None) -> bool | None:
        """Return True for a directory or a zip. A new path without a known extension is one for several workflows.

        Return None if that decides it and `has_multiple_workflows` is None, which stands for not yet known.
        """
        if self.is_stdout or self._suffix in _FORMATS_BY_SUFFIX:
            return False
        if self._is_explicit_directory or self._suffix == ".zip":
            return True
        return False if self._path.exists() else has_multiple_workflows

    def exclude_previous_exports(self, source: RelativePathBundle, input_path: Path) -> RelativePathBundle:
        """Return `source` without the effective YAML that an earlier export wrote to a subdirectory of `input_path`."""
        output_path = self._path.resolve()
        if self.is_stdout or input_path.resolve() not in output_path.parents:
            return source
        exported_names = [
            name
            for name, path in source.disk_paths.items()
            if path.resolve().is_relative_to(output_path) and is_export(source.bundle.files[name])
        ]
        return source.exclude_paths(exported_names)

    def write(self, files: dict[str, bytes], input_paths: Iterable[Path], *, as_directory: bool) -> None:
        """Write `files`. Raise `CommandError` before writing anything if that would overwrite a file of the user's."""
        if self.is_stdout:
            click.echo(b"".join(files.values()), nl=False)
            return
        try:
            if as_directory and self._suffix != ".zip":
                contents = {self._path / name: content for name, content in files.items()}
                _reject_input_paths(contents, input_paths)
                _reject_foreign_files(contents)
            else:
                contents = {self._path: build_zip_archive(files) if as_directory else next(iter(files.values()))}
                _reject_input_paths(contents, input_paths)
            for path, content in contents.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
        except OSError as error:
            failed_path = quote_code(error.filename or self._path)
            raise CommandError(f"{failed_path} cannot be written: {error.strerror}.") from None

    def list_outdated_files(self, files: dict[str, bytes]) -> list[str]:
        """Return the names of the earlier exports in the directory that have an extension of `files` but were kept."""
        if not self._path.is_dir():
            return []
        suffixes = {Path(name).suffix for name in files}
        if ".html" in suffixes:
            suffixes |= {".js", ".css"}
        written_ids = {_get_file_id(self._path / name) for name in files}
        names = []
        for path in sorted(self._path.iterdir()):
            with suppress(OSError):
                is_other_file = path.suffix in suffixes and path.is_file() and _get_file_id(path) not in written_ids
                if is_other_file and is_export(path.read_bytes()):
                    names.append(path.name)
        return names


def _get_file_id(path: Path) -> tuple[int, int]:
    """Return the device and inode of `path`, which are the same through any link and in any letter case."""
    status = path.stat()
    return status.st_dev, status.st_ino


def _reject_input_paths(output_paths: Iterable[Path], input_paths: Iterable[Path]) -> None:
    """Raise `CommandError` if one of `output_paths` is the same file as one of `input_paths`."""
    input_ids = {_get_file_id(path) for path in input_paths if path.exists()}
    for path in output_paths:
        if path.exists() and _get_file_id(path) in input_ids:
            raise CommandError(
                f"{quote_code(path)} is one of the files to export, so nothing was written. Pass another path to -o."
            )


def _reject_foreign_files(output_paths: Iterable[Path]) -> None:
    """Raise if a path exists and is not an earlier export. The user did not choose the file names in a directory."""
    for path in output_paths:
        is_earlier_export = path.is_file() and is_export(path.read_bytes())
        if os.path.lexists(path) and not is_earlier_export:
            raise CommandError(
                f"{quote_code(path)} is not an earlier export, so nothing was written. Move it, or change -o."
            )

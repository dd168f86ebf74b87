"""Unpacks uploaded files and zips. Their paths are only labels: no file system is accessed."""

import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from io import BytesIO
from unicodedata import normalize

from daglens.resolver import limits
from daglens.resolver.problems import quote_code
from daglens.resolver.text_format import escape_controls

from .errors import InputError
from .file_filter import (
    IGNORED_DIRECTORY_PATTERN,
    OTHER_FORMAT_RULE,
    OVERSIZED_REASON,
    ContentReader,
    find_skip_rule,
)
from .selection import BUFFERED_BYTES_FACTOR

ZIP_ENTRY_LIMIT = limits.Limit(20_000, "entries in a zip")
UNZIPPED_BYTES_LIMIT = limits.Limit(BUFFERED_BYTES_FACTOR * limits.BYTES.maximum, "bytes extracted from zips")
PATH_LENGTH_LIMIT = limits.Limit(400, "characters in a file's path")

_DEFAULT_FILE_NAME = "workflow.yaml"
#: `zipfile` decompresses only these methods incrementally, which bounds the memory that a zip bomb can use.
_SUPPORTED_COMPRESSION_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_ZIP_ENCRYPTED_FLAG = 0x1
_ZIP_UTF8_FLAG = 0x800


@dataclass(frozen=True)
class UploadedFiles:
    """The entries of an upload by path, before it is decided which are workflows. They include `daglens.toml`."""

    files: Mapping[str, bytes]
    skipped: Mapping[str, str] = field(default_factory=dict)
    #: The readers of the `skipped` files that a rule skips only for their content, or that a page may refer to.
    deferred_readers: Mapping[str, ContentReader] = field(default_factory=dict)
    #: The files that are read whatever they contain.
    forced_paths: frozenset[str] = frozenset()
    #: Overrides both `base` in `daglens.toml` and the search for a base file. An empty string means no base file.
    base: str | None = None
    #: True if the entries come from a directory or a zip.
    is_whole_project: bool = False
    #: For each file that was renamed, the path that it was uploaded with.
    original_paths: Mapping[str, str] = field(default_factory=dict)

    def exclude_paths(self, paths: Collection[str]) -> "UploadedFiles":
        """Return a copy without the entries at `paths`."""
        return replace(
            self,
            files={path: data for path, data in self.files.items() if path not in paths},
            skipped={path: reason for path, reason in self.skipped.items() if path not in paths},
            deferred_readers={path: read for path, read in self.deferred_readers.items() if path not in paths},
            base=None if self.base in paths else self.base,
        )

    def rename_paths(self, rename: Callable[[str], str]) -> "UploadedFiles":
        """Return a copy in which each path is replaced with `rename(path)`. Raise `InputError` if two become one."""
        files: dict[str, bytes] = {}
        for path, data in self.files.items():
            _add_file(files, rename(path), data)
        return UploadedFiles(
            files,
            {rename(path): reason for path, reason in self.skipped.items()},
            {rename(path): reader for path, reader in self.deferred_readers.items()},
            frozenset(map(rename, self.forced_paths)),
            self.base and rename(self.base),
            self.is_whole_project,
            {rename(path): self.original_paths.get(path, path) for path in self.files},
        )


def sanitize_path(name: str) -> str:
    """Return `name` as a relative path on one line, in Unicode NFC, without `.`, `..` or control characters.

    Raise `LimitError` if it exceeds `PATH_LENGTH_LIMIT`.
    """
    PATH_LENGTH_LIMIT.check(len(name))
    parts = [" ".join(escape_controls(part).splitlines()) for part in re.split(r"[/\\]", normalize("NFC", name))]
    return "/".join(part for part in parts if part not in ("", ".", "..")) or _DEFAULT_FILE_NAME


def unpack_uploads(
    uploads: Iterable[tuple[str, bytes]], client_skipped: Mapping[str, str] | None = None
) -> UploadedFiles:
    """Extract the zips among `uploads`, which are pairs of file name and content, and apply the skip rules.

    `client_skipped` has the skip reason of each file that the browser did not send. Raise `InputError` or `LimitError`.
    """
    uploads = list(uploads)
    files: dict[str, bytes] = {}
    skipped = dict(client_skipped or {})
    deferred_readers = {}
    for path, size, read_entry in _iter_entries(uploads, limits.Budget()):
        if re.search(IGNORED_DIRECTORY_PATTERN, path):
            continue
        is_oversized = size > limits.BYTES.maximum
        read_content = bytes if is_oversized else cache(read_entry)  # Each uncached read consumes the budget.
        skip_rule = find_skip_rule(path, read_content)
        if skip_rule and not skip_rule.keep_pattern:
            skipped[path] = skip_rule.reason
            if skip_rule is OTHER_FORMAT_RULE and not is_oversized:
                deferred_readers[path] = read_content
        elif is_oversized:
            skipped[path] = OVERSIZED_REASON
        elif skip_rule:
            skipped[path], deferred_readers[path] = skip_rule.reason, read_content
        else:
            _add_file(files, path, read_content())
    is_whole_project = any(_is_zip_name(name) or "/" in name for name, _ in uploads)
    return UploadedFiles(files, skipped, deferred_readers, is_whole_project=is_whole_project)


def _is_zip_name(name: str) -> bool:
    return name.lower().endswith(".zip")


def _add_file(files: dict[str, bytes], path: str, data: bytes) -> None:
    """Add `data` to `files`. Raise `InputError` if `path` already has other content."""
    if files.setdefault(path, data) != data:
        raise InputError(f"Two different files are named {quote_code(path)}. Upload their directory instead.")


def _iter_entries(
    uploads: Iterable[tuple[str, bytes]], budget: limits.Budget
) -> Iterator[tuple[str, int, ContentReader]]:
    """Yield the sanitized path, the size and the reader of each uploaded file and each file in an uploaded zip."""
    for name, data in uploads:
        if not _is_zip_name(name):
            yield sanitize_path(name), len(data), data.__bytes__
            continue
        try:
            archive = zipfile.ZipFile(BytesIO(data))
        except (zipfile.BadZipFile, ValueError, NotImplementedError):
            # `file_filter.js` has a copy of this message.
            raise InputError(f"{quote_code(name)} is not a zip that can be opened.") from None
        budget.consume(ZIP_ENTRY_LIMIT, len(archive.filelist))
        for member in archive.filelist:
            if not member.filename.endswith("/"):
                reader = partial(_read_zip_member, archive, member, budget)
                yield sanitize_path(_decode_member_name(member)), member.file_size, reader


def _decode_member_name(member: zipfile.ZipInfo) -> str:
    """Return the name of `member`. macOS writes UTF-8 without setting the flag, so `zipfile` decodes it as CP437."""
    if not member.flag_bits & _ZIP_UTF8_FLAG:
        with suppress(UnicodeError):
            return member.filename.encode("cp437").decode()
    return member.filename


def _read_zip_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, budget: limits.Budget) -> bytes:
    """Return the content of `member`, decompressing no more than its declared size, which `budget` must allow."""
    name = quote_code(_decode_member_name(member))
    budget.consume(UNZIPPED_BYTES_LIMIT, member.file_size)
    if member.compress_type not in _SUPPORTED_COMPRESSION_METHODS or member.flag_bits & _ZIP_ENCRYPTED_FLAG:
        raise InputError(
            f"{name} is encrypted or uses an unsupported compression method. Create an unencrypted zip with Deflate."
        )
    try:
        with archive.open(member) as file:
            return file.read(member.file_size + 1)
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError):
        raise InputError(f"The zip entry {name} is corrupt.") from None

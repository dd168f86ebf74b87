"""Looking up the images that a preview shows: on disk for the local directory, and otherwise among stored files."""

import os
from pathlib import Path
from typing import NamedTuple, Protocol
from zlib import crc32

from daglens.inputs.bundle import Bundle
from daglens.inputs.disk_tree import read_bounded_bytes
from daglens.inputs.filesystem import FileSystemSource
from daglens.inputs.page_images import find_image_type
from daglens.resolver import limits


class ImageStore(Protocol):
    """The images of a project, by their path in it."""

    def find_version(self, path: str) -> str | None:
        """Return a token that changes with the image at `path`, or None if there is none."""

    def read_image(self, path: str) -> bytes | None:
        """Return the content of the image at `path`, or None if there is none."""


class _StoredImages(NamedTuple):
    bundle: Bundle

    def find_version(self, path: str) -> str | None:
        data = self.read_image(path)
        return None if data is None else f"{crc32(data):x}"

    def read_image(self, path: str) -> bytes | None:
        return self.bundle.attachments.get(path) if find_image_type(path) else None


class _DiskImages(NamedTuple):
    """The images in the resolved `directory`. A symlink must lead to an image in it."""

    directory: Path

    def find_version(self, path: str) -> str | None:
        file = self._find_file(path)
        return f"{file.stat().st_mtime_ns:x}" if file else None

    def read_image(self, path: str) -> bytes | None:
        file = self._find_file(path)
        return read_bounded_bytes(file) if file else None

    def _find_file(self, path: str) -> Path | None:
        if "\0" in path or not find_image_type(path):
            return None
        file = Path(os.path.realpath(self.directory / path))
        is_image = file.is_relative_to(self.directory) and find_image_type(file.name) and os.access(file, os.R_OK)
        return file if is_image and file.is_file() and file.stat().st_size <= limits.BYTES.maximum else None


def create_image_store(bundle: Bundle, local_source: FileSystemSource | None) -> ImageStore:
    """Return the images of `bundle`. Pass `local_source` only if `bundle` was read from it."""
    return _DiskImages(local_source.root_directory.resolve()) if local_source else _StoredImages(bundle)

"""Pack files into a reproducible zip archive."""

import zipfile
from collections.abc import Mapping
from io import BytesIO

_UNIX_SYSTEM_ID = 3
#: A regular file with mode 644. Zip stores Unix modes in the upper 16 bits.
_REGULAR_FILE_ATTRIBUTES = 0o100644 << 16


def build_zip_archive(files: Mapping[str, bytes]) -> bytes:
    """Return `files`, keyed by name, as a zip. It is uncompressed, because zlib builds differ in their output."""
    buffer = BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system = _UNIX_SYSTEM_ID
            entry.external_attr = _REGULAR_FILE_ATTRIBUTES
            archive.writestr(entry, content)
    return buffer.getvalue()

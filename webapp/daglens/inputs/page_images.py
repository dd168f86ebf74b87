"""The images of Markdown pages: which files are images, and which of them an upload keeps."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from urllib.parse import unquote

from daglens.resolver import limits
from daglens.resolver.regex import compile_lazy_pattern

from .bundle import Bundle
from .file_filter import IMAGE_PATH_PATTERN, IMAGE_TYPES, ContentReader, decode_source

_MAX_NAME_LENGTH = 200
_IMAGE_SUFFIX = compile_lazy_pattern(rf"{IMAGE_PATH_PATTERN.removesuffix('$')}\b", re.IGNORECASE)
#: The characters after which a file name can start in a link, an attribute or a path.
_NAME_DELIMITER = compile_lazy_pattern(r"""^|[\s(<"'=/:]""")


def find_image_type(path: str) -> str | None:
    """Return the media type of the image `path`, by its suffix, or None if it is not an image."""
    return IMAGE_TYPES.get(posixpath.splitext(path)[1].lower().removeprefix("."))


def attach_images(bundle: Bundle, readers: Mapping[str, ContentReader]) -> Bundle:
    """Return `bundle` with those images among `readers` whose name occurs in a page, as far as the limits allow."""
    image_paths = [path for path in readers if find_image_type(path)]
    if not (image_paths and bundle.page_paths):
        return bundle
    texts = [*(bundle.files[path] for path in bundle.page_paths), *bundle.attachments.values()]
    names = {name for data in texts for name in _iter_image_names(decode_source("", data).text)}
    attachments = dict(bundle.attachments)
    byte_count = sum(map(len, [*bundle.files.values(), *attachments.values()]))
    with suppress(limits.LimitError):
        for path in sorted(path for path in image_paths if posixpath.basename(path) in names):
            limits.FILES.check(len(bundle.files) + len(attachments) + 1)
            data = readers[path]()
            if byte_count + len(data) <= limits.BYTES.maximum:
                byte_count += len(data)
                attachments[path] = data
    skipped = {
        path: reason for path, reason in bundle.skipped.items() if not (path in attachments and find_image_type(path))
    }
    return replace(bundle, attachments=attachments, skipped=skipped)


def _iter_image_names(text: str) -> Iterator[str]:
    """Yield each file name that can end at an image suffix in `text`, whatever syntax surrounds it."""
    previous_end = 0
    for suffix in _IMAGE_SUFFIX.finditer(text):
        tail = unquote(text[max(suffix.start() - _MAX_NAME_LENGTH, previous_end) : suffix.end()]).rpartition("/")[2]
        yield from (tail[delimiter.end() :] for delimiter in _NAME_DELIMITER.finditer(tail))
        previous_end = suffix.end()

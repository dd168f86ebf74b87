"""Generate slugs that are valid and unique as file names on any file system, and as HTML anchors."""

import posixpath
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator

from daglens.resolver.model import Workflow

#: In characters. Each can take four bytes, and file systems limit a name to 255 bytes.
_MAX_SLUG_LENGTH = 56
#: A docs site treats a page with one of these names as the index of its directory.
_RESERVED_SLUGS = ("index", "readme")
_WINDOWS_DEVICE_NAME = re.compile(r"(?i)con|prn|aux|nul|(?:com|lpt)[\d¹²³]")


def build_file_stems(workflows: list[Workflow]) -> dict[str, str]:
    """Return a unique file name without extension for each workflow id.

    It is the slug of the workflow's path relative to the common directory of `workflows`.
    """
    common_depth = len(posixpath.commonprefix([workflow.file.split("/")[:-1] for workflow in workflows]))
    relative_names = []
    for workflow in workflows:
        relative_path = "/".join(workflow.file.split("/")[common_depth:])
        path_without_extension, _ = posixpath.splitext(relative_path)
        document_suffix = workflow.id.removeprefix(workflow.file)  # `#name` for the later documents of a file.
        relative_names.append(path_without_extension + document_suffix)
    workflow_ids = [workflow.id for workflow in workflows]
    return dict(zip(workflow_ids, generate_unique_slugs(relative_names), strict=True))


def generate_unique_slugs(texts: Iterable[str]) -> Iterator[str]:
    """Yield a slug for each of `texts`. The slugs differ even if case and Unicode normalization are ignored."""
    used_keys = set(_RESERVED_SLUGS)
    collision_counts: Counter[str] = Counter()
    for text in texts:
        base_slug = _build_slug(text)
        base_key = _build_comparison_key(base_slug)
        slug = base_slug
        while _build_comparison_key(slug) in used_keys or _WINDOWS_DEVICE_NAME.fullmatch(slug):
            collision_counts[base_key] += 1
            slug = f"{base_slug}-{collision_counts[base_key] + 1}"
        used_keys.add(_build_comparison_key(slug))
        yield slug


def _build_slug(text: str) -> str:
    """Return the words of `text` joined by hyphens, truncated at the start, or "x" if it has no words."""
    words = re.findall(r"\w+", unicodedata.normalize("NFKC", text))
    return "-".join(words)[-_MAX_SLUG_LENGTH:].strip("-_") or "x"


def _build_comparison_key(slug: str) -> str:
    """Return a key that is equal for names that a case-insensitive, normalizing file system treats as one."""
    return unicodedata.normalize("NFKD", slug.upper().casefold())

"""The rules that skip files. The browser also applies `SKIP_RULES`, so a skipped file is never uploaded."""

import json
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from daglens.engines.classification import UNRELATED_JSON_REASON, UNRELATED_YAML_REASON
from daglens.engines.detection import (
    BASE_FILE_LAYOUT,
    BASE_FILE_NAME_PATTERN,
    ENGINE_CONFIG_DESCRIPTION,
    ENGINE_CONFIG_PATH_PATTERN,
    is_data_file,
    is_data_path,
    list_entry_keys,
    list_required_keys,
)
from daglens.resolver import limits
from daglens.resolver.sources import Source

CONFIG_FILE_NAME = "daglens.toml"
#: Files in these directories are ignored, and are not listed as skipped.
IGNORED_DIRECTORY_PATTERN = r"(^|/)(\.git|\.github|\.venv|\.tox|site-packages|node_modules|__MACOSX|__pycache__)(/|$)"
EXCLUDED_REASON = f"Excluded by {CONFIG_FILE_NAME}"
OVERSIZED_REASON = f"Larger than the limit of {limits.BYTES.maximum:,} bytes"
#: Starts the reason for skipping a workflow or a page that exceeds a limit by itself. The limit follows.
LIMIT_REASON_PREFIX = "Exceeds the limit of "
WORKFLOW_SUFFIXES = (".yaml", ".yml", ".json")
#: The media types of the images that a preview shows, by suffix.
IMAGE_TYPES = {
    **{suffix: f"image/{suffix}" for suffix in ("png", "jpeg", "gif", "webp", "avif")},
    "jpg": "image/jpeg",
    "svg": "image/svg+xml",
}
IMAGE_PATH_PATTERN = rf"\.({'|'.join(IMAGE_TYPES)})$"
#: The directory of a site's pages, unless its configuration names another.
DOCS_DIRECTORY = "docs"
WORKFLOW_DIRECTORY_NAMES = (BASE_FILE_LAYOUT.workflow_directory, "workflows")
BASE_FILE_PATTERN = BASE_FILE_LAYOUT.name_pattern

#: Returns the content of a file. Defers reading until the content is needed.
ContentReader = Callable[[], bytes]


class SkipRule(NamedTuple):
    """Skips a file whose path matches `path_pattern`, unless its text matches a non-empty `keep_pattern`.

    Both patterns must have the same meaning in Python and in JavaScript.
    """

    path_pattern: str
    reason: str
    keep_pattern: str = ""


_ENTRY_KEYS = "|".join(list_entry_keys())
_WORKFLOW_KEYS = "|".join(dict.fromkeys([*list_entry_keys(), *list_required_keys()]))
_ROOT_ENTRY_KEY_PATTERN = rf"""^["']?({_ENTRY_KEYS})["']?\s*:"""

#: A pre-filter: `build_bundle` parses the pages that it keeps, and `Bundle.with_plain_pages` may restore the others.
PLAIN_PAGE_RULE = SkipRule(
    r"\.(md|mdx|markdown)$",
    "Markdown with no workflow example",
    r"(```|~~~)[ \t{.]*(daglens|ya?ml)|-8<-|@include:",
)
#: A file that this skips is still kept if a page includes it or shows it as an image.
OTHER_FORMAT_RULE = SkipRule(
    r"^(?!.*\.(ya?ml|json|md|mdx|markdown)$)(?!(.*/)?daglens\.toml$)", "Not YAML, JSON or Markdown"
)
_SECRET_FILE_RULES = (
    SkipRule(r"(^|/)\.env[^/]*$|\.env$", "An environment file, which may hold secrets"),
    SkipRule(r"\.(pem|key|p12|pfx|jks|ppk|crt)$|(^|/)id_(rsa|dsa|ecdsa|ed25519)[^/]*$", "A key or certificate"),
    SkipRule(
        ENGINE_CONFIG_PATH_PATTERN, f"{ENGINE_CONFIG_DESCRIPTION}, which may hold secrets", _ROOT_ENTRY_KEY_PATTERN
    ),
    SkipRule(r"(^|[/._-])(secrets?|credentials?)\.ya?ml$", "A file of secrets", _ROOT_ENTRY_KEY_PATTERN),
)
SKIP_RULES = (
    *_SECRET_FILE_RULES,
    SkipRule(r"(^|/)\._[^/]*$", "A macOS resource file"),
    SkipRule(r"\.json$", UNRELATED_JSON_REASON, rf'"({_WORKFLOW_KEYS})"\s*:'),
    OTHER_FORMAT_RULE,
    PLAIN_PAGE_RULE,  # Must be last: `file_filter.js` finds it by position.
)
#: The reasons for which the browser withholds a file, which it sends as an index into this list.
CLIENT_SKIP_REASONS = (*(rule.reason for rule in SKIP_RULES), OVERSIZED_REASON, UNRELATED_YAML_REASON)
#: If the files exceed a limit, the browser withholds those that match neither of the next two patterns.
LIKELY_WORKFLOW_PATTERN = _ROOT_ENTRY_KEY_PATTERN
ESSENTIAL_PATH_PATTERN = rf"({BASE_FILE_NAME_PATTERN}|daglens\.toml|\.(md|mdx|markdown))$"


def is_global_base_path(path: str) -> bool:
    """Return True if `path` has a base file's name and does not belong to a workspace."""
    return bool(BASE_FILE_PATTERN.search(path)) and not BASE_FILE_LAYOUT.parse_workspace_name(path)


def is_markdown_path(path: str) -> bool:
    """Return True if `path` has a Markdown suffix."""
    return bool(re.search(PLAIN_PAGE_RULE.path_pattern, path, re.IGNORECASE))


def decode_source(path: str, data: bytes) -> Source:
    """Decode `data` for file detection, replacing invalid bytes. The resolver reports encoding errors later."""
    return Source(path, data.decode(json.detect_encoding(data), "replace"))


def is_data_content(path: str, data: bytes) -> bool:
    """Return True if the file `path` with the content `data` is a data file, such as a business calendar."""
    return is_data_path(path) and is_data_file(decode_source(path, data))


def find_skip_rule(path: str, read_content: ContentReader) -> SkipRule | None:
    """Return the first rule that skips `path`, or None. Call `read_content` only if a rule needs it."""
    for rule in SKIP_RULES:
        if not re.search(rule.path_pattern, path, re.IGNORECASE):
            continue
        if not rule.keep_pattern:
            return rule
        text = decode_source(path, read_content()).text
        if not re.search(rule.keep_pattern, text, re.IGNORECASE | re.MULTILINE):
            return rule
    return None


def may_have_examples(path: str, data: bytes) -> bool:
    """Return False if the page `path` with the content `data` certainly has no example, without parsing it."""
    return re.search(PLAIN_PAGE_RULE.keep_pattern, decode_source(path, data).text, re.IGNORECASE) is not None


def is_private_file(path: str, data: bytes) -> bool:
    """Return True if the file `path` with the content `data` may hold secrets, so that no page can show it."""
    is_hidden = any(name.startswith(".") for name in path.split("/"))
    if is_hidden and not (path.lower().endswith(WORKFLOW_SUFFIXES[:2]) or is_markdown_path(path)):
        return True
    return find_skip_rule(path, data.__bytes__) in _SECRET_FILE_RULES


def list_filtered_paths(paths: Iterable[str]) -> list[str]:
    """Return those of `paths` that a rule would skip if the file were empty."""
    return [path for path in paths if find_skip_rule(path, bytes)]


def find_skip_reason(path: str, read_content: ContentReader) -> str | None:
    """Return the reason of the rule that `find_skip_rule` finds, or None."""
    rule = find_skip_rule(path, read_content)
    return rule.reason if rule else None

"""The names and keys by which files are detected, and the engine that loads each workflow."""

import re
from collections.abc import Sequence

from daglens.resolver.engine import BaseFileLayout, Engine
from daglens.resolver.root_keys import get_root_keys
from daglens.resolver.sources import Source

from .registry import DEFAULT_ENGINE, ENGINES, list_newest_releases

#: A project has one set of base files, so all engines that have base files share this layout.
BASE_FILE_LAYOUT: BaseFileLayout = next(
    engine.base_file_layout for engine in ENGINES.values() if engine.base_file_layout
)

# These patterns are strings because the browser's file filter also compiles them.
#: Matches a base file's name anywhere in a text.
BASE_FILE_NAME_PATTERN = re.escape(BASE_FILE_LAYOUT.workspace_file_name.removesuffix(".yaml")) + r"\.ya?ml"
#: Matches the path of an engine's server configuration, which is often stored next to its workflows.
ENGINE_CONFIG_PATH_PATTERN = r"(^|/)(config|admin)\.ya?ml$"
ENGINE_CONFIG_DESCRIPTION = "Dagu's own configuration"

_DATA_FILE_KEYS_BY_PATTERN = {
    engine.data_path_pattern: engine.data_file_keys for engine in ENGINES.values() if engine.data_path_pattern
}


def list_entry_keys() -> list[str]:
    """Return the root keys of which every workflow has at least one, for pre-filters that search raw text."""
    return list(dict.fromkeys(key for engine in ENGINES.values() for key in engine.entry_keys))


def list_required_keys() -> list[str]:
    """Return each root key that some engine requires."""
    return list(dict.fromkeys(key for engine in ENGINES.values() for key in engine.required_keys))


def is_complete_workflow(source: Source) -> bool:
    """Return True if `source` has all the root keys that some engine requires."""
    engines = [engine for engine in list_newest_releases() if engine.required_keys[0] in source.text]
    return any(get_root_keys(source).issuperset(engine.required_keys) for engine in engines)


def is_data_path(path: str) -> bool:
    """Return True if some engine keeps a data file, such as a business calendar, at `path`."""
    return any(pattern.search(path) for pattern in _DATA_FILE_KEYS_BY_PATTERN)


def is_data_file(source: Source) -> bool:
    """Return True if `source` has the path of a data file and only the keys of one. It is then not a workflow."""
    return any(
        pattern.search(source.path) and get_root_keys(source) and get_root_keys(source) <= keys
        for pattern, keys in _DATA_FILE_KEYS_BY_PATTERN.items()
    )


def detect_engine(source: Source, preferred_engine: Engine | None = None) -> Engine:
    """Return the engine of another family that claims `source`, else `preferred_engine`, else the default engine."""
    fallback_engine = preferred_engine or DEFAULT_ENGINE
    for engine in list_newest_releases():
        is_other_family = engine.family not in (fallback_engine.family, DEFAULT_ENGINE.family)
        if is_other_family and engine.claims_file(source):
            return engine
    return fallback_engine


def is_claimed_elsewhere(sources: Sequence[Source], engine: Engine) -> bool:
    """Return True if detection leaves `engine` none of `sources`."""
    return all(detect_engine(source, engine) is not engine for source in sources)

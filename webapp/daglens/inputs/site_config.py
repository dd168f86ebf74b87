"""The settings of a docs site that decide what its examples load, from `mkdocs.yml` or `zensical.toml`."""

import posixpath
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import yaml

from .file_filter import DOCS_DIRECTORY

_CONFIG_FILE_NAMES = ("zensical.toml", "mkdocs.yml", "mkdocs.yaml")
_MAX_CONFIG_BYTES = 200_000
_MAX_INCLUDE_DIRECTORIES = 20


class SiteConfig(NamedTuple):
    """How the site of one page finds the files that it includes, and loads its `daglens` code blocks."""

    #: The directories that an included path is relative to, in order of precedence.
    include_directories: tuple[str, ...]
    dedents_includes: bool = False
    #: False if the site's configuration is not among the files, so that `include_directories` is a guess.
    is_known: bool = True
    #: The `base` and `engine` settings of the `daglens` extension, or "".
    base: str = ""
    engine: str = ""
    #: The directory of the configuration file.
    directory: str = ""

    def list_include_paths(self, reference: str) -> Iterator[str]:
        """Yield the paths that an include of `reference` can mean. None of them is outside its include directory."""
        reference = posixpath.normpath(reference)
        if reference.startswith(("/", "../")):
            return
        for directory in self.include_directories:
            yield posixpath.join(directory, reference)
        # The files may be only the site's directory of pages, whose name is then not part of their paths.
        if not self.is_known and reference.startswith(f"{DOCS_DIRECTORY}/"):
            yield from self.list_include_paths(reference.partition("/")[2])


def list_ancestors(path: str) -> list[str]:
    """Return the directories that contain `path`, outermost first. The first is ""."""
    names = path.split("/")[:-1]
    return ["/".join(names[:depth]) for depth in range(len(names) + 1)]


def find_site_config(page_path: str, read_file: Callable[[str], bytes | None]) -> SiteConfig:
    """Return the configuration that is nearest to `page_path`. Without one, any ancestor can be the site's root."""
    ancestors = list_ancestors(page_path)
    for directory in reversed(ancestors):
        for name in _CONFIG_FILE_NAMES:
            if (data := read_file(posixpath.join(directory, name))) is not None:
                config = _parse_site_config(name, data[:_MAX_CONFIG_BYTES])
                directories = (posixpath.join(directory, path) for path in config.include_directories)
                base = config.base and posixpath.normpath(posixpath.join(directory, config.base))
                return config._replace(include_directories=tuple(directories), base=base, directory=directory)
    return SiteConfig(tuple(ancestors), is_known=False)


@lru_cache(maxsize=4)
def _parse_site_config(name: str, data: bytes) -> SiteConfig:
    """Return the configuration in `data`, with directories relative to its file. An invalid one has the defaults."""
    document = _load_document(name, data)
    settings = _find_extension_settings(document, "pymdownx.snippets")
    own_settings = _find_extension_settings(document, "daglens")
    root, base, engine = (_as_text(own_settings.get(key)) for key in ("root", "base", "engine"))
    base_path = settings.get("base_path", ".")
    directories = base_path[:_MAX_INCLUDE_DIRECTORIES] if isinstance(base_path, list) else [base_path]
    return SiteConfig(
        tuple(_expand_placeholders(directory) for directory in directories if isinstance(directory, str)),
        dedents_includes=settings.get("dedent_subsections") in (True, "true", "True", "yes"),
        base=base and posixpath.join(_expand_placeholders(root), base.lstrip("/")),
        engine=engine,
    )


def _load_document(name: str, data: bytes) -> Any:
    """Return the settings in `data`, or None. `BaseLoader` ignores the Python tags that MkDocs allows."""
    import tomllib

    with suppress(ValueError, RecursionError, yaml.YAMLError):
        if name.endswith(".toml"):
            return tomllib.loads(data.decode("utf-8-sig")).get("project")
        return yaml.load(data, Loader=yaml.BaseLoader)
    return None


def _find_extension_settings(document: Any, name: str) -> dict[str, Any]:
    """Return the settings of the extension `name`. The extensions are a list or a map, and TOML nests dotted names."""
    package_name, _, module_name = name.partition(".")
    extensions = _as_map(document).get("markdown_extensions")
    for entry in map(_as_map, extensions if isinstance(extensions, list) else [extensions]):
        if settings := entry.get(name) or _as_map(entry.get(package_name)).get(module_name):
            return _as_map(settings)
    return {}


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def _as_map(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _expand_placeholders(directory: str) -> str:
    """Replace the placeholders of the `!relative` tag of MkDocs."""
    return directory.replace("$config_dir", ".").replace("$docs_dir", DOCS_DIRECTORY)

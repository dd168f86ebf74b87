"""Finds the file of the page that Python-Markdown is converting, and the settings of its site."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from markdown import Markdown

from ..site_build import SiteBuildError
from ..site_page import SiteSettings
from .zensical_cache import evict_pages_at_exit

_ZENSICAL_PREPROCESSOR = "rendering_context"


def find_page_file(md: Markdown, settings: Mapping[str, Any]) -> tuple[Path | None, SiteSettings]:
    """Return the file of the page that `md` is converting, if it has one, and the extension's `settings`."""
    path, project_directory = _find_page_and_project(md)
    root = (project_directory / os.fspath(settings["root"])).resolve()
    return path, SiteSettings(root, settings["base"], settings["engine"], settings["direction"])


@contextmanager
def omit_build_error_traceback(md: Markdown) -> Iterator[None]:
    """Keep Zensical from printing tracebacks around a `SiteBuildError`. It has no exception type for a user's error."""
    try:
        yield
    except SiteBuildError:
        if _ZENSICAL_PREPROCESSOR in md.preprocessors:
            sys.tracebacklimit = 0
        raise


def _find_page_and_project(md: Markdown) -> tuple[Path | None, Path]:
    """Return the page's file and the directory of the site's configuration. A generator passes an extension neither."""
    if _ZENSICAL_PREPROCESSOR in md.preprocessors:
        context: Any = md.preprocessors[_ZENSICAL_PREPROCESSOR]
        project_directory = Path(context.config["root_dir"])
        evict_pages_at_exit(project_directory)
        path = project_directory / context.config["docs_dir"] / context.page.path
        return path if path.is_file() else None, project_directory
    if "relpath" in md.treeprocessors:  # The link processor of MkDocs
        link_processor: Any = md.treeprocessors["relpath"]
        source_path = link_processor.file.abs_src_path
        return Path(source_path) if source_path else None, Path(link_processor.config.config_file_path or "").parent
    return None, Path()

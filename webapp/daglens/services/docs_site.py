"""The entry point of the Python-Markdown extension, which renders `daglens` code blocks as graphs."""

from typing import Any

from markdown import Markdown
from markdown.extensions import Extension

from daglens.markdown.extension.processors import register_processors

from .jobs import run_job


class DagLensExtension(Extension):
    """The extension named `daglens` in `mkdocs.yml` or `zensical.toml`. Keyword arguments are its settings."""

    def __init__(self, **kwargs: Any) -> None:
        self.config = {
            "root": ["", "The directory that all files must be in. Default: that of the site's configuration."],
            "base": ["", "The default `base` option of code blocks, relative to `root`."],
            "engine": ["", "The default `engine` option of code blocks."],
            "direction": ["down", "The default `direction` option of code blocks."],
        }
        super().__init__(**kwargs)

    def extendMarkdown(self, md: Markdown) -> None:
        """Register the extension's processors with `md`."""
        register_processors(md, self.getConfigs(), run_job)

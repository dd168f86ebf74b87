"""The Python-Markdown processors that replace `daglens` code blocks with widgets.

A preprocessor replaces each block with a placeholder before other extensions see it. A postprocessor renders the
widgets last, when it is known which placeholders are only inside a comment or an indented code block.
"""

import re
from base64 import b64encode
from collections.abc import Mapping
from functools import cache, partial
from hashlib import sha256
from html import escape
from typing import Any

from markdown import Markdown
from markdown.postprocessors import Postprocessor
from markdown.preprocessors import Preprocessor

from daglens.inputs.bundle import JobRunner

from .fences import SiteFence, find_fences

#: Runs after `pymdownx.snippets`, and before tabs are expanded to spaces.
_PREPROCESSOR_PRIORITY = 31.5
#: Runs after raw HTML is restored, and after the processors that would alter quotes or ampersands in a widget.
_POSTPROCESSOR_PRIORITY = 1

_PLACEHOLDER = r"daglens[0-9a-f]{16}n\d+x"
_PLACEHOLDER_OR_VERBATIM_HTML = re.compile(
    rf"(?P<verbatim><!--.*?-->|<pre\b.*?</pre>)|<p>(?P<paragraph>{_PLACEHOLDER})</p>|(?P<inline>{_PLACEHOLDER})",
    re.DOTALL,
)
_INDENTED_PLACEHOLDER = re.compile(rf"(?P<indent> *)(?P<placeholder>{_PLACEHOLDER})")


def register_processors(md: Markdown, settings: dict[str, Any], run_job: JobRunner) -> None:
    """Register the processors that replace each `daglens` code block with a graph. `settings` are the extension's."""
    preprocessor = _PlaceholderPreprocessor(md)
    postprocessor = _WidgetPostprocessor(md, preprocessor, settings, run_job)
    md.preprocessors.register(preprocessor, "daglens", _PREPROCESSOR_PRIORITY)
    md.postprocessors.register(postprocessor, "daglens", _POSTPROCESSOR_PRIORITY)


class _PlaceholderPreprocessor(Preprocessor):
    """Replaces `daglens` code blocks with placeholders. Its attributes describe the most recent page."""

    def __init__(self, md: Markdown) -> None:
        super().__init__(md)
        self.lines: list[str] = []
        self.fences_by_placeholder: dict[str, SiteFence] = {}

    def run(self, lines: list[str]) -> list[str]:
        """Return `lines` with each block replaced by one line that has its placeholder."""
        text = "\n".join(lines)
        self.lines = re.split(r"\r\n?|\n", text)
        # The digest prevents a collision with the page's own text.
        digest = sha256(text.encode(errors="replace")).hexdigest()[:16]
        self.fences_by_placeholder = {f"daglens{digest}n{fence.line}x": fence for fence in find_fences(self.lines)}
        if not self.fences_by_placeholder:
            return lines
        output_lines = list(self.lines)
        for placeholder, fence in reversed(self.fences_by_placeholder.items()):
            start_index = fence.line - 1
            output_lines[start_index : start_index + len(fence.raw_lines)] = [fence.prefix + placeholder]
        return output_lines


class _WidgetPostprocessor(Postprocessor):
    """Replaces the placeholders of `preprocessor` with widgets."""

    def __init__(
        self,
        md: Markdown,
        preprocessor: _PlaceholderPreprocessor,
        settings: dict[str, Any],
        run_job: JobRunner,
    ) -> None:
        super().__init__(md)
        self._preprocessor = preprocessor
        self._settings = settings
        self._run_job = run_job

    def run(self, text: str) -> str:
        """Return the HTML `text` with its widgets and their assets. Raise `SiteBuildError` for an invalid block."""
        fences = self._preprocessor.fences_by_placeholder
        # Other extensions also run postprocessors on fragments of the page, such as a heading.
        if not fences or not re.search(_PLACEHOLDER, text):
            return text
        from .site import omit_build_error_traceback

        with omit_build_error_traceback(self.md):
            return self._replace_placeholders(text, fences)

    def _replace_placeholders(self, text: str, fences: Mapping[str, SiteFence]) -> str:
        from daglens.inputs.markdown_pages import build_fence

        from ..site_build import read_site_page, render_site_fence
        from .site import find_page_file

        path, settings = find_page_file(self.md, self._settings)
        page_fences = [build_fence(fence.line, f"daglens{fence.raw_options}", fence.text) for fence in fences.values()]
        page = read_site_page(path, "\n".join(self._preprocessor.lines), page_fences, settings, self._run_job)

        def replace_match(match: re.Match[str]) -> str:
            """Replace a known placeholder with its widget, or with its fence text inside verbatim content."""
            if match["verbatim"]:
                return _INDENTED_PLACEHOLDER.sub(partial(_restore_fence_text, fences), match["verbatim"])
            fence = fences.get(match["paragraph"] or match["inline"])
            return render_site_fence(page, fence.line, is_closed=fence.is_closed) if fence else match[0]

        html = _PLACEHOLDER_OR_VERBATIM_HTML.sub(replace_match, text)
        if "<daglens-" in html:
            html += f"\n{_render_assets()}"
        return html


def _restore_fence_text(fences: Mapping[str, SiteFence], match: re.Match[str]) -> str:
    """Return the escaped Markdown of the block that the placeholder in `match` replaced."""
    fence = fences.get(match["placeholder"])
    if fence is None:
        return match[0]
    return "\n".join(match["indent"] + escape(line, quote=False) for line in fence.raw_lines)


@cache
def _render_assets() -> str:
    """Return tags that load the widget's assets from `data:` URLs. A site's search would index an inline script."""
    from daglens.render.widget import read_static_text, render_linked_assets

    def build_data_url(name: str) -> str:
        """Return the static CSS or JavaScript file `name` as a base64 `data:` URL."""
        media_type = "text/css" if name.endswith(".css") else "text/javascript"
        content = b64encode(read_static_text(name).encode()).decode()
        return f"data:{media_type};charset=utf-8;base64,{content}"

    return str(render_linked_assets(build_data_url))

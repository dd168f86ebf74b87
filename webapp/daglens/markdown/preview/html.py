"""Renders a Markdown page as HTML. Raw HTML is escaped, and the output loads nothing but the project's images."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple
from urllib.parse import unquote

from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup

from daglens.inputs.bundle import Bundle
from daglens.inputs.markdown_pages import SKIP_DIRECTIVE, MarkdownPage, parse_pages
from daglens.render.check.findings import ReportedFinding
from daglens.render.highlight import highlight_lines
from daglens.render.templating import get_template_environment
from daglens.resolver.secrets import DEFAULT_MASK_POLICY, MaskPolicy
from daglens.resolver.text_format import escape_controls, truncate_line

from ..checking import ExampleResult
from .inline import INLINE_PARSER, parse_inline_content
from .links import HeadingAnchors, LinkResolver, PreviewUrls, build_anchor, build_line_anchor
from .masking import DATA_LANGUAGES, PageMasker

_MAX_URL_TOOLTIP_LENGTH = 200
_MAX_WIDTH_DIGITS = 4

_CALLOUT_SEVERITIES = {
    "warning": "warning",
    "caution": "warning",
    "danger": "error",
    "error": "error",
    "failure": "error",
}
_TABLE_OPEN_HTML = '<div class="scroll-container" tabindex="0" role="group" aria-label="Table"><table>'
_TABLE_CLOSE_HTML = "</table></div>"


class RenderedPage(NamedTuple):
    """The `html` of a page. `has_title` is True if it contains an `h1`."""

    html: Markup
    has_title: bool


def render_page_html(
    bundle: Bundle, path: str, results: Sequence[ExampleResult], urls: PreviewUrls, policy: MaskPolicy | None
) -> RenderedPage:
    """Render the page `path` of `bundle`, with the `results` of its examples. Raise `LimitError` at a limit.

    Secrets are masked according to `policy`, or shown if it is None.
    """
    [page] = parse_pages(bundle, [path])
    macros = get_template_environment().get_template("macros/markdown_page.html").module
    tokens, masker = _parse_and_mask(page, policy)
    renderer = _PageRenderer(page, results, urls, masker, macros)
    return RenderedPage(renderer.render_page(tokens), has_title=any(token.tag == "h1" for token in tokens))


def find_page_secrets(bundle: Bundle, path: str, policy: MaskPolicy) -> list[str]:
    """Return the unmasked text of the secrets in the page `path` of `bundle`. Raise `LimitError` at a limit."""
    [page] = parse_pages(bundle, [path])
    _, masker = _parse_and_mask(page, policy)
    return masker.found_secrets


def _parse_and_mask(page: MarkdownPage, policy: MaskPolicy | None) -> tuple[list[Token], PageMasker]:
    """Return the tokens of `page` with their inline content parsed and masked, and the masker for its other parts."""
    tokens = parse_inline_content(page)
    masker = PageMasker("\n".join(page.lines), policy or DEFAULT_MASK_POLICY, show_secrets=policy is None)
    masker.mask_tokens(page.tokens)
    return tokens, masker


class _PageRenderer(RendererHTML):
    """Renders one page. Methods that take `tokens` and `index` are markdown-it render rules."""

    def __init__(
        self, page: MarkdownPage, results: Sequence[ExampleResult], urls: PreviewUrls, masker: PageMasker, macros: Any
    ) -> None:
        super().__init__()
        self._page = page
        self._results_by_line = {result.snippet.fence.line: result for result in results}
        self._urls = urls
        self._masker = masker
        self._macros = macros
        self._links = LinkResolver(page.path, urls)
        self._link_tags_by_href: dict[str, str] = {}
        rules: dict[str, Any] = {
            "alert_open": self._render_alert_open,
            "anchor": self._render_anchor,
            "footnote_anchor": partial(self._render_footnote_part, macros.render_footnote_backlink),
            "footnote_block_close": lambda *_: "</ol></section>",
            "footnote_block_open": lambda *_: '<section class="footnotes" aria-label="Footnotes"><ol>',
            "footnote_close": lambda *_: "</li>",
            "footnote_open": partial(self._render_footnote_part, macros.render_footnote_open),
            "footnote_ref": partial(self._render_footnote_part, macros.render_footnote_reference),
            "list_item_open": self._render_list_item_open,
            "code_block": self._render_indented_code,
            "comment": lambda *_: "",
            "container_open": self._render_container_open,
            "fence": self._render_fence,
            "front_matter": self._render_front_matter,
            "image": self._render_image,
            "link_open": self._render_link_open,
            "table_close": lambda *_: _TABLE_CLOSE_HTML,
            "table_open": lambda *_: _TABLE_OPEN_HTML,
        }
        self.rules.update(rules)

    def render_page(self, tokens: list[Token]) -> Markup:
        """Return the HTML of the page's `tokens`, and modify them. Their inline content must be parsed and masked."""
        anchors = HeadingAnchors()
        for token in tokens:
            # The content security policy blocks inline styles, which markdown-it uses to align table cells.
            if style := token.attrs.pop("style", None):
                token.attrs["class"] = str(style).removeprefix("text-align:")
        for opening_token, token in pairwise(tokens):
            if opening_token.type == "heading_open":
                text = "".join(child.content for child in token.children or ()).strip()
                opening_token.attrs["id"] = anchors.allocate_id(text, self._masker.mask_text(token.meta.get("id", "")))
            elif opening_token.type == "alert_title_open":
                opening_token.attrs["class"] = "callout-title"
        return Markup(self.render(tokens, INLINE_PARSER.options, {}))

    def _render_anchor(self, tokens: Sequence[Token], index: int, *_: Any) -> str:
        return str(
            Markup('<span id="{}"></span>').format(build_anchor(self._masker.mask_text(tokens[index].meta["id"])))
        )

    def _render_alert_open(self, tokens: Sequence[Token], index: int, *_: Any) -> str:
        return f'<div class="callout {_CALLOUT_SEVERITIES.get(tokens[index].info.lower(), "info")}">'

    def _render_footnote_part(self, macro: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
        return str(macro(tokens[index].meta["id"] + 1, tokens[index].meta.get("subId", 0)))

    def _render_list_item_open(self, tokens: Sequence[Token], index: int, options: Any, environment: Any) -> str:
        is_checked = tokens[index].meta.get("checked")
        if is_checked is None:
            return self.renderToken(tokens, index, options, environment)
        return str(self._macros.render_task_open(is_checked))

    def _render_link_open(self, tokens: Sequence[Token], index: int, *_: Any) -> str:
        """Render the start tag of a link with its masked URL as the tooltip; cache the tag by `href`."""
        href = str(tokens[index].attrs["href"])
        if href not in self._link_tags_by_href:
            tooltip = truncate_line(self._masker.mask_text(unquote(href)), _MAX_URL_TOOLTIP_LENGTH)
            url = self._links.resolve_link(href)
            is_secret = url == href and self._masker.mask_text(href) != href
            self._link_tags_by_href[href] = str(self._macros.render_link_open(None if is_secret else url, tooltip))
        return self._link_tags_by_href[href]

    def _render_image(self, tokens: Sequence[Token], index: int, *_: Any) -> str:
        token = tokens[index]
        width = str(token.attrs.get("width", "")).removesuffix("px")
        is_valid_width = width.isascii() and width.isdigit() and len(width) <= _MAX_WIDTH_DIGITS
        url = self._links.resolve_image(str(token.attrs["src"]))
        return str(self._macros.render_image(url, token.content, width if is_valid_width else ""))

    def _render_container_open(self, tokens: Sequence[Token], index: int, *_: Any) -> str:
        kind = tokens[index].meta["kind"].lower()
        title = self._masker.mask_text(tokens[index].meta["title"])
        return str(self._macros.render_callout_open(kind, title, _CALLOUT_SEVERITIES.get(kind, "info")))

    def _render_front_matter(self, tokens: Sequence[Token], index: int, *_: Any) -> str:
        return str(self._macros.render_front_matter(self._render_code(tokens[index].content, "yaml")))

    def _render_indented_code(self, tokens: Sequence[Token], index: int, *_: Any) -> str:
        return self._render_code(tokens[index].content, "")

    def _render_fence(self, tokens: Sequence[Token], index: int, *_: Any) -> str:
        """Render the fence at `index` as an example if it has a result, otherwise as a code block."""
        line_range = tokens[index].map
        assert line_range  # The parser sets it on every fence token.
        fence = self._page.fences[line_range[0] + 1]
        title = self._masker.mask_text(fence.title)
        result = self._results_by_line.get(fence.line)
        if result is None:
            return self._render_code(fence.text, fence.language, title, is_skipped=fence.directive == SKIP_DIRECTIVE)
        lines = _highlight_block(result.lines) if result.snippet.is_inline else []
        findings_by_line = _group_findings_by_line(result, len(lines))
        build_anchor_id = partial(build_line_anchor, self._page.path)
        return str(self._macros.render_example(result, title, lines, findings_by_line, self._urls, build_anchor_id))

    def _render_code(self, text: str, language: str, title: str = "", *, is_skipped: bool = False) -> str:
        """Render a code block that is not an example, with its secrets masked."""
        masked_lines = self._masker.mask_code(text, language)
        if language in DATA_LANGUAGES:
            lines = _highlight_block(masked_lines)
        else:
            plain_token = ("", escape_controls("\n".join(masked_lines).rstrip()))
            lines = [[plain_token]]
        return Markup(self._macros.render_code(lines, title, is_skipped))


def _group_findings_by_line(result: ExampleResult, line_count: int) -> defaultdict[int, list[ReportedFinding]]:
    """Group findings by their 1-based line in the block. Key 0 has those about the whole block or another location."""
    snippet = result.snippet
    findings_by_line: defaultdict[int, list[ReportedFinding]] = defaultdict(list)
    block_lines = {(origin.file, origin.line): min(index, line_count) for index, origin in enumerate(snippet.origins)}
    for finding in result.findings:
        span = finding.problem.span
        findings_by_line[block_lines.get((span.file, span.line), 0) if span else 0].append(finding)
    return findings_by_line


def _highlight_block(lines: list[str]) -> list[list[tuple[str, str]]]:
    """Return the highlighted tokens of each line, except for an empty last line."""
    line_count = len(lines) if lines[-1] else len(lines) - 1
    return list(highlight_lines(lines, 1, line_count))

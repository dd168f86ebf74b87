"""Masks secrets in a Markdown page, outside its examples. It works on parsed tokens, so no prose is lost."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, pairwise

from markdown_it.token import Token

from daglens.engines.registry import SECRET_KEY_ROLES
from daglens.resolver import limits
from daglens.resolver.generic_yaml import GenericYamlReader
from daglens.resolver.problems import ProblemCollector
from daglens.resolver.secrets import MaskPolicy, Secrets
from daglens.resolver.secrets.known_secrets import iter_repeatable_secrets
from daglens.resolver.secrets.names import ContextScore, score_name
from daglens.resolver.secrets.ranges import TextRange, mask_ranges, merge_ranges, shift_ranges
from daglens.resolver.secrets.scoring import is_literal_secret
from daglens.resolver.sources import Source

#: Code in these languages is parsed, so a secret is detected by its key even if the value is on another line.
DATA_LANGUAGES = ("yaml", "yml", "json", "jsonc", "daglens")

_CODE_BLOCK_TYPES = ("fence", "code_block", "front_matter")
#: The inline tokens whose `content` is displayed.
_TEXT_TYPES = ("text", "code_inline", "image")
_LINE_BREAK_TYPES = ("softbreak", "hardbreak")
#: The headings of the table columns that hold values.
_VALUE_HEADINGS = ("value", "default", "example")
_NO_VALUE_WORDS = ("required", "optional", "empty", "unset", "n/a")
#: A row is named by one of its first cells, if that is as short as `DB_PASSWORD` or "Admin API key".
_MAX_NAME_COLUMNS = 3
_MAX_NAME_WORDS = 3


class PageMasker:
    """Masks the text and the code blocks of one page. With `show_secrets`, it masks nothing.

    `page_text` is the page's source, in which the values that the owner has masked are looked up.
    """

    def __init__(self, page_text: str, policy: MaskPolicy, *, show_secrets: bool) -> None:
        self._show_secrets = show_secrets
        self._budget = limits.Budget()
        self._policy = policy.with_known_secrets(policy.find_masked_values([page_text]))
        self._text_secrets = Secrets((), (), policy=self._policy)
        #: The unmasked text of the secrets that `mask_tokens` found.
        self.found_secrets: list[str] = []

    def mask_tokens(self, tokens: Sequence[Token]) -> None:
        """Mask the parsed inline content of `tokens` in place. Call it before masking the page's code blocks.

        A secret that is detected anywhere in the page is masked in all of it.
        """
        if self._show_secrets:
            return
        inline_tokens = [token for token in tokens if token.type == "inline"]
        cell_secrets = {key: text for key, text in _iter_secret_cells(tokens) if not self._policy.is_shown(text)}
        secrets = self.found_secrets
        secrets += cell_secrets.values()
        for token in inline_tokens:
            text = _join_inline_text(token)
            secrets += [text[start:end] for start, end in self._find_inline_secrets(token)]
        for token in tokens:
            if token.type in _CODE_BLOCK_TYPES:
                secrets += [
                    token.content[start:end] for start, end in self._text_secrets.find_text_ranges(token.content)
                ]
        if values := {value for secret in secrets for value in iter_repeatable_secrets(secret)}:
            self._policy = self._policy.with_known_secrets(values)
            self._text_secrets = Secrets((), (), policy=self._policy)
        for token in inline_tokens:
            ranges = self._find_inline_secrets(token)
            if id(token) in cell_secrets:
                ranges = [(0, len(_join_inline_text(token)))]
            if ranges:
                _mask_children(token, ranges)

    def _find_inline_secrets(self, token: Token) -> list[TextRange]:
        """Return the secret ranges in the joined text of `token`.

        A secret never extends beyond a code span. Other text is searched in runs, which emphasis does not interrupt.
        """
        text = _join_inline_text(token)
        ranges = []
        run_start = 0
        for child, (start, end) in _iter_child_ranges(token):
            if child.type == "code_inline":
                ranges += shift_ranges(self._text_secrets.find_text_ranges(child.content), start)
                # The sentence before a code span can name it, as in "Password: `hunter2`".
                ranges += self._find_prose_secrets(text, run_start, start)
                ranges += [span for span in self._find_prose_secrets(text, run_start, end) if span[0] >= start]
                run_start = end
        return merge_ranges(ranges + self._find_prose_secrets(text, run_start, len(text)))

    def _find_prose_secrets(self, text: str, start: int, end: int) -> list[TextRange]:
        return shift_ranges(self._text_secrets.find_prose_ranges(text[start:end]), start)

    def mask_text(self, text: str) -> str:
        """Return `text` with the secrets masked that can be detected without parsing it."""
        if self._show_secrets:
            return text
        return "\n".join(self._text_secrets.mask_source_lines(Source("", text)))

    def mask_code(self, text: str, language: str) -> list[str]:
        """Return the masked lines of a code block."""
        if self._show_secrets or language not in DATA_LANGUAGES:
            return self.mask_text(text).split("\n")
        source = Source("", text)
        with suppress(limits.LimitError):  # Unparsed code is still masked as plain text.
            GenericYamlReader(source, ProblemCollector(self._budget)).read()
        return Secrets([source], (), SECRET_KEY_ROLES, self._policy).mask_source_lines(source)


def _get_displayed_text(child: Token) -> str:
    if child.type in _LINE_BREAK_TYPES:
        return "\n"
    return child.content if child.type in _TEXT_TYPES else ""


def _join_inline_text(token: Token) -> str:
    return "".join(map(_get_displayed_text, token.children or ()))


def _iter_child_ranges(token: Token) -> Iterator[tuple[Token, TextRange]]:
    """Yield each child of the inline `token` with its range in the joined text."""
    children = token.children or []
    offsets = [0, *accumulate(len(_get_displayed_text(child)) for child in children)]
    return zip(children, pairwise(offsets), strict=True)


def _mask_children(token: Token, ranges: list[TextRange]) -> None:
    """Replace `ranges` of the joined text of `token` in the content of its children."""
    text = _join_inline_text(token)
    for child, child_range in _iter_child_ranges(token):
        if child.type in _TEXT_TYPES:
            child.content = mask_ranges(text, ranges, child_range)


def _iter_secret_cells(tokens: Sequence[Token]) -> Iterator[tuple[int, str]]:
    """Yield the `id` and text of each table cell that is a secret, by its column's heading or a name in its row."""
    headings: list[str] = []
    row: list[str] = []
    for opening_token, token in pairwise(tokens):
        if opening_token.type == "tr_open":
            row = []
        elif opening_token.type == "thead_open":
            headings = []
        elif opening_token.type == "th_open":
            headings.append(_join_inline_text(token).strip())
        elif opening_token.type == "td_open":
            text = _join_inline_text(token).strip()
            heading = headings[len(row)] if len(row) < len(headings) else ""
            if _is_secret_cell(text, heading, row):
                yield id(token), text
            row.append(text)


def _is_secret_cell(text: str, heading: str, earlier_cells: list[str]) -> bool:
    """Return whether the cell `text` is a secret. Only a column of values can have one that is an ordinary word."""
    if len(text.split()) != 1:
        return False
    heading_context = min(_score_cell_name(heading), ContextScore.AMBIGUOUS)
    if heading_context > ContextScore.NEUTRAL and is_literal_secret(text, heading_context, heading):
        return True
    name = max(earlier_cells[:_MAX_NAME_COLUMNS], key=_score_cell_name, default="")
    is_value_column = any(word in heading.lower() for word in _VALUE_HEADINGS) and text.lower() not in _NO_VALUE_WORDS
    max_context = ContextScore.PROBABLE if is_value_column else ContextScore.AMBIGUOUS
    context = min(_score_cell_name(name), max_context)
    return context > ContextScore.NEUTRAL and is_literal_secret(text, context, name)


def _score_cell_name(cell: str) -> ContextScore:
    return score_name(cell) if len(cell.split()) <= _MAX_NAME_WORDS else ContextScore.NEUTRAL

"""Converts spans from the coordinates of a code block to those of its page.

A block is resolved as a separate file, exactly as the engine would read a copy of it. The result is remapped
afterwards, so the cost does not depend on the block's position in the page.
"""

import re
from collections.abc import Mapping
from copy import copy
from dataclasses import fields
from operator import is_
from typing import Any, TypeVar, cast

from daglens.render.check.findings import ReportedFinding, SourceExcerpt
from daglens.resolver.identity_cache import IdentityCache
from daglens.resolver.model import Step, Workflow
from daglens.resolver.values import Span

from .example import INLINE_PATH_PREFIX, ExampleSnippet

T = TypeVar("T")

#: The synthetic path of an inline snippet, which is also part of its workflow ids.
_INLINE_PATH = re.compile(rf"{INLINE_PATH_PREFIX}\d+/[\w.~$/-]+\.(?i:ya?ml)")


class SpanMapper:
    """Remaps the data that was resolved from `snippets`, which are keyed by path."""

    def __init__(self, snippets: Mapping[str, ExampleSnippet]) -> None:
        self._snippets = snippets
        # An inherited value is copied once, and stays one object that all steps share.
        self._copies: IdentityCache[Any] = IdentityCache()

    def remap_finding(self, finding: ReportedFinding) -> ReportedFinding:
        """Return `finding` with the page's spans, and with the page's whole line as its excerpt."""
        span = finding.problem.span
        excerpt = finding.excerpt
        if excerpt and span and span.file in self._snippets:
            snippet = self._snippets[span.file]
            origin, offset = snippet.get_origin(span.line), snippet.get_column_offset(span.line)
            prefix = (" " * -origin.indent + origin.text[max(origin.indent, 0) :])[: max(offset, 0)]
            text = prefix + excerpt.text[max(-offset, 0) :]
            excerpt = SourceExcerpt(text, max(excerpt.start + offset, 0), max(excerpt.end + offset, 1))
        return finding._replace(
            problem=self.remap(finding.problem),
            excerpt=excerpt,
            related_spans=self.remap(finding.related_spans),
            places=self.remap(finding.places),
            subject=self.remap(finding.subject),
        )

    def remap(self, node: T) -> T:
        """Return a deep copy of `node` in which each span and snippet path refers to the page."""
        if isinstance(node, str):
            if INLINE_PATH_PREFIX not in node:
                return node
            return cast(T, _INLINE_PATH.sub(self._get_page_path, node))
        if not isinstance(node, tuple | list | dict | Step | Workflow):
            return node
        return cast(T, self._copies.get_or_compute(self._copy_container, node))

    def _copy_container(self, node: Any) -> Any:
        """Return `node` with its children remapped. An unchanged tuple or list is not copied."""
        # Values nest up to `limits.DEPTH`. Unlike a comprehension, `map` adds no stack frame per level.
        if isinstance(node, Span):
            snippet = self._snippets.get(node.file)
            return snippet.to_page_span(node) if snippet else node
        if isinstance(node, dict):
            return dict(zip(node, map(self.remap, node.values()), strict=True))
        if isinstance(node, Step | Workflow):
            node_copy = copy(node)
            for field in fields(node):
                setattr(node_copy, field.name, self.remap(getattr(node, field.name)))
            return node_copy
        items = list(map(self.remap, node))
        if all(map(is_, items, node)):
            return node
        is_named_tuple = hasattr(node, "_make")
        return node._make(items) if is_named_tuple else type(node)(items)

    def _get_page_path(self, match: re.Match[str]) -> str:
        snippet = self._snippets.get(match[0])
        return snippet.page_path if snippet else match[0]

"""Masks secrets across two versions: a secret of either version is masked in both."""

import re
from collections.abc import Iterator
from functools import cached_property
from math import isfinite
from typing import Any

from daglens.analysis.diff import DiffSide, ProjectDiff
from daglens.resolver.project import Project
from daglens.resolver.secrets import NO_MASKING, Secrets
from daglens.resolver.secrets.known_secrets import KnownSecrets
from daglens.resolver.secrets.ranges import TextRange, mask_ranges, merge_ranges
from daglens.resolver.secrets.replacements import find_replaced_secrets
from daglens.resolver.text_format import escape_controls, format_scalar
from daglens.resolver.values import Span, Value

#: A shorter secret occurs in too many harmless words, so it is searched for only in the other version of its value.
_MIN_SEARCHED_LENGTH = 4
_WORD = re.compile(r"\w+")


class DiffMasker:
    """Masks the values and text of `diff`. With `show_secrets`, it masks nothing."""

    def __init__(self, diff: ProjectDiff, *, show_secrets: bool) -> None:
        self._projects = {DiffSide.OLD: diff.old, DiffSide.NEW: diff.new}
        self._show_secrets = show_secrets

    def find_secret_ranges(
        self, value: Value, side: DiffSide, other_secrets: frozenset[str] = frozenset()
    ) -> list[TextRange]:
        """Return the ranges to mask in the text of the scalar `value`. `other_secrets` are its other version's."""
        if self._show_secrets or value.data is None or isinstance(value.data, bool):
            return []
        text, secrets = format_scalar(value), self._get_secrets(side)
        ranges = list(secrets.find_secret_ranges(value))
        if text in other_secrets or (not ranges and secrets.mask(value._replace(overrides=())).data != value.data):
            return [(0, len(text))]
        if other_secrets:
            ranges += [word.span() for word in _WORD.finditer(text) if word[0] in other_secrets]
        return merge_ranges([*ranges, *self._known_secrets.find_ranges(text)])

    def collect_secrets(self, value: Value | None, side: DiffSide) -> frozenset[str]:
        """Return the secret substrings in the tree of `value`, which is in the version `side`."""
        if self._show_secrets or value is None:
            return frozenset()
        secrets = self._get_secrets(side)
        return frozenset(secret for node in value.walk() for secret in _iter_value_secrets(node, secrets))

    def to_masked_python(self, value: Value, side: DiffSide, other_secrets: frozenset[str]) -> Any:
        """Return the masked data of `value`. NaN and infinity become strings, because JSON lacks them."""
        if isinstance(value.data, dict):
            return {
                self.mask_message(key): self.to_masked_python(child, side, other_secrets)
                for key, child in value.data.items()
            }
        if isinstance(value.data, list):
            return [self.to_masked_python(item, side, other_secrets) for item in value.data]
        ranges = self.find_secret_ranges(value, side, other_secrets)
        if ranges:
            return mask_ranges(format_scalar(value), ranges)
        return str(value.data) if type(value.data) is float and not isfinite(value.data) else value.data

    def mask_message(self, text: str, side: DiffSide = DiffSide.NEW, span: Span | None = None) -> str:
        """Return `text` masked. It is a name, or a message about `span` in the version `side`."""
        for version in DiffSide:
            text = self._get_secrets(version).mask_message(text, span if version is side else None)
        return self._mask_known_secrets(text)

    def get_source_lines(self, side: DiffSide, file: str) -> list[str]:
        """Return the lines of `file`, masked for `side` only. Pass each through `mask_line` before showing it."""
        return self._get_secrets(side).mask_source_lines(self._projects[side].sources[file])

    def mask_line(self, text: str) -> str:
        """Return `text` with the secrets of both versions masked and control characters escaped."""
        return escape_controls(self._mask_known_secrets(text))

    def _get_secrets(self, side: DiffSide) -> Secrets:
        return NO_MASKING if self._show_secrets else self._projects[side].secrets

    def _mask_known_secrets(self, text: str) -> str:
        return mask_ranges(text, merge_ranges(self._known_secrets.find_ranges(text)))

    @cached_property
    def _known_secrets(self) -> KnownSecrets:
        """The secrets of both versions that are masked wherever they occur.

        A secret that is not distinctive enough for that within one version, such as `postgres`, is if it changed.
        """
        if self._show_secrets:
            return KnownSecrets()
        old, new = self._projects[DiffSide.OLD], self._projects[DiffSide.NEW]
        changed_secrets = set(_iter_project_secrets(old)) ^ set(_iter_project_secrets(new))
        replaced_secrets = find_replaced_secrets(old.sources, new.sources)
        values = changed_secrets | replaced_secrets | old.secrets.known_secrets | new.secrets.known_secrets
        return KnownSecrets(value for value in values if not new.secrets.policy.is_shown(value))


def _iter_value_secrets(value: Value, secrets: Secrets) -> Iterator[str]:
    return (format_scalar(value)[start:end] for start, end in secrets.find_secret_ranges(value))


def _iter_project_secrets(project: Project) -> Iterator[str]:
    """Yield each line of each secret in `project` that has at least `_MIN_SEARCHED_LENGTH` characters."""
    for source in project.sources.values():
        for value in source.iter_scalars():
            for secret in _iter_value_secrets(value, project.secrets):
                lines = map(str.strip, secret.split("\n"))
                yield from (line for line in lines if len(line) >= _MIN_SEARCHED_LENGTH)

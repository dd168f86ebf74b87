"""Records secrets by source span, so that any value or fragment with that origin can be masked."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from ..identity_cache import IdentityCache
from ..regex import compile_lazy_pattern
from ..values import ABSENT, Span, TextFragment, Value
from .detectors import SecretDetector
from .flow import VariableUse, trace_secret_variables
from .key_rules import KeyRoles, find_secret_fields, get_scalar_text
from .known_secrets import KnownSecrets, iter_repeatable_secrets
from .names import ContextScore, score_name
from .policy import MaskPolicy, normalize_secret
from .ranges import TextRange, iter_overlapping_ranges, merge_ranges, shift_ranges
from .references import parse_variable_name
from .scoring import is_literal_secret
from .token_formats import find_formatted_tokens

#: A substring that quoting, escaping and word splitting leave intact.
_INTACT_SUBSTRING = compile_lazy_pattern(r"""[^\s"'\\]++""")
_IDENTIFIER = compile_lazy_pattern(r"[\w+/=.-]++")
_MIN_SEARCHED_SUBSTRING_LENGTH = 4
#: If one span has more secret substrings than this, text derived from it is masked entirely instead of searched.
_MAX_SEARCHED_SUBSTRINGS = 200


def iter_fragment_ranges(fragments: tuple[TextFragment, ...]) -> Iterator[tuple[TextRange, TextFragment]]:
    """Yield the range of each fragment in the concatenated text, with the fragment."""
    start = 0
    for fragment in fragments:
        end = start + len(fragment.text)
        yield (start, end), fragment
        start = end


class SecretSpanIndex:
    """The source value at each span of a project, and the ranges of its text that are secret.

    Finish marking, then call `propagate_secrets`, before querying: query results are cached.
    """

    def __init__(self, documents: Iterable[Value], key_roles: KeyRoles, policy: MaskPolicy) -> None:
        self.key_roles = key_roles
        self.detector = SecretDetector()
        #: The values that are masked wherever they occur.
        self.known_secrets = KnownSecrets()
        self._policy = policy
        self._has_shown_values = not all(choice.is_masked for choice in policy.choices)
        self._strings: list[Value] = []
        self._variable_uses: set[VariableUse] = set()
        #: The spans of the values that are declared with the name of an identifier, or that name a stored secret.
        self._public_spans: set[Span | None] = set()
        self.values_by_span: dict[Span | None, Value] = {}
        #: The span and text of each string that was computed from a secret by an operation that kept no fragments.
        self.untraced_secrets: set[tuple[Span | None, str]] = set()
        self._marked_ranges: dict[Span | None, list[TextRange]] = {}
        #: The ranges with which `mark` has visited each value.
        self._visited_ranges: IdentityCache[set[tuple[TextRange, ...]]] = IdentityCache()
        #: Many fragments, in many steps, share one input.
        self._input_range_cache: IdentityCache[list[TextRange]] = IdentityCache()
        self._detected_ranges_by_text: dict[str, list[TextRange]] = {}
        self._secret_substrings_by_span: dict[Span | None, frozenset[str]] = {}
        for document in documents:
            self._index_document(document)
            self.mark_secret_fields(document)
        self.values_by_span.pop(None, None)

    def _index_document(self, document: Value) -> None:
        """Add every node of `document` to `values_by_span`, and each aliased value under its alias's span too."""
        queue = [document]
        for value in queue:
            # A descendant overwrites its ancestor, because a reader may wrap a value in a map with the same span.
            alias = value.origin.alias
            if alias is None:
                self.values_by_span[value.origin.span] = value
            else:
                self.values_by_span.setdefault(value.origin.span, value)
                if alias.is_direct:
                    self.values_by_span[alias.span] = value
            data = value.data
            data_type = type(data)
            if data_type is str:
                self._strings.append(value)
            elif data_type is dict:
                queue += data.values()
            elif data_type is list:
                queue += data

    def find_secrets(self, text: str) -> list[TextRange]:
        """Return the cached ranges to mask in `text`, which has no origin. The caller must not mutate the list."""
        ranges = self._detected_ranges_by_text.get(text)
        if ranges is None:
            ranges = self.detector.find_secrets(text)
            if ranges or self.known_secrets.values:
                ranges = self.complete_ranges(text, ranges)
            self._detected_ranges_by_text[text] = ranges
        return ranges

    def complete_ranges(self, text: str, ranges: list[TextRange]) -> list[TextRange]:
        """Return the `ranges` of `text` that the owner has not chosen to show, merged with those of known secrets."""
        ranges = self._drop_shown_values(text, ranges)
        if self.known_secrets.values and (known_ranges := self.known_secrets.find_ranges(text)):
            return self._drop_shown_values(text, merge_ranges(ranges + known_ranges))
        return ranges

    def _drop_shown_values(self, text: str, ranges: list[TextRange]) -> list[TextRange]:
        if not self._has_shown_values:
            return ranges
        return [(start, end) for start, end in ranges if not self.is_shown(text[start:end])]

    def is_shown(self, secret: str) -> bool:
        """Return whether the owner has chosen to show `secret`."""
        return self._has_shown_values and self._policy.is_shown(normalize_secret(secret))

    def mark_secret_fields(self, tree: Value, key: str = "", secret_name: str = "") -> None:
        """Mark each result of `find_secret_fields` for `tree` that is a literal secret, and record its references."""
        for field in find_secret_fields(tree, self.key_roles, key, secret_name):
            text = get_scalar_text(field.value)
            context = score_name(field.name)
            if context is ContextScore.PUBLIC:
                self._public_spans.add(field.value.origin.span)
                continue
            self._record_variable_use(field.value, text[field.start :], context)
            if is_literal_secret(text[field.start :], context, field.name):
                self.mark(field.value, [(field.start, len(text))])

    def _record_variable_use(self, value: Value, text: str, context: ContextScore) -> None:
        """Record the variable that `text`, a part of `value` with the evidence `context`, refers to as a secret."""
        span = value.origin.span
        name = parse_variable_name(text) if context >= ContextScore.PROBABLE else ""
        if span and name and score_name(name) < ContextScore.CERTAIN:  # Otherwise its own name marks it.
            self._variable_uses.add(VariableUse(name, span.file))

    def propagate_secrets(self, base_files: frozenset[str], other_texts: Iterable[str]) -> None:
        """Mark the variables that supply secrets, and set `known_secrets`.

        `other_texts` are searched, besides the source values, for the values that the owner has chosen to mask.
        """
        nodes = self.values_by_span.values()
        secrets = self._scan_strings(self._strings)
        self._strings = []
        if self._variable_uses:
            for definition in trace_secret_variables(self._variable_uses, nodes, self.key_roles, base_files):
                self.mark(definition.value, [(definition.start, definition.end)])
        for span, ranges in self._marked_ranges.items():
            text = get_scalar_text(self.values_by_span.get(span, ABSENT))
            secrets.update(text[start:end] for start, end in ranges)
        values = {value for secret in secrets if not self.is_shown(secret) for value in iter_repeatable_secrets(secret)}
        values.update(value for value in self._policy.known_secrets if not self.is_shown(value))
        values |= self._policy.find_masked_values(chain(map(get_scalar_text, nodes), other_texts))
        self.known_secrets = KnownSecrets(values)
        if values:
            self._detected_ranges_by_text.clear()
        self._input_range_cache = IdentityCache()

    def _scan_strings(self, strings: list[Value]) -> set[str]:
        """Return the secrets that their context reveals inside `strings`, and record the references among them."""
        candidates_by_text = self.detector.find_all_candidates({node.data for node in strings})
        secrets: set[str] = set()
        for text, candidates in candidates_by_text.items():
            secrets.update(
                text[candidate.start : candidate.end] for candidate in candidates if candidate.is_secret_in(text)
            )
        for node in [node for node in strings if node.data in candidates_by_text]:
            for candidate in candidates_by_text[node.data]:
                self._record_variable_use(node, node.data[candidate.start : candidate.end], candidate.context)
        return secrets

    def mark(self, value: Value, secret_ranges: list[TextRange]) -> None:
        """Mark `secret_ranges` of the scalar `value` at its source span.

        For a rendered string, mark the inputs that were substituted into those ranges, regardless of their names.
        """
        visited_ranges = self._visited_ranges.get_or_compute(_create_range_set, value)
        if tuple(secret_ranges) in visited_ranges:
            return
        visited_ranges.add(tuple(secret_ranges))
        if value.fragments:
            for (start, end), fragment in iter_fragment_ranges(value.fragments):
                if fragment.inputs:
                    self._mark_fragment_inputs(fragment, _find_relative_ranges(secret_ranges, start, end))
            return
        span = value.origin.span
        source_text = get_scalar_text(self.values_by_span.get(span, value))
        if source_text == get_scalar_text(value):
            self._marked_ranges.setdefault(span, []).extend(secret_ranges)
        elif source_text and not self.find_secrets(source_text):
            # The ranges do not apply to the source text and no detector locates the secret, so mark all of it.
            self._marked_ranges.setdefault(span, []).append((0, len(source_text)))

    def _mark_fragment_inputs(self, fragment: TextFragment, secret_ranges: list[TextRange]) -> None:
        """Mark the scalars in `fragment.inputs`. `secret_ranges` are relative to `fragment.text`, and unclipped."""
        if not secret_ranges:
            return
        starts_inside_secret = secret_ranges[0][0] <= 0
        for input_value in fragment.inputs:
            for leaf in input_value.walk():
                text = get_scalar_text(leaf)
                if not text:
                    continue
                if starts_inside_secret:
                    self.mark(leaf, [(0, len(text))])
                elif text in fragment.text:
                    offset = fragment.text.index(text)
                    leaf_ranges = _find_relative_ranges(secret_ranges, offset, offset + len(text))
                    self.mark(leaf, [(max(start, 0), min(end, len(text))) for start, end in leaf_ranges])
                elif not self.find_secrets(text):
                    self.mark(leaf, [(0, len(text))])

    def find_secret_ranges(self, value: Value) -> list[TextRange]:
        """Return the sorted, disjoint ranges to mask in the text of the scalar `value`, including secret inputs."""
        data, origin, _, fragments = value
        source_value = self.values_by_span.get(origin.span, ABSENT)
        # Hot path: a string that is unchanged from the source, and in which nothing was marked or detected.
        is_unchanged = type(data) is str and source_value.data is data and source_value.origin is origin
        if is_unchanged and not (fragments or origin.span in self._marked_ranges or self.find_secrets(data)):
            return []
        text = get_scalar_text(value)
        if not text:
            return []
        ranges = self._find_direct_ranges(value, text)
        if value.fragments:
            ranges += self._find_substituted_ranges(value.fragments)
        return self._drop_shown_values(text, merge_ranges(ranges)) if ranges else ranges

    def _find_substituted_ranges(self, fragments: tuple[TextFragment, ...]) -> list[TextRange]:
        """Return the ranges that came from secret inputs. A fragment that transformed one is secret entirely."""
        ranges = []
        for (start, end), fragment in iter_fragment_ranges(fragments):
            for input_value in fragment.inputs:
                input_ranges = self._get_input_ranges(input_value)
                if not input_ranges:
                    continue
                if fragment.text == input_value.text:
                    ranges += shift_ranges(input_ranges, start)
                else:
                    ranges.append((start, end))
        return ranges

    def contains_secret(self, input_value: Value) -> bool:
        """Return whether any scalar in `input_value` has a secret range."""
        return bool(self._get_input_ranges(input_value))

    def _get_input_ranges(self, input_value: Value) -> list[TextRange]:
        return self._input_range_cache.get_or_compute(self._find_first_secret_ranges, input_value)

    def _find_first_secret_ranges(self, tree: Value) -> list[TextRange]:
        """Return the secret ranges of the first scalar in `tree` that has any."""
        for node in tree.walk():
            if ranges := self.find_secret_ranges(node):
                return ranges
        return []

    def _find_direct_ranges(self, value: Value, text: str) -> list[TextRange]:
        """Return a new, unmerged list of the secret ranges in `text`, the text of `value`, ignoring its fragments."""
        span = value.origin.span
        source_value = self.values_by_span.get(span, value)
        detected_ranges = self.find_secrets(text)
        if detected_ranges and self._is_public_identifier(value, text):
            detected_ranges = []
        # Hot path: most values are unchanged from the source, and the identity test avoids a function call.
        is_source_text = source_value.data is text or get_scalar_text(source_value) == text
        if span and is_source_text and source_value.origin.key == value.origin.key:
            return detected_ranges + self._marked_ranges.get(span, [])

        # The value has no span, or has a different key or text from the source, so its key is checked again.
        name = value.origin.key or ""
        start = len(name) + 1 if name and text.startswith(f"{name}=") else 0
        context = ContextScore.PUBLIC if span in self._public_spans else score_name(name)
        has_secret_name = context > ContextScore.NEUTRAL and not (source_value.fields and text == name)
        if (has_secret_name and is_literal_secret(text[start:], context, name)) or (
            span,
            text,
        ) in self.untraced_secrets:
            return [*detected_ranges, (start, len(text))]
        marked_ranges = self._marked_ranges.get(span, [])
        if is_source_text:
            return detected_ranges + marked_ranges
        source_text = get_scalar_text(source_value)
        if marked_ranges and marked_ranges[0] == (0, len(source_text)) and not self.is_shown(source_text):
            return [(start, len(text))]
        substring_ranges = find_substring_ranges(text[start:], self.get_secret_substrings(span))
        return detected_ranges + shift_ranges(substring_ranges, start)

    def _is_public_identifier(self, value: Value, text: str) -> bool:
        """Return whether `text` is one token that only looks random, under a name such as `sheet_id`."""
        if value.origin.span not in self._public_spans and score_name(value.origin.key or "") > ContextScore.PUBLIC:
            return False
        if not _IDENTIFIER.fullmatch(text) or self.known_secrets.find_ranges(text):
            return False
        return not find_formatted_tokens(text) and not any(
            candidate.is_secret_in(text) for candidate in self.detector.find_candidates(text)
        )

    def get_secret_substrings(self, span: Span | None) -> frozenset[str]:
        """Return the secrets in the source at `span`, split into the substrings that derived text would preserve."""
        if span not in self._secret_substrings_by_span:
            self._secret_substrings_by_span[span] = frozenset(self._iter_secret_substrings(span))
        return self._secret_substrings_by_span[span]

    def _iter_secret_substrings(self, span: Span | None) -> Iterator[str]:
        """Yield the intact substrings that contain a literal secret in the secret ranges of the value at `span`."""
        if span not in self.values_by_span:
            return
        for node in self.values_by_span[span].walk():
            text = get_scalar_text(node)
            detected_ranges = [] if self._is_public_identifier(node, text) else self.find_secrets(text)
            ranges = merge_ranges(detected_ranges + self._marked_ranges.get(node.origin.span, []))
            for start, end in self._drop_shown_values(text, ranges):
                for substring in _INTACT_SUBSTRING.findall(text[start:end]):
                    if is_literal_secret(substring):
                        yield substring


def _create_range_set(value: Value) -> set[tuple[TextRange, ...]]:
    return set()


def _find_relative_ranges(ranges: list[TextRange], start: int, end: int) -> list[TextRange]:
    """Return the `ranges` that overlap `start:end`, unclipped and relative to `start`."""
    return shift_ranges(iter_overlapping_ranges(ranges, start, end), -start)


def find_substring_ranges(text: str, secret_substrings: frozenset[str]) -> list[TextRange]:
    """Return the ranges where `text`, which was sliced or converted from a secret, contains `secret_substrings`."""
    if not secret_substrings:
        return []
    if len(secret_substrings) > _MAX_SEARCHED_SUBSTRINGS or text.strip("\"' ") in secret_substrings:
        return [(0, len(text))]
    ranges = []
    for substring in secret_substrings:
        if len(substring) >= _MIN_SEARCHED_SUBSTRING_LENGTH and substring in text:
            ranges += [match.span() for match in re.finditer(re.escape(substring), text)]
    return ranges

"""Matches the steps of two versions of a workflow: by name, then by content, then by position and similarity."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from enum import Enum, auto
from itertools import filterfalse
from typing import TypeVar

from daglens.resolver.diff_rules import DiffStrategy
from daglens.resolver.model import Step, Workflow
from daglens.resolver.values import ABSENT, Layer

from .sequences import IndexPair, find_longest_increasing_subsequence, iter_gaps_between, iter_matches
from .value_diff import to_comparison_key

StepKeyFunction = Callable[[Step], Hashable]
ItemT = TypeVar("ItemT")

_WORD = re.compile(r"\w+")
#: A program or an argument in a command line. Options and shell operators recur in unrelated commands.
_ARGUMENT = re.compile(r"(?<!\S)(?!-)(?=[^\w\s]*\w)\S+")
_CALL_SITE = Layer.CALL_SITE  # Enum member lookup is slow in a hot loop.
#: How many characters of each string count toward similarity.
_MAX_COMPARED_CHARACTERS = 2_000
#: How far from its index a similar step is searched for. The distance is 1 in a gap of over `_MAX_SEARCHED_GAP` steps.
_SEARCH_DISTANCE = 8
_MAX_SEARCHED_GAP = 160
#: The Jaccard similarity that two steps need if their explicit names or their types differ.
_MIN_SIMILARITY = 0.6


class MatchEvidence(Enum):
    """What indicates that two matched steps are the same step."""

    #: The same name, id, role or action.
    IDENTITY = auto()
    #: The same position, and either a shared part of the action or no other step to confuse it with.
    RESEMBLANCE = auto()
    #: Only the same position. A diff reads best as one changed step, but one step may have replaced another.
    POSITION = auto()


def match_steps(old: Workflow, new: Workflow) -> dict[Step, Step]:
    """Return the old step of each step of `new` that has one. Steps of different engine families never match."""
    if old.engine.family != new.engine.family:
        return {}
    strategy = new.engine.get_diff_strategy()
    matches = {step: old.handlers[event] for event, step in new.handlers.items() if event in old.handlers}
    for key in strategy.fixed_step_keys:
        if key in old.steps_by_key and key in new.steps_by_key:
            matches[new.steps_by_key[key]] = old.steps_by_key[key]
    old_steps = [step for step in old.steps if step.key not in strategy.fixed_step_keys]
    new_steps = [step for step in new.steps if step.key not in strategy.fixed_step_keys]
    matches |= _StepMatcher(strategy, old_steps, new_steps).match()
    pending_loops = deque(step for step in matches if step.body)
    while pending_loops:
        loop = pending_loops.popleft()
        body_matches = _StepMatcher(strategy, matches[loop].body, loop.body).match()
        matches |= body_matches
        pending_loops.extend(step for step in body_matches if step.body)
    return matches


def classify_match(old_workflow: Workflow, old: Step, new_workflow: Workflow, new: Step) -> MatchEvidence:
    """Return the evidence for the pair of `old` and `new`, which `match_steps` matched in the two workflows."""
    strategy = new_workflow.engine.get_diff_strategy()
    old_name, old_id = strategy.get_explicit_name(old), old.values.get(strategy.id_key, ABSENT).text
    if (
        (old_name and old_name == strategy.get_explicit_name(new))
        or (old_id and old_id == new.values.get(strategy.id_key, ABSENT).text)
        or old.key in strategy.fixed_step_keys
        or old in old_workflow.handlers.values()
        or build_action_fingerprint(strategy, old) == build_action_fingerprint(strategy, new)
    ):
        return MatchEvidence.IDENTITY
    old_text, new_text = _join_action_text(strategy, old), _join_action_text(strategy, new)
    if (
        len(old_workflow.steps) == len(new_workflow.steps) == 1
        or _has_syntax_error(old_workflow, old)
        or _has_syntax_error(new_workflow, new)
        or not set(_ARGUMENT.findall(old_text)).isdisjoint(_ARGUMENT.findall(new_text))
        or _compute_similarity(set(_WORD.findall(old_text)), set(_WORD.findall(new_text))) >= _MIN_SIMILARITY
    ):
        return MatchEvidence.RESEMBLANCE
    return MatchEvidence.POSITION


def _has_syntax_error(workflow: Workflow, step: Step) -> bool:
    """Return whether a syntax error on the lines of `step` makes its action unknown."""
    span = step.origin.span
    error_spans = [problem.span for problem in workflow.problems if problem.code == "syntax" and problem.span]
    return any(span and span.file == error.file and span.line <= error.line <= span.end_line for error in error_spans)


def _join_action_text(strategy: DiffStrategy, step: Step) -> str:
    """Return the text of the values that define what `step` does, separated by spaces."""
    keys = strategy.action_keys or [key for key, value in step.values.items() if value.origin.layer is _CALL_SITE]
    values = [step.values[key] for key in keys if key in step.values and key not in strategy.non_content_keys]
    return " ".join([node.text[:_MAX_COMPARED_CHARACTERS] for value in values for node in value.walk()])


def _compute_similarity(words: set[str], other_words: set[str]) -> float:
    """Return the Jaccard similarity of the two sets, or 0 if both are empty."""
    shared_count = len(words & other_words)
    return shared_count / max(len(words) + len(other_words) - shared_count, 1)


def build_action_fingerprint(strategy: DiffStrategy, step: Step) -> Hashable:
    """Return a key of what `step` does, which ignores its name and the settings it inherits."""
    if not strategy.action_keys:
        return _build_written_fingerprint(strategy, step)
    values = step.values
    return tuple([to_comparison_key(values[key]) for key in strategy.action_keys if key in values])


def _build_written_fingerprint(strategy: DiffStrategy, step: Step) -> Hashable:
    """Return a key of the content that is written on `step` itself."""
    ignored_keys = strategy.non_content_keys
    entries = [
        (key, to_comparison_key(value))
        for key, value in step.values.items()
        if value.origin.layer is _CALL_SITE and key not in ignored_keys
    ]
    return frozenset(entries)


def index_by_unique_key(items: Sequence[ItemT], get_key: Callable[[ItemT], Hashable]) -> dict[Hashable, ItemT]:
    """Return `items` by key, without those whose key is "", None or shared with another item."""
    keys = list(map(get_key, items))
    item_by_key = dict(zip(keys, items, strict=True))
    if len(item_by_key) < len(keys):
        for key, key_count in Counter(keys).items():
            if key_count > 1:
                del item_by_key[key]
    item_by_key.pop("", None)
    item_by_key.pop(None, None)
    return item_by_key


class _StepMatcher:
    """Matches two lists of sibling steps. Each pass sees only the steps that earlier passes left unmatched."""

    def __init__(self, strategy: DiffStrategy, old_steps: Sequence[Step], new_steps: Sequence[Step]) -> None:
        self._strategy = strategy
        self._old_steps, self._new_steps = old_steps, new_steps
        self._unmatched_old, self._unmatched_new = list(old_steps), list(new_steps)
        self._old_by_new: dict[Step, Step] = {}

    def match(self) -> dict[Step, Step]:
        """Return the old step of each matched new step."""
        strategy = self._strategy
        self._match_by_unique_key(strategy.get_explicit_name)
        self._match_by_unique_key(lambda step: step.values.get(strategy.id_key, ABSENT).text)
        self._match_by_content(self._build_content_key)
        self._match_by_content(lambda step: build_action_fingerprint(strategy, step))
        if self._unmatched_old and self._unmatched_new:
            self._add_matches(dict(self._iter_positional_matches()))
        return self._old_by_new

    def _add_matches(self, old_by_new: dict[Step, Step]) -> None:
        """Record the matches in `old_by_new`, and remove their steps from the unmatched lists."""
        if old_by_new:
            self._old_by_new |= old_by_new
            self._unmatched_old = list(filterfalse(set(old_by_new.values()).__contains__, self._unmatched_old))
            self._unmatched_new = list(filterfalse(old_by_new.__contains__, self._unmatched_new))

    def _build_content_key(self, step: Step) -> Hashable:
        """Build a key from the match context, kind, call inputs, written values and body of `step`."""
        strategy = self._strategy
        inputs = to_comparison_key(step.expansions[0].inputs) if step.expansions else None
        body = tuple(map(self._build_content_key, step.body)) if step.body else ()
        return strategy.get_match_context(step), step.kind, inputs, _build_written_fingerprint(strategy, step), body

    def _match_by_unique_key(self, get_key: StepKeyFunction) -> None:
        """Match the unmatched steps whose `get_key` result is equal and unique on both sides."""
        if not self._unmatched_new:
            return
        old_by_key = index_by_unique_key(self._unmatched_old, get_key)
        if old_by_key:
            new_by_key = index_by_unique_key(self._unmatched_new, get_key)
            self._add_matches({step: old_by_key[key] for key, step in new_by_key.items() if key in old_by_key})

    def _match_by_content(self, get_key: StepKeyFunction) -> None:
        """Match steps with equal keys: first those that keep their order among matched steps, then those that moved."""
        if not (self._unmatched_old and self._unmatched_new):
            return
        old_keys, new_keys = list(map(get_key, self._unmatched_old)), list(map(get_key, self._unmatched_new))
        if set(old_keys).isdisjoint(new_keys):
            return
        # Replace each key with an integer, which is faster to hash and compare.
        all_keys = old_keys + new_keys
        number_by_key = {key: number for number, key in enumerate(all_keys)}
        numbers = dict(zip(self._unmatched_old + self._unmatched_new, map(number_by_key.get, all_keys), strict=True))
        old_tokens = [numbers.get(step, step) for step in self._old_steps]
        new_tokens = [numbers[step] if step in numbers else self._old_by_new[step] for step in self._new_steps]
        ordered_matches = {
            self._new_steps[new_index]: self._old_steps[old_index]
            for old_index, new_index in iter_matches(old_tokens, new_tokens)
            if self._old_steps[old_index] in numbers
        }
        self._add_matches(ordered_matches)
        queues: defaultdict[Hashable, deque[Step]] = defaultdict(deque)
        for step in self._unmatched_old:
            queues[numbers[step]].append(step)
        moved_matches = {step: queues[numbers[step]].popleft() for step in self._unmatched_new if queues[numbers[step]]}
        self._add_matches(moved_matches)

    def _iter_positional_matches(self) -> Iterator[tuple[Step, Step]]:
        """Yield the (new, old) pairs of similar steps that lie between the same two matched steps."""
        old_steps, new_steps, old_by_new = self._old_steps, self._new_steps, self._old_by_new
        new_indexes = {old_by_new[step]: index for index, step in enumerate(new_steps) if step in old_by_new}
        index_pairs = [(index, new_indexes[step]) for index, step in enumerate(old_steps) if step in new_indexes]
        anchors = find_longest_increasing_subsequence(index_pairs)
        for old_range, new_range in iter_gaps_between(anchors, range(len(old_steps)), range(len(new_steps))):
            old_gap = [old_steps[index] for index in old_range if old_steps[index] not in new_indexes]
            new_gap = [new_steps[index] for index in new_range if new_steps[index] not in old_by_new]
            if old_gap and new_gap:
                yield from self._iter_similar_matches(old_gap, new_gap)

    def _iter_similar_matches(self, old_gap: list[Step], new_gap: list[Step]) -> Iterator[tuple[Step, Step]]:
        """Yield (new, old) pairs from one gap, the most similar first."""
        is_same_length = len(old_gap) == len(new_gap)
        if is_same_length and all(map(self._can_match_by_position, old_gap, new_gap)):
            yield from zip(new_gap, old_gap, strict=True)
            return
        words_by_step = {step: self._collect_words(step) for step in (*old_gap, *new_gap)}
        candidates = []
        for old_index, new_index in _find_nearby_indexes(len(old_gap), len(new_gap)):
            old, new = old_gap[old_index], new_gap[new_index]
            similarity = _compute_similarity(words_by_step[old], words_by_step[new])
            is_related = similarity > 0 or (is_same_length and old_index == new_index)
            if similarity >= _MIN_SIMILARITY or (is_related and self._can_match_by_position(old, new)):
                rank = -similarity, abs(old_index - new_index), old_index + new_index
                candidates.append((rank, old_index, new_index))
        matched_steps: set[Step] = set()
        for _, old_index, new_index in sorted(candidates):
            old, new = old_gap[old_index], new_gap[new_index]
            if old not in matched_steps and new not in matched_steps:
                matched_steps.update((old, new))
                yield new, old

    def _can_match_by_position(self, old: Step, new: Step) -> bool:
        """Return True if the steps have the same type and no conflicting explicit names."""
        strategy = self._strategy
        old_name = strategy.get_explicit_name(old)
        if old_name and strategy.get_explicit_name(new) not in ("", old_name):
            return False
        return bool(old.values.get(strategy.type_key, ABSENT).data == new.values.get(strategy.type_key, ABSENT).data)

    def _collect_words(self, step: Step) -> set[str]:
        """Return the words in the values that define what `step` does."""
        return set(_WORD.findall(_join_action_text(self._strategy, step)))


def _find_nearby_indexes(old_length: int, new_length: int) -> set[IndexPair]:
    """Return the (old, new) index pairs that are close when counted from the start or from the end."""
    distance = _SEARCH_DISTANCE if max(old_length, new_length) <= _MAX_SEARCHED_GAP else 1
    shifts = {base + shift for base in (0, new_length - old_length) for shift in range(-distance, distance + 1)}
    return {
        (index, index + shift)
        for shift in shifts
        for index in range(max(0, -shift), min(old_length, new_length - shift))
    }

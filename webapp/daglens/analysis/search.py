"""Full-text search over the names and effective values of steps."""

from collections.abc import Iterator
from typing import NamedTuple

from daglens.resolver.identity_cache import IdentityCache
from daglens.resolver.model import Step, Workflow
from daglens.resolver.project import Project
from daglens.resolver.secrets import Secrets
from daglens.resolver.text_format import format_scalar, truncate_line
from daglens.resolver.values import Value

from .inherited_handlers import get_inherited_span
from .query import QueryTerm, parse_query

#: The number of characters that an excerpt shows before the match.
_EXCERPT_CONTEXT_LENGTH = 16
_MAX_EXCERPT_LENGTH = 70

#: The ranks of a hit, best first.
_EXACT_NAME_MATCH, _NAME_MATCH, _SINGLE_SETTING_MATCH, _MULTIPLE_SETTINGS_MATCH = range(4)


class SearchHit(NamedTuple):
    """A matching step, or the workflow's own settings if `step` is None. `excerpt` is empty if the name matched."""

    workflow: Workflow
    step: Step | None
    excerpt: str


class _SettingText(NamedTuple):
    """One masked setting as `key: value` text."""

    text: str
    lowercase_text: str


class _IndexEntry(NamedTuple):
    workflow: Workflow
    step: Step | None
    lowercase_name: str
    settings: list[_SettingText]


class SearchIndex:
    """The text of every step of `project`. It is masked by `secrets`, so a query cannot confirm a guessed secret."""

    def __init__(self, project: Project, secrets: Secrets) -> None:
        self._secrets = secrets
        self._setting_texts: IdentityCache[_SettingText] = IdentityCache()
        self._entries = [
            self._build_entry(workflow, step) for workflow in project.workflows for step in (None, *workflow.walk())
        ]

    def find(self, query: str, preferred_workflow: Workflow | None = None) -> list[SearchHit]:
        """Return the steps that match `query`, ignoring case.

        Equal names come first, then matches in the name, within one setting, and across several settings. Within each
        rank, the steps of `preferred_workflow` come first. A handler that several workflows inherit is one hit.
        """
        terms = parse_query(query)
        if not terms:
            return []
        lowercase_query = query.strip().lower()
        hits_by_rank: tuple[list[SearchHit], ...] = ([], [], [], [])
        for entry in self._entries:
            if match := _match_entry(entry, terms):
                rank, excerpt = match
                if lowercase_query == (entry.step.title if entry.step else entry.workflow.name).lower():
                    rank = _EXACT_NAME_MATCH
                hits_by_rank[rank].append(SearchHit(entry.workflow, entry.step, excerpt))
        sorted_hits = []
        for hits in hits_by_rank:
            sorted_hits += sorted(hits, key=lambda hit: hit.workflow is not preferred_workflow)
        distinct_hits: dict[object, SearchHit] = {}
        for hit in sorted_hits:
            inherited_span = get_inherited_span(hit.step, hit.workflow) if hit.step else None
            distinct_hits.setdefault(inherited_span or hit.step or hit.workflow, hit)
        return list(distinct_hits.values())

    def _build_entry(self, workflow: Workflow, step: Step | None) -> _IndexEntry:
        """Build the index entry of `step`, or of `workflow` itself if `step` is None."""
        if step:
            name = f"{step.title} {step.key} {self._secrets.mask_message(step.kind)}"
        else:
            name = f"{workflow.id} {workflow.name}"
        settings = [self._get_setting_text(key, value) for key, value in _iter_settings(workflow, step)]
        return _IndexEntry(workflow, step, name.lower(), settings)

    def _get_setting_text(self, key: str, value: Value) -> _SettingText:
        return self._setting_texts.get_or_compute(self._build_setting_text, key, value)

    def _build_setting_text(self, key: str, value: Value) -> _SettingText:
        """Build the masked search text of `value`, prefixed with `key` unless it is empty."""
        tokens = [f"{self._secrets.mask_message(key)}:"] if key else []
        if value.items:
            # Lists that differ between steps still share their inherited entries, so each entry is cached.
            tokens += [self._get_setting_text("", item).text for item in value.items]
        else:
            tokens += _iter_tokens(self._secrets.mask(value))
        text = " ".join(token for token in tokens if token)
        return _SettingText(text, text.lower())


def _iter_settings(workflow: Workflow, step: Step | None) -> Iterator[tuple[str, Value]]:
    """Yield the searchable keys and values of `step`, or of `workflow` if `step` is None."""
    if step is None:
        yield from (workflow.values | workflow.unknown).items()
        return
    for key, value in (step.run_time | step.values | step.unknown).items():
        # The panel shows a key as it is written, so both spellings are searched.
        if value.origin.key not in (None, key):
            yield value.origin.key or key, value
        yield key, value
    for expansion in step.expansions:
        yield from expansion.inputs.fields.items()


def _iter_tokens(value: Value) -> Iterator[str]:
    """Yield the keys and scalars of `value` in source order."""
    if isinstance(value.data, dict):
        for key, field in value.data.items():
            if key:
                yield f"{key}:"
            yield from _iter_tokens(field)
    elif isinstance(value.data, list):
        for item in value.data:
            yield from _iter_tokens(item)
    else:
        yield format_scalar(value)


def _match_entry(entry: _IndexEntry, terms: list[QueryTerm]) -> tuple[int, str] | None:
    """Return the rank and the excerpt if `entry` matches all `terms`, and None otherwise."""
    remaining_terms = [term for term in terms if not term.matches_name(entry.lowercase_name)]
    if not remaining_terms:
        return _NAME_MATCH, ""
    last_term = remaining_terms[-1]
    candidates = [setting for setting in entry.settings if last_term.word in setting.lowercase_text]
    if not candidates:
        return None
    for setting in candidates:
        if all(term.find_index(setting.lowercase_text) >= 0 for term in remaining_terms):
            return _SINGLE_SETTING_MATCH, _build_excerpt(setting, last_term)
    matches = []
    for term in remaining_terms:
        settings = (setting for setting in entry.settings if term.word in setting.lowercase_text)
        first_setting = next((setting for setting in settings if term.find_index(setting.lowercase_text) >= 0), None)
        if first_setting is None:
            return None
        matches.append((first_setting, term))
    excerpts = dict.fromkeys(_build_excerpt(setting, term) for setting, term in matches)
    return _MULTIPLE_SETTINGS_MATCH, " · ".join(excerpts)


def _build_excerpt(setting: _SettingText, term: QueryTerm) -> str:
    """Return the key of `setting` and its text around the first match of `term`."""
    key = setting.text.partition(" ")[0]
    start_index = term.find_index(setting.lowercase_text) - _EXCERPT_CONTEXT_LENGTH
    excerpt = setting.text if start_index <= len(key) else f"{key} …{setting.text[start_index:]}"
    return truncate_line(excerpt, _MAX_EXCERPT_LENGTH)

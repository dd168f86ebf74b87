"""The mask policy of each stored project: its owner's choices, and the secrets of a review's other revisions."""

from collections.abc import Iterable
from threading import Condition
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

from cachetools import LRUCache, cached

from daglens.inputs.file_filter import decode_source
from daglens.markdown.preview.html import find_page_secrets
from daglens.render.project_view import ProjectView
from daglens.render.secret_list import SecretOccurrence, get_occurrence_values, list_occurrences
from daglens.resolver.limits import LimitError
from daglens.resolver.project import Project
from daglens.resolver.secrets import DEFAULT_MASK_POLICY, MaskChoice, MaskPolicy
from daglens.resolver.secrets.known_secrets import KnownSecrets
from daglens.resolver.secrets.policy import normalize_secret
from daglens.resolver.secrets.ranges import merge_ranges
from daglens.resolver.secrets.replacements import find_replaced_secrets
from daglens.store.mask_choices import MASK_CHOICE_LIMIT
from daglens.store.reviews.records import Review
from daglens.workers import WorkerBusyError

from .jobs import run_job
from .previews import get_page_bundle

if TYPE_CHECKING:  # `ProjectService` owns a `MaskingService`, so that module imports this one.
    from .projects import ProjectRef, ProjectService

_MAX_CACHED_ENTRIES = 20_000
#: An entry is dropped with its project view.
_OCCURRENCES_BY_VIEW: WeakKeyDictionary[ProjectView, list[SecretOccurrence]] = WeakKeyDictionary()


class _RevisionSecrets(NamedTuple):
    """The secrets `detected` in one revision, and the literals of the previous one that it `replaced` by references."""

    detected: frozenset[str]
    replaced: frozenset[str]


class SecretInventory(NamedTuple):
    """The `masked` occurrences in one version of a project, and those that the owner has chosen to have `shown`."""

    masked: list[SecretOccurrence]
    shown: list[SecretOccurrence]


class MaskingService:
    """Builds mask policies and changes choices for one `ProjectService`. Thread-safe. The caller checks access."""

    def __init__(self, projects: "ProjectService") -> None:
        self._projects = projects
        self._choices = projects.store.mask_choices
        self._get_review_policy_cached = cached(
            LRUCache(_MAX_CACHED_ENTRIES), key=lambda review: (review.key, review.cursor), condition=Condition()
        )(self._build_review_policy)
        self._get_revision_secrets_cached = cached(
            LRUCache(_MAX_CACHED_ENTRIES), key=lambda review, number: (review.key, number), condition=Condition()
        )(self._find_revision_secrets)

    def get_policy(self, project_ref: "ProjectRef") -> MaskPolicy:
        """Return the policy with which `project_ref` is resolved."""
        if project_ref.upload:
            return self.get_upload_policy(project_ref.key)
        if project_ref.review is None:
            return DEFAULT_MASK_POLICY
        policy = self.get_review_policy(project_ref.review)
        if not policy.known_secrets:
            return policy
        # Without its own secrets, a revision's policy is usually the default, with which it is already resolved.
        own_secrets = self._get_revision_secrets_cached(project_ref.review, project_ref.revision).detected
        return MaskPolicy(policy.choices, policy.known_secrets - own_secrets)

    def get_upload_policy(self, key: str) -> MaskPolicy:
        """Return the choices of the upload `key`."""
        return MaskPolicy(self._choices.list_choices(key))

    def get_review_policy(self, review: Review) -> MaskPolicy:
        """Return the choices of `review`, and the secrets of all its revisions if it has several."""
        return self._get_review_policy_cached(review)

    def _build_review_policy(self, review: Review) -> MaskPolicy:
        known_secrets: set[str] = set()
        if review.latest > 1:
            for number in range(1, review.latest + 1):
                known_secrets.update(*self._get_revision_secrets_cached(review, number))
        return MaskPolicy(self._choices.list_choices(review.key), frozenset(known_secrets))

    def _find_revision_secrets(self, review: Review, number: int) -> _RevisionSecrets:
        def resolve_revision(revision: int) -> Project:
            revision_ref = self._projects.get_revision_ref(review, revision)
            return self._projects.get_view_with_policy(revision_ref, None, DEFAULT_MASK_POLICY).project

        project = resolve_revision(number)
        replaced = find_replaced_secrets(resolve_revision(number - 1).sources, project.sources) if number > 1 else ()
        return _RevisionSecrets(project.secrets.known_secrets, frozenset(replaced))

    def choose(self, key: str, values: Iterable[str], *, is_masked: bool) -> None:
        """Mask or show `values` everywhere in the project `key`. Raise `LimitError` above `MASK_CHOICE_LIMIT`."""
        normalized_values = set(map(normalize_secret, values)) - {""}
        choices = self._choices.list_choices(key)
        removed = [choice for choice in choices if any(map(choice.matches, normalized_values))]
        added = [MaskChoice.from_value(value, is_masked=is_masked) for value in normalized_values]
        MASK_CHOICE_LIMIT.check(len(choices) - len(removed) + len(added))
        self._choices.replace_choices(key, removed, added)

    def copy_choices(self, source_key: str, new_key: str) -> None:
        """Give the project `new_key`, which nobody has opened yet, the choices of `source_key`."""
        if added := self._choices.list_choices(source_key) - self._choices.list_choices(new_key):
            self._choices.add_initial_choices(new_key, added)

    def merge_draft_choices(self, draft_key: str, review_key: str) -> None:
        """Mask in the review `review_key` what is masked by choice in its draft `draft_key`."""
        choices = self._choices.list_choices(draft_key) - self._choices.list_choices(review_key)
        if added := [choice for choice in choices if choice.is_masked]:
            self._choices.replace_choices(review_key, (), added)

    def build_inventory(self, project_ref: "ProjectRef", engine: str | None) -> SecretInventory:
        """Return what is masked in the files and pages of `project_ref`, and what would be without a choice."""
        view = self._projects.get_project_view(project_ref, engine)
        policy = view.bundle.mask_policy
        masked = _list_all_occurrences(view)
        if all(choice.is_masked for choice in policy.choices):
            return SecretInventory(masked, [])
        plain_view = self._projects.get_view_with_policy(
            project_ref, engine, MaskPolicy(known_secrets=policy.known_secrets)
        )
        masked_ids = {occurrence.id for occurrence in masked}
        unchosen = _list_all_occurrences(plain_view)
        return SecretInventory(masked, [occurrence for occurrence in unchosen if occurrence.id not in masked_ids])

    def find_occurrence_values(self, project_ref: "ProjectRef", engine: str | None, occurrence_id: str) -> set[str]:
        """Return the values of the occurrence `occurrence_id` in the inventory, or an empty set if there is none."""
        inventory = self.build_inventory(project_ref, engine)
        policy = self.get_policy(project_ref)
        for occurrences, choices in ((inventory.masked, policy.choices), (inventory.shown, frozenset())):
            for occurrence in occurrences:
                if occurrence.id == occurrence_id:
                    view = self._projects.get_view_with_policy(
                        project_ref, engine, MaskPolicy(choices, policy.known_secrets)
                    )
                    source = view.project.sources.get(occurrence.span.file)
                    return get_occurrence_values(occurrence, source, view.project.secrets)
        return set()


def contains_value(view: ProjectView, value: str) -> bool:
    """Return whether a choice about `value` would apply to a file or a page of `view`."""
    policy = MaskPolicy(frozenset([MaskChoice.from_value(normalize_secret(value), is_masked=True)]))
    texts = [decode_source(path, data).text for path, data in view.bundle.files.items()]
    texts += [scalar.text for source in view.project.sources.values() for scalar in source.iter_scalars()]
    return bool(policy.find_masked_values(texts))


def _list_all_occurrences(view: ProjectView) -> list[SecretOccurrence]:
    """Return the masked occurrences in the workflow files of `view`, then in its pages, cached."""
    if view in _OCCURRENCES_BY_VIEW:
        return _OCCURRENCES_BY_VIEW[view]
    secrets = view.project.secrets
    sources = view.project.sources.values()
    occurrences = [item for source in sources for item in list_occurrences(source, secrets.find_source_ranges(source))]
    page_policy = get_page_bundle(view).mask_policy
    for path in view.bundle.page_paths:
        data = view.bundle.files[path]
        source = decode_source(path, data)
        try:
            values = run_job({path: data}, find_page_secrets, view.bundle, path, page_policy)
        except WorkerBusyError:
            raise
        except LimitError:  # The page cannot be previewed either.
            continue
        ranges = KnownSecrets(values).find_ranges("\n".join(source.split_lines()))
        occurrences += list_occurrences(source, merge_ranges(ranges))
    _OCCURRENCES_BY_VIEW[view] = occurrences
    return occurrences

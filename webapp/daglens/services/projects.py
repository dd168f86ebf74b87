"""Looking up a project by key (an upload, a review, an example or the local directory) and caching its views."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from threading import Condition
from typing import NamedTuple

from cachetools import LRUCache, cached

from daglens.analysis.diff import diff_projects
from daglens.inputs.bundle import Bundle
from daglens.inputs.filesystem import FileSystemSource
from daglens.markdown.versions import PageVersion
from daglens.render.project_view import ProjectView
from daglens.resolver.limits import LimitError
from daglens.resolver.secrets import MaskPolicy
from daglens.settings import Settings
from daglens.store import Store, Upload
from daglens.store.reviews.records import Review, ReviewMember, ReviewRole
from daglens.workers import WorkerBusyError

from .comparison import VersionComparison
from .example_diff import add_changed_examples
from .examples import EXAMPLES, load_example_bundle
from .file_roles import restore_files_read_by
from .jobs import run_job
from .masking import MaskingService
from .oversized_files import resolve_readable_workflows
from .resolution import resolve_bundle
from .reviews import ReviewService

LOCAL_PROJECT_KEY = "local"
EXAMPLE_KEY_PREFIX = "example-"

_MAX_CACHE_BYTES = 400_000_000
#: Caps the size that an entry counts as, so that any two views and their comparison fit into the cache together.
_MAX_ENTRY_BYTES = _MAX_CACHE_BYTES // 3

#: The project key, version, engine id, compared engine id and mask policy of a view. A comparison's key is that of its
#: old view, then of its new view.
_CacheKey = tuple[str | MaskPolicy | None, ...]


class ProjectNotFoundError(LookupError):
    """The key names no project, or one that the visitor may not open."""


class RevisionNotFoundError(LookupError):
    """The review has no revision with the requested number."""


class ProjectRef(NamedTuple):
    """One version of a project's files, and the visitor's access to it.

    `version` changes whenever the files do; in a review it is the revision number. `is_owner` allows viewing secrets
    and copying the files. `upload` is set for an upload, `review` for a review, and `member` if a member opened it.
    """

    key: str
    title: str
    version: str
    read_bundle: Callable[[], Bundle]
    is_owner: bool
    upload: Upload | None = None
    member: ReviewMember | None = None
    review: Review | None = None
    #: The id of a release that the project is compared with. The workflows that only it reads are resolved too.
    compared_engine: str | None = None

    @property
    def can_choose_masking(self) -> bool:
        """Whether the visitor may mask and unmask values, which the owner of an upload or of a review may."""
        return self.is_owner and (self.upload or self.review) is not None

    @property
    def can_edit(self) -> bool:
        """Whether the visitor may edit the files in place, which only the owner of an upload may."""
        return self.is_owner and self.upload is not None

    @property
    def revision(self) -> int:
        """The revision number. Valid only for a review."""
        return int(self.version)


class _ViewRequest(NamedTuple):
    """Everything that a view is computed from. `engine` overrides the bundle's engine."""

    project_ref: ProjectRef
    engine: str | None
    mask_policy: MaskPolicy


class ProjectService:
    """The services of one app: project lookup, a cache of views and comparisons, `reviews` and `masking`.

    Thread-safe. `local_source` is the directory that is served under `LOCAL_PROJECT_KEY`, if any.
    """

    def __init__(self, settings: Settings, store: Store, local_source: FileSystemSource | None) -> None:
        self.settings = settings
        self.store = store
        self.local_source = local_source and replace(local_source, keeps_all_pages=True)
        self.reviews = ReviewService(self)
        self.masking = MaskingService(self)
        self._cache: LRUCache[_CacheKey, ProjectView | VersionComparison] = LRUCache(
            _MAX_CACHE_BYTES, getsizeof=lambda entry: min(entry.estimated_bytes, _MAX_ENTRY_BYTES)
        )
        # With a condition, concurrent requests for one missing entry wait for a single computation.
        self._cache_condition = Condition()
        cache_view = cached(self._cache, _build_view_key, condition=self._cache_condition)
        cache_comparison = cached(self._cache, _build_comparison_key, condition=self._cache_condition)
        self._build_project_view_cached = cache_view(_build_project_view)
        self._build_comparison_cached = cache_comparison(self._build_comparison)

    def get_project_ref(self, key: str, visitor_id: str | None, revision: str | None = None) -> ProjectRef:
        """Return the project `key`, or raise `ProjectNotFoundError` if there is none that `visitor_id` may open.

        This is the access check: the methods that read the cache trust their `ProjectRef`. `revision` applies only to
        a review, as in `get_revision_ref`.
        """
        if key == LOCAL_PROJECT_KEY and self.local_source:
            return _build_local_ref(self.local_source)
        example_name = key.removeprefix(EXAMPLE_KEY_PREFIX)
        if key.startswith(EXAMPLE_KEY_PREFIX) and example_name in EXAMPLES:
            read_bundle = partial(load_example_bundle, example_name)
            return ProjectRef(key, EXAMPLES[example_name].title, "", read_bundle, is_owner=True)
        upload = self.store.uploads.find(key)
        if upload and (upload.is_owned_by(visitor_id) or not upload.is_private):
            read_bundle = partial(self.store.uploads.load_bundle, key)
            return ProjectRef(key, upload.title, upload.version, read_bundle, upload.is_owned_by(visitor_id), upload)
        member = self.find_member(key, visitor_id)
        if member is None:
            raise ProjectNotFoundError
        return self.get_revision_ref(member.review, revision, member)

    def find_member(self, key: str, visitor_id: str | None) -> ReviewMember | None:
        """Return the membership of `visitor_id` in the review `key`, or None."""
        return self.store.reviews.access.find_member(key, visitor_id) if visitor_id else None

    def get_revision_ref(
        self, review: Review, number: str | int | None, member: ReviewMember | None = None
    ) -> ProjectRef:
        """Return revision `number` of `review`, by default the latest, or raise `RevisionNotFoundError`.

        Access is not checked. Without `member`, the result has no owner rights.
        """
        version = str(number or review.latest)
        if version not in map(str, range(1, review.latest + 1)):
            raise RevisionNotFoundError(f"This review has no such revision. Its latest is {review.latest}.")
        read_bundle = partial(self.store.reviews.revisions.load_bundle, review.key, int(version))
        is_owner = member is not None and member.role is ReviewRole.OWNER
        return ProjectRef(review.key, review.title, version, read_bundle, is_owner, member=member, review=review)

    def get_original_upload_ref(self, project_ref: ProjectRef) -> ProjectRef:
        """Return the upload `project_ref` as it was before any edit."""
        read_bundle = partial(self.store.uploads.load_bundle, project_ref.key, is_original=True)
        return project_ref._replace(version=f"{project_ref.version} as uploaded", read_bundle=read_bundle)

    def get_project_view(self, project_ref: ProjectRef, engine: str | None) -> ProjectView:
        """Return the resolved files of `project_ref`, cached. `engine` overrides the bundle's engine."""
        return self.get_view_with_policy(project_ref, engine, self.masking.get_policy(project_ref))

    def get_view_with_policy(self, project_ref: ProjectRef, engine: str | None, mask_policy: MaskPolicy) -> ProjectView:
        """Return the view that `get_project_view` would if the project had `mask_policy`."""
        return self._build_project_view_cached(_ViewRequest(project_ref, engine, mask_policy))

    def get_comparison(
        self, old_ref: ProjectRef, old_engine: str | None, new_ref: ProjectRef, new_engine: str | None
    ) -> VersionComparison:
        """Return the comparison of `old_ref` with `new_ref`, each resolved by its engine, cached."""
        return self._build_comparison_cached(
            _ViewRequest(old_ref, old_engine, self.masking.get_policy(old_ref)),
            _ViewRequest(new_ref, new_engine, self.masking.get_policy(new_ref)),
        )

    def invalidate_cache(self, key: str) -> None:
        """Remove the cached views and comparisons of the project `key`, after its files changed or were deleted."""
        with self._cache_condition:
            stale_keys = [cache_key for cache_key in self._cache if cache_key[0] == key]
            for cache_key in stale_keys:
                del self._cache[cache_key]

    def replace_cached_view(self, upload: Upload, project_view: ProjectView) -> None:
        """Cache `project_view` for the current version of `upload`, and remove the entries of earlier versions."""
        self.invalidate_cache(upload.key)
        self.cache_project_view(upload.key, upload.version, project_view)

    def cache_project_view(self, key: str, version: str, project_view: ProjectView) -> None:
        """Cache `project_view`, which was resolved with no engine override."""
        with self._cache_condition:
            self._cache[key, version, None, None, project_view.bundle.mask_policy] = project_view

    def _build_comparison(self, old_request: _ViewRequest, new_request: _ViewRequest) -> VersionComparison:
        old_view = self._build_project_view_cached(old_request)
        new_view = self._build_project_view_cached(new_request)
        projects = old_view.project, new_view.project
        versions = PageVersion(old_view.bundle, old_request.engine), PageVersion(new_view.bundle, new_request.engine)
        page_limit_error = None
        try:
            projects = add_changed_examples(*projects, *versions)
        except WorkerBusyError:
            raise
        except LimitError as error:
            page_limit_error = LimitError(error.limit)
        return VersionComparison(old_view, new_view, diff_projects(*projects), page_limit_error)


def _build_local_ref(source: FileSystemSource) -> ProjectRef:
    """Build an owner reference to the local project, versioned by the current fingerprint of `source`."""
    title = source.root_directory.resolve().name or "/"
    version = str(source.compute_fingerprint())
    return ProjectRef(LOCAL_PROJECT_KEY, title, version, partial(source.read, run_job), is_owner=True)


def _build_project_view(request: _ViewRequest) -> ProjectView:
    project_ref, engine, mask_policy = request
    bundle = replace(project_ref.read_bundle(), mask_policy=mask_policy)
    if project_ref.compared_engine:
        bundle = restore_files_read_by(bundle, project_ref.compared_engine)
    if project_ref.key == LOCAL_PROJECT_KEY:  # Stored files were checked when they came in.
        return ProjectView(*resolve_readable_workflows(bundle, engine))
    return ProjectView(bundle, resolve_bundle(bundle, engine))


def _build_view_key(request: _ViewRequest) -> _CacheKey:
    project_ref = request.project_ref
    return project_ref.key, project_ref.version, request.engine, project_ref.compared_engine, request.mask_policy


def _build_comparison_key(old_request: _ViewRequest, new_request: _ViewRequest) -> _CacheKey:
    return _build_view_key(old_request) + _build_view_key(new_request)

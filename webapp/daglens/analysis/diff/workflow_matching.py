"""Matches the workflows of two versions of a project, including those whose file was renamed or moved."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator

from daglens.resolver.model import Workflow
from daglens.resolver.project import Project
from daglens.resolver.values import EmbeddedPath

from .model import WorkflowPair
from .step_matching import build_action_fingerprint, index_by_unique_key

#: A step name or action that more workflows of one version share does not help to identify a workflow.
_MAX_WORKFLOWS_PER_FEATURE = 8


def match_workflows(old: Project, new: Project, *, is_single_file: bool) -> list[WorkflowPair]:
    """Return a pair for each workflow of `new`, in order, then one for each workflow that only `old` has.

    Workflows match by id, then by file content, file name, workflow name and steps. With `is_single_file`, the
    documents of the two files match whatever the files are called. Embedded workflows match only by their directory.
    """
    old_by_id = old.workflows_by_id
    old_by_new = {workflow: old_by_id[workflow.id] for workflow in new.workflows if workflow.id in old_by_id}
    old_embedded, new_embedded = (
        index_by_unique_key([workflow for workflow in project.workflows if _is_embedded(workflow)], _get_block_key)
        for project in (old, new)
    )
    old_by_new |= {workflow: old_embedded[key] for key, workflow in new_embedded.items() if key in old_embedded}
    sources = {workflow: project.sources[workflow.file] for project in (old, new) for workflow in project.workflows}
    key_functions: list[Callable[[Workflow], Hashable]] = [
        lambda workflow: (tuple(sources[workflow].split_lines()), _get_document_suffix(workflow)),
        lambda workflow: (posixpath.basename(workflow.file), _get_document_suffix(workflow)),
        lambda workflow: workflow.name,
    ]
    if is_single_file:
        key_functions.insert(0, lambda workflow: _get_document_suffix(workflow) or "main")
    for get_key in key_functions:
        unmatched_old, unmatched_new = _list_unmatched(old, new, old_by_new)
        if unmatched_old and unmatched_new:
            old_by_key = index_by_unique_key(unmatched_old, get_key)
            new_by_key = index_by_unique_key(unmatched_new, get_key)
            old_by_new |= {workflow: old_by_key[key] for key, workflow in new_by_key.items() if key in old_by_key}
    old_by_new.update(_iter_matches_by_steps(*_list_unmatched(old, new, old_by_new)))
    matched_old = set(old_by_new.values())
    pairs = [WorkflowPair(old_by_new.get(workflow), workflow) for workflow in new.workflows]
    return pairs + [WorkflowPair(workflow, None) for workflow in old.workflows if workflow not in matched_old]


def is_unreadable_in(workflow: Workflow, other: Project) -> bool:
    """Return True if `other` has the file of `workflow` but could not load a workflow from it."""
    return workflow.file in other.sources and workflow.file not in other.workflows_by_id and workflow.file != other.base


def _list_unmatched(
    old: Project, new: Project, old_by_new: dict[Workflow, Workflow]
) -> tuple[list[Workflow], list[Workflow]]:
    """Return the unmatched old and new workflows. Omit those whose file is unreadable: it was not moved."""
    matched = {*old_by_new, *old_by_new.values(), *filter(_is_embedded, [*old.workflows, *new.workflows])}
    return (
        [workflow for workflow in old.workflows if workflow not in matched and not is_unreadable_in(workflow, new)],
        [workflow for workflow in new.workflows if workflow not in matched and not is_unreadable_in(workflow, old)],
    )


def _is_embedded(workflow: Workflow) -> bool:
    return isinstance(workflow.file, EmbeddedPath)


def _get_block_key(workflow: Workflow) -> Hashable:
    return posixpath.dirname(workflow.file), _get_document_suffix(workflow)


def _get_document_suffix(workflow: Workflow) -> str:
    """Return the `#name` part of the workflow id, which is empty for the first document of a file."""
    return workflow.id.removeprefix(workflow.file)


def _iter_matches_by_steps(old: list[Workflow], new: list[Workflow]) -> Iterator[tuple[Workflow, Workflow]]:
    """Yield the (new, old) pairs that share more than half of their step names and actions, best first."""
    if not (old and new):
        return
    features = {workflow: _collect_features(workflow) for workflow in (*old, *new)}
    old_indexes = _index_by_feature([features[workflow] for workflow in old])
    new_indexes = _index_by_feature([features[workflow] for workflow in new])
    shared_counts = Counter(
        (old_index, new_index)
        for feature in old_indexes.keys() & new_indexes.keys()
        for old_index in old_indexes[feature]
        for new_index in new_indexes[feature]
    )
    for old_index, new_index in sorted(shared_counts, key=lambda indexes: (-shared_counts[indexes], indexes)):
        old_features, new_features = features.get(old[old_index], set()), features.get(new[new_index], set())
        if 2 * len(old_features & new_features) > max(len(old_features), len(new_features)):
            del features[old[old_index]], features[new[new_index]]
            yield new[new_index], old[old_index]


def _index_by_feature(feature_sets: list[set[Hashable]]) -> dict[Hashable, list[int]]:
    """Return the indexes of the sets that contain each feature, without the features that are too common."""
    indexes_by_feature = defaultdict(list)
    for index, features in enumerate(feature_sets):
        for feature in features:
            indexes_by_feature[feature].append(index)
    return {
        feature: indexes
        for feature, indexes in indexes_by_feature.items()
        if len(indexes) <= _MAX_WORKFLOWS_PER_FEATURE
    }


def _collect_features(workflow: Workflow) -> set[Hashable]:
    """Return the non-empty explicit names and action fingerprints of the steps of `workflow`."""
    strategy = workflow.engine.get_diff_strategy()
    features: set[Hashable] = set()
    for step in workflow.steps:
        features.update((strategy.get_explicit_name(step), build_action_fingerprint(strategy, step)))
    return {feature for feature in features if feature}

"""Identifies a group of edits across diffs, whatever lines the edits are on."""

import hashlib
import json
from collections.abc import Iterator

from .grouping import EditGroup
from .model import Cause


def compute_group_fingerprint(group: EditGroup) -> str:
    """Return a hash of the values that `group` changes and of the steps that it affects.

    It covers unmasked values, so it must not be shown. "Viewed" marks store it, so changing it clears them.
    """
    reach = sorted(
        (pair.workflow.id, sorted(step.step.key for step in steps)) for pair, steps in group.affected_steps.items()
    )
    edits = sorted(json.dumps(list(_iter_content(cause)), sort_keys=True, default=str) for cause in group.causes)
    return hashlib.sha256(json.dumps([reach, edits]).encode()).hexdigest()


def _iter_content(cause: Cause) -> Iterator[object]:
    """Yield the key and values of `cause`, its errors, and the settings of what it adds."""
    yield cause.kind, cause.key, cause.custom_type_name
    yield [value and value.to_python() for value in (cause.old, cause.new)]
    yield [(failure.file, [error.code for error in failure.errors]) for failure in cause.failures]
    for effect in cause.effects:
        if not cause.key and effect.change and effect.change.new:
            yield effect.change.path, effect.change.new.to_python()
        if not effect.change:
            added_fields = [pair.step.values for pair in effect.steps if not pair.old]
            if not effect.workflow.old:
                added_fields.append(effect.workflow.workflow.values)
            yield [{key: value.to_python() for key, value in fields.items()} for fields in added_fields]

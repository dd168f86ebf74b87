"""Deduplicates causes, so that all the effects of one edit share one `Cause`."""

from collections.abc import Hashable

from daglens.resolver.values import Layer, Span, Value

from .edit_tracing import ValueEdit
from .model import Cause, CauseKind, DiffSide


class CauseIndex:
    """The causes of one diff, in the order of their creation."""

    def __init__(self) -> None:
        #: The cause of an added, removed or renamed workflow has its `WorkflowPair` as the key.
        self.causes_by_key: dict[Hashable, Cause] = {}

    def get_or_create(self, key: Hashable, kind: CauseKind, layer: Layer, side: DiffSide, span: Span | None) -> Cause:
        """Return the cause stored under `key`, creating it from the other arguments if there is none."""
        cause = self.causes_by_key.get(key)
        if cause is None:
            cause = self.causes_by_key[key] = Cause(kind, layer, side, span)
        return cause

    def add_edit(self, edit: ValueEdit) -> Cause:
        """Return the cause of `edit`, creating it if no earlier edit has the same location and key."""
        side, span = edit.side, edit.span
        key = (side, span.file, span.end_line, span.end_column, edit.key.rpartition(".")[2])
        cause = self.causes_by_key.get(key)
        if cause is None:
            cause = Cause(CauseKind.VALUE, edit.layer, side, span, edit.key, edit.old, edit.new, edit.custom_type_name)
            self.causes_by_key[key] = cause
        elif edit.old is not cause.old or edit.new is not cause.new:
            # One added or deleted line can replace values of different layers in different steps. Show none of them.
            if side is DiffSide.NEW and _get_layer(cause.old) not in (_get_layer(edit.old), edit.layer):
                cause.old = None
            elif side is DiffSide.OLD and _get_layer(cause.new) not in (_get_layer(edit.new), edit.layer):
                cause.new = None
        return cause


def _get_layer(value: Value | None) -> Layer | None:
    return value.origin.layer if value else None

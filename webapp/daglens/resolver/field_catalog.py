"""What an engine tells team rules about its fields: which exist, where they apply, and what counts as absent."""

from collections.abc import Collection, Mapping

from .model import Step, Workflow
from .values import ABSENT, Value

#: Each known key with the keys below it. None accepts any key, and an empty tree is a field without keys.
FieldTree = Mapping[str, "FieldTree | None"]
#: The keys from a step or a workflow down to a field.
FieldPath = tuple[str, ...]


class FieldCatalog:
    """The fields of one engine. By default they have the keys of `Step.values` and `Workflow.values`."""

    #: The key of a workflow's labels, a list of `key` or `key=value` strings.
    labels_key = ""
    #: The key of a timeout, which decides a worst-case duration that equals it.
    timeout_key = ""
    #: The path of a step's number of retries.
    retry_count_path: FieldPath = ()

    def __init__(self, step_fields: FieldTree, workflow_fields: FieldTree, step_types: Collection[str] = ()) -> None:
        self.step_fields = step_fields
        self.workflow_fields = workflow_fields
        #: The built-in names that `list_step_types` can return.
        self.step_types = step_types

    def list_values(self, workflow: Workflow, step: Step | None, key: str) -> tuple[Value, ...] | None:
        """Return the effective values of `key` on `step`, or on `workflow` if it is None.

        There are several if lists add up, the outermost first. Return None if the field cannot apply to `step`.
        """
        value = step.get_effective_value(key) if step else workflow.values.get(key)
        return (value or ABSENT,)

    def is_absent(self, path: FieldPath, value: Value) -> bool:
        """Return True if the engine treats `value` as if the field at `path` were not set."""
        return value.data is None or value.data in ("", [], {})

    def list_labels(self, workflow: Workflow, step: Step | None) -> list[Value]:
        """Return the labels by which a rule selects `step`, or `workflow` if it is None."""
        return workflow.values.get(self.labels_key, ABSENT).items

    def list_step_types(self, step: Step) -> set[str]:
        """Return the names by which a rule selects the type of `step`."""
        return {step.kind, *(expansion.name for expansion in step.expansions)}


def build_scalar_fields(keys: str) -> dict[str, FieldTree | None]:
    """Return the tree of the whitespace-separated `keys`, none of which has keys below it."""
    return {key: {} for key in keys.split()}

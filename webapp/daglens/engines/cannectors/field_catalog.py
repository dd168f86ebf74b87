"""The fields of Cannectors' modules and pipelines, as team rules see them."""

from daglens.resolver.field_catalog import FieldCatalog, FieldTree, build_scalar_fields
from daglens.resolver.model import Step, Workflow
from daglens.resolver.values import ABSENT, Value

from .blocks import BlockSchema
from .catalog import MODULE_TYPES, NESTING_KEYS, get_module_role
from .layers import MODULE_KEYS
from .schema import ROOT_SCHEMA

_SCALAR_FIELDS = build_scalar_fields("type id name description enabled onError timeoutMs endpoint method schedule")


class CannectorsFieldCatalog(FieldCatalog):
    """The fields of Cannectors. A module has only those that its type uses."""

    labels_key = "tags"
    timeout_key = "timeoutMs"
    retry_count_path = ("retry", "maxAttempts")

    def list_values(self, workflow: Workflow, step: Step | None, key: str) -> tuple[Value, ...] | None:
        """Return the effective value of `key`, or None if the type of the module `step` does not use it."""
        if step:
            module_type = MODULE_TYPES[get_module_role(step.name)].get(step.kind)
            if not (module_type and module_type.uses_setting(key)):
                return None
        return super().list_values(workflow, step, key)

    def list_labels(self, workflow: Workflow, step: Step | None) -> list[Value]:
        """Return the `tags` of the pipeline, and those of the module `step`."""
        module_tags = step.values.get(self.labels_key, ABSENT).items if step else []
        return super().list_labels(workflow, step) + module_tags

    def list_step_types(self, step: Step) -> set[str]:
        """Return the type of the module `step`, and its role."""
        return {step.kind, get_module_role(step.name)}


def _build_field_tree(*schemas: BlockSchema, excluded_keys: tuple[str, ...] = ()) -> FieldTree:
    """Return the keys of `schemas` other than `excluded_keys`, with the keys of their nested blocks."""
    validators_by_key: dict[str, list[object]] = {}
    for schema in schemas:
        for key, spec in schema.keys.items():
            validators_by_key.setdefault(key, []).append(spec.validator)
    tree: dict[str, FieldTree | None] = {}
    for key, validators in validators_by_key.items():
        blocks = [validator for validator in validators if isinstance(validator, BlockSchema)]
        if key not in excluded_keys:
            tree[key] = _build_field_tree(*blocks) if len(blocks) == len(validators) else _SCALAR_FIELDS.get(key)
    return tree


_MODULE_TYPES = [module_type for module_types in MODULE_TYPES.values() for module_type in module_types.values()]
FIELD_CATALOG = CannectorsFieldCatalog(
    _build_field_tree(*(module_type.schema for module_type in _MODULE_TYPES), excluded_keys=NESTING_KEYS),
    _build_field_tree(ROOT_SCHEMA, excluded_keys=MODULE_KEYS),
    {*(module_type.name for module_type in _MODULE_TYPES), *MODULE_TYPES},
)

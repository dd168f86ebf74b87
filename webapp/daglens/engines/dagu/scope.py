"""The document-level context in which steps are built."""

from dataclasses import dataclass
from functools import cached_property

from daglens.resolver.values import Fields, Value, get_value_at

from .custom_types import CustomTypeDefinitions
from .defaults import DefaultLayers
from .profiles import NEWER_RELEASE_HINT, Profile
from .step_fields import FieldMerger


@dataclass(eq=False)
class DocumentScope:
    """The root `settings`, step `defaults` and custom type `definitions` of a document, with the base file's merged."""

    profile: Profile
    settings: Fields
    defaults: DefaultLayers
    definitions: CustomTypeDefinitions
    #: Shared by a base file and all the workflows that inherit from it.
    field_merger: FieldMerger
    has_base: bool

    def get_setting(self, *path: str) -> Value:
        """Return the root setting at the key path `path`, or `ABSENT`."""
        return get_value_at(self.settings, *path)

    @property
    def workflow_type(self) -> str:
        """The effective root `type`, such as `graph` or `chain`."""
        return self.get_setting("type").text

    @cached_property
    def custom_action_names(self) -> dict[str, None]:
        """The names defined under `actions`, as an ordered set."""
        return dict.fromkeys(name for name, definition in self.definitions.items() if definition.is_action)

    @property
    def unknown_type_hint(self) -> str:
        """The hint for an error about an undefined step type or action."""
        if self.has_base:
            return f"Define it in this document or in the base file. {NEWER_RELEASE_HINT}"
        return f"If it is defined in a base file, add that file. {NEWER_RELEASE_HINT}"

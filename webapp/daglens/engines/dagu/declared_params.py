"""The parameters that a workflow and its base file declare, against which other settings are checked."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Self

from daglens.resolver.model import Workflow
from daglens.resolver.problems import ProblemCollector, quote_code
from daglens.resolver.sources import Source
from daglens.resolver.values import ABSENT, Fields, Value

from .env import get_assignment_name, get_assignment_value
from .profiles import Profile
from .root import DocumentRoot
from .root_params import convert_declared_value, convert_to_type
from .validators import IDENTIFIER_PATTERN

#: The parameters that Dagu passes to a run that a webhook or a watched file starts.
_TRIGGER_PARAMS = ("WEBHOOK_PAYLOAD", "WEBHOOK_HEADERS", "WATCH_FILE", "WATCH_NAME")


class DeclaredParams:
    """The parameters of a workflow and its base files.

    `raw_params` has the `params` of each as written, the workflow's first. `settings` has their normalized settings.
    """

    def __init__(self, raw_params: Sequence[Value], settings: Sequence[Fields]) -> None:
        self._raw_params = raw_params
        self._settings = settings
        self.names = dict.fromkeys(name for fields in settings for name in _list_declared_names(fields))

    @classmethod
    def from_roots(cls, roots: Sequence[DocumentRoot]) -> Self:
        """Return the parameters of `roots`: a workflow's root, then that of its base file."""
        return cls([root.raw_fields.get("params", ABSENT) for root in roots], [root.settings for root in roots])

    @classmethod
    def from_workflow(cls, workflow: Workflow, sources: Mapping[str, Source]) -> Self:
        """Return the parameters of the loaded `workflow`. `sources` has its files."""
        own_documents = (root for root in sources[workflow.file].documents if root.origin.span == workflow.origin.span)
        base_documents = (root for path in reversed(workflow.bases) for root in sources[path].documents)
        return cls([root.get("params") for root in (*own_documents, *base_documents)], [workflow.values])

    def admits_name(self, name: str) -> bool:
        """Return whether a run can be given the parameter `name`."""
        return name in self.names or name in _TRIGGER_PARAMS or any(map(_admits_other_names, self._raw_params))

    @cached_property
    def required_names(self) -> list[str]:
        """The names of the required parameters that have neither a default nor an `eval`."""
        schemas = map(_find_schema, self._raw_params)
        schema_required_names = {name.text for schema in schemas for name in schema.get("required").items}
        return [
            name
            for fields in self._settings
            for name, declaration in fields.get("params.declared", ABSENT).fields.items()
            if name in schema_required_names
            or (declaration.get("required").data is True and "eval" not in declaration.fields)
        ]

    def check_name(self, name: str, location: Value, collector: ProblemCollector) -> bool:
        """Return `admits_name(name)`. Report an error at `location` if it is false."""
        if self.admits_name(name):
            return True
        hint = collector.suggest(name, self.names, "Add it to `params`.")
        collector.add_error("bad-value", location, f"The workflow declares no parameter {quote_code(name)}.", hint)
        return False

    def check_value(self, name: str, value: Value, profile: Profile, collector: ProblemCollector) -> None:
        """Report `value` if it does not fit the nearest declaration or schema of the parameter `name`."""
        for raw_params in self._raw_params:
            schema = _find_schema(raw_params)
            if name in schema.get("properties").fields:
                _check_schema_property(name, value, schema, collector)
                return
            for declaration in raw_params.items:
                if declaration.get("name").text.strip() == name:
                    convert_declared_value(value, declaration, profile, collector)
                    return


def _list_declared_names(settings: Fields) -> list[str]:
    """Return the parameter names in the root `settings`. A positional value that is a valid name declares that name."""
    names = list(settings.get("params.declared", ABSENT).fields)
    for assignment in settings.get("params", ABSENT).items:
        name = get_assignment_name(assignment)
        if name.isdecimal():
            name = get_assignment_value(assignment).text
        if re.fullmatch(IDENTIFIER_PATTERN, name):
            names.append(name)
    return names


def _find_schema(raw_params: Value) -> Value:
    return raw_params if raw_params.get("type").data == "object" else raw_params.get("schema")


def _admits_other_names(raw_params: Value) -> bool:
    """Return whether `raw_params` has a schema that is open, or that is in a file and so cannot be checked."""
    schema = _find_schema(raw_params)
    is_external = bool(schema.text) and raw_params.fields.keys() <= {"schema", "values"}
    return is_external or bool(schema.get("additionalProperties").data or schema.get("patternProperties").data)


def _check_schema_property(name: str, value: Value, raw_schema: Value, collector: ProblemCollector) -> None:
    from .json_schema import JsonSchema

    # The schema's own errors are reported where it is read.
    isolated_collector = collector.create_isolated()
    schema = JsonSchema.compile(raw_schema, isolated_collector, allows_composed_root=True, allows_untyped_root=True)
    if schema:
        instance = value.derive_child({name: convert_to_type(value, schema.get_scalar_type(name), collector)})
        schema.validate(instance, collector, name="`params`", allows_expressions=False, checks_root_required=False)

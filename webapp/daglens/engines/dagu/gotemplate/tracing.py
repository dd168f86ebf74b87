"""Tracks which inputs a value derives from. Secret masking relies on it: it may list too many, but never too few."""

from collections.abc import Sequence
from typing import Any

from daglens.resolver.limits import Budget

from . import costs
from .go_types import TracedInputs, TracedValue, get_builtin_type, merge_inputs

MAP_MUTATING_FUNCTIONS = ("set", "unset")
#: Functions whose first argument is a container, and whose other arguments are a key path into it.
_LOOKUP_FUNCTIONS = ("index", "get", "hasKey")
#: Merging up to this many inputs is covered by the cost of the operation that needs it.
_MAX_FREE_MERGE_SIZE = costs.OPERATION_COST // costs.ENTRY_COST


class InputTracer:
    """Propagates `TracedValue.inputs` through the lookups and function calls of one template execution."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        #: The inputs of all keys and values passed to `set` and `unset`. A map can have many aliases, so any list or
        #: map may contain these.
        self._stored_inputs: TracedInputs = ()

    def collect_inputs(self, value: TracedValue) -> TracedInputs:
        """Return the inputs that any part of `value` may derive from."""
        if self._stored_inputs and isinstance(value.data, (list, dict)):
            return self._merge_inputs([value.inputs, self._stored_inputs])
        return value.inputs

    def get_entry(self, container: TracedValue, key: Any) -> TracedValue:
        """Return the entry of a list or map at `key`, or null if there is none.

        If `container` is an unmodified input, the result is traced to that one entry instead of the whole input.
        """
        data = container.data
        has_key = key in data if isinstance(data, dict) else 0 <= key < len(data)
        entry = data[key] if has_key else None
        source = getattr(data, "source", None)
        if source is None:
            return TracedValue(entry, self.collect_inputs(container))
        inputs: TracedInputs = (source.data[key],) if has_key else ()
        if len(container.inputs) != 1 or container.inputs[0] is not source:
            other_inputs = tuple(value for value in container.inputs if value is not source)
            inputs = self._merge_inputs([inputs, other_inputs])
        return TracedValue(entry, inputs)

    def trace_call(self, name: str, arguments: list[TracedValue]) -> TracedInputs:
        """Return the inputs of the result of a successful call of the function `name` with `arguments`."""
        if name in _LOOKUP_FUNCTIONS:
            container, *keys = arguments
            arguments = [self._follow_keys(container, keys), *keys]
        elif name == "dig":
            *keys, default, container = arguments
            arguments = [self._follow_keys(container, keys), *keys, default]
        inputs = self._merge_inputs([self.collect_inputs(argument) for argument in arguments])
        if name in MAP_MUTATING_FUNCTIONS:
            entry_inputs = [argument.inputs for argument in arguments[1:]]
            self._stored_inputs = self._merge_inputs([self._stored_inputs, *entry_inputs])
        return inputs

    def _follow_keys(self, value: TracedValue, keys: list[TracedValue]) -> TracedValue:
        """Return the entry of `value` at the path `keys`, skipping each key that does not fit the container's type."""
        for key in keys:
            container_type = dict if isinstance(key.data, str) else list
            if get_builtin_type(value.data) is container_type:
                value = self.get_entry(value, key.data)
        return value

    def _merge_inputs(self, groups: Sequence[TracedInputs]) -> TracedInputs:
        """Merge `groups`, consuming budget if they hold more than `_MAX_FREE_MERGE_SIZE` inputs in total."""
        input_count = sum(map(len, groups))
        if input_count > _MAX_FREE_MERGE_SIZE:
            self._budget.consume(costs.WORK_LIMIT, input_count * costs.ENTRY_COST)
        return merge_inputs(groups)

"""Renders a template string that only inserts inputs, as most do, without importing or running the Go parser."""

import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from daglens.resolver.limits import Budget
from daglens.resolver.regex import compile_lazy_pattern
from daglens.resolver.values import TextFragment, Value

from ..go_format import to_go_json, to_go_text
from . import costs
from .go_types import replace_surrogates

_INPUT_ACTION = compile_lazy_pattern(r"\{\{ *+(json ++)?\.input\.([a-zA-Z_]\w*+(?>\.[a-zA-Z_]\w*+)*+) *+\}\}", re.ASCII)
#: A longer string is left to the parser, which enforces the limits on the size of one string.
_MAX_TEXT_LENGTH = 10_000


class _InputAction(NamedTuple):
    """An action that inserts the input at `path`, and the literal text that follows it."""

    path: list[str]
    format_data: Callable[[Any], str]
    suffix: TextFragment


class InputSubstitution(NamedTuple):
    """A string in which each of the `actions` is `{{ .input.a.b }}` or `{{ json .input.a.b }}`."""

    prefix: TextFragment
    actions: list[_InputAction]

    @classmethod
    def parse(cls, text: str) -> "InputSubstitution | None":
        """Return the substitution that `text` is, or None if it has any other action."""
        if len(text) > _MAX_TEXT_LENGTH:
            return None
        parts = _INPUT_ACTION.split(text)
        literals = parts[::3]
        # A brace before an action would be read as its first opening brace.
        if any("{{" in literal or literal.endswith("{") for literal in literals):
            return None
        actions = [
            _InputAction(path.split("."), to_go_json if is_json else to_go_text, TextFragment(suffix))
            for is_json, path, suffix in zip(parts[1::3], parts[2::3], literals[1:], strict=True)
        ]
        return cls(TextFragment(literals[0]), actions)

    def apply(self, inputs: Value, budget: Budget) -> list[TextFragment] | None:
        """Return the output for `inputs`, or None if an inserted one is missing or needs the evaluator."""
        fragments = [self.prefix]
        output_length = len(self.prefix.text)
        for path, format_data, suffix in self.actions:
            value = inputs.get(*path)
            if not _is_finite_scalar(value.data):
                return None
            text = replace_surrogates(format_data(value.data))
            output_length += len(text) + len(suffix.text)
            costs.STRING_OUTPUT_LIMIT.check(output_length)
            fragments += TextFragment(text, (value,)), suffix
        budget.consume(costs.OUTPUT_LIMIT, output_length)
        budget.consume(costs.WORK_LIMIT, costs.OPERATION_COST * len(fragments))
        return fragments


def _is_finite_scalar(data: Any) -> bool:
    """Return whether formatting `data` cannot fail, unlike NaN as JSON, and needs no metering, unlike a list."""
    return isinstance(data, (str, int)) or (isinstance(data, float) and math.isfinite(data))

"""The arguments of the checks of one step."""

from typing import NamedTuple

from daglens.resolver.problems import ProblemCollector, quote_code
from daglens.resolver.validators import report_missing_key
from daglens.resolver.values import ABSENT, Fields, Value

from .scope import DocumentScope


class StepCheckContext(NamedTuple):
    """The arguments of a step check. `values` are the effective values; `raw_step` locates missing-key errors."""

    values: Fields
    raw_step: Value
    scope: DocumentScope
    collector: ProblemCollector

    def get(self, key: str, subkey: str = "") -> Value:
        """Return the effective value of `key`, or its field `subkey` if one is passed. Default to `ABSENT`."""
        value = self.values.get(key, ABSENT)
        return value.get(subkey) if subkey else value

    def report_missing_key(self, key: str, hint: str = "") -> None:
        """Report that the step requires `key`."""
        type_name = self.get("type").text
        subject = f"A step of type {quote_code(type_name)}" if type_name else "This step"
        report_missing_key(key, self.raw_step, self.collector, subject, hint)

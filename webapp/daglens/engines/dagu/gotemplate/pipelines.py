"""Evaluates the expressions inside `{{ }}`: pipelines, field accesses, variables and function calls."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from daglens.resolver.problems import ProblemCollector, quote_code

from . import costs
from . import gotpl_adapter as adapter
from .functions import ArgumentSyntax, TemplateFunction
from .go_types import (
    TRACED_NULL,
    GoTemplateError,
    InputMap,
    TemplateRootMap,
    TracedValue,
    describe_type,
    format_missing_input_hint,
)
from .tracing import InputTracer

ESCAPE_BRACES_HINT = 'Dagu evaluates every `{{ }}` in a template. To pass braces to another tool, write `{{ "{{" }}`.'
SHORT_CIRCUIT_FUNCTIONS = ("and", "or")

_HEX_INTEGER_PATTERN = re.compile("[+-]?0[xX][0-9a-fA-F_]+")
#: Exception from a function -> the phrase that follows the function's name in the message.
_CALL_ERROR_PHRASES: dict[type[Exception], str] = {
    IndexError: "receives an index that is out of range",
    ZeroDivisionError: "divides by zero",
}


class PipelineEvaluator:
    """Evaluates the pipelines of one template execution.

    `scopes` holds the variables, with the innermost block last. In the methods, `dot` is the current value of `.`, and
    `piped` is the result of the previous command, or None for the first command.
    """

    def __init__(self, functions: Mapping[str, TemplateFunction], collector: ProblemCollector) -> None:
        self._functions = functions
        self._collector = collector
        self._budget = collector.budget
        self.tracer = InputTracer(collector.budget)
        self.scopes: list[dict[str, TracedValue]] = []

    def consume_budget(self, cost: int) -> None:
        """Charge `cost` for one operation. Raise `LimitError` if it exceeds `CALL_COST_LIMIT` or the budget."""
        costs.CALL_COST_LIMIT.check(cost)
        self._budget.consume(costs.WORK_LIMIT, cost)

    def bind_variable(self, name: str, value: TracedValue, *, is_assignment: bool) -> None:
        """Declare `name` in the innermost scope (`:=`), or update the existing variable if `is_assignment` (`=`)."""
        scope = self._find_scope(name) if is_assignment else self.scopes[-1]
        scope[name] = value

    def evaluate(self, pipeline: adapter.Pipeline, dot: TracedValue) -> TracedValue:
        """Return the result of the last command of `pipeline`, and bind the variables that it declares."""
        result = self._evaluate_command(pipeline.commands[0], dot, None)
        for command in pipeline.commands[1:]:
            result = self._evaluate_command(command, dot, result)
        for variable in pipeline.declarations:
            self.bind_variable(variable.name, result, is_assignment=pipeline.is_assignment)
        return result

    def _find_scope(self, name: str) -> dict[str, TracedValue]:
        """Return the innermost scope that declares the variable `name`."""
        for scope in self.scopes[::-1]:
            if name in scope:
                return scope
        raise GoTemplateError(
            f"the variable {quote_code(name)} is not defined here", "Declare it with `:=` above the block."
        )

    def _evaluate_command(self, command: adapter.Command, dot: TracedValue, piped: TracedValue | None) -> TracedValue:
        """Evaluate `command`. Raise if it starts with `nil`, or passes arguments or `piped` to a non-function."""
        first_term = command.arguments[0]
        argument_terms = command.arguments[1:]
        if isinstance(first_term, adapter.FunctionTerm):
            return self._evaluate_call(first_term.name, argument_terms, dot, piped)
        if isinstance(first_term, adapter.NilTerm):
            raise GoTemplateError("`nil` is not a command", "It can only be the argument of a function.")
        if argument_terms or piped is not None:
            raise GoTemplateError("a value that is not a function receives arguments", "Put the function's name first.")
        return self._evaluate_term(first_term, dot)

    def _evaluate_term(self, term: adapter.Term, dot: TracedValue) -> TracedValue:
        match term:
            case adapter.FieldTerm():
                return self._read_fields(dot, term.fields)
            case adapter.StringTerm() | adapter.BooleanTerm():
                return TracedValue(term.value)
            case adapter.VariableTerm():
                return self._read_fields(self._find_scope(term.name)[term.name], term.fields)
            case adapter.DotTerm():
                return dot
            case adapter.ParenthesizedTerm():
                self._budget.consume(costs.WORK_LIMIT, costs.OPERATION_COST)
                return self._read_fields(self.evaluate(term.pipeline, dot), term.fields)
            case adapter.NumberTerm() | adapter.ComplexTerm():
                self._budget.consume(costs.WORK_LIMIT, len(term.text) * costs.SLOW_CHARACTER_COST)
                return TracedValue(_parse_number(term))
            case adapter.CharacterTerm():
                return TracedValue(ord(term.value))
            case adapter.FunctionTerm():
                return self._evaluate_call(term.name, (), dot, None)
        return TRACED_NULL

    def _read_fields(self, value: TracedValue, names: tuple[str, ...]) -> TracedValue:
        """Follow the field chain `names` from `value`. A missing key is an error, as in Dagu."""
        if len(names) > 2:
            self._budget.consume(costs.WORK_LIMIT, len(names) * costs.OPERATION_COST // 2)
        for name in names:
            if not isinstance(value.data, dict) or name not in value.data:
                raise self._build_missing_field_error(value.data, name)
            value = self.tracer.get_entry(value, name)
        return value

    def _build_missing_field_error(self, data: Any, name: str) -> GoTemplateError:
        field = quote_code(f".{name}")
        if isinstance(data, TemplateRootMap) and data.source:
            hint = f"Write {quote_code('.input.' + name)}." if name in data["input"] else ESCAPE_BRACES_HINT
            return GoTemplateError(f"a template has only `.input`, and no {field}", hint)
        if isinstance(data, InputMap) and data.source and name != "input":
            optional_hint = "If it is optional, read it with `index`: even `if` and `default` fail on a missing key."
            hint = self._collector.suggest(name, data, f"{format_missing_input_hint(name)} {optional_hint}")
            return GoTemplateError(f"the input {quote_code(name)} is missing", hint)
        reason = f"a value that is {describe_type(data)} has no field {field}"
        if name == "input":
            return GoTemplateError(reason, "`range` and `with` rebind the dot. Write `$.input` inside them.")
        return GoTemplateError(reason, "" if isinstance(data, dict) else "Only a map has fields.")

    def _evaluate_call(
        self, name: str, terms: Sequence[adapter.Term], dot: TracedValue, piped: TracedValue | None
    ) -> TracedValue:
        """Call the function `name` with the values of `terms`, followed by `piped`."""
        self._budget.consume(costs.WORK_LIMIT, costs.OPERATION_COST * (3 + len(terms)))
        if name in SHORT_CIRCUIT_FUNCTIONS:
            return self._evaluate_short_circuit(name, terms, dot, piped)
        function = self._functions[name]
        traced_arguments = [self._evaluate_term(term, dot) for term in terms]
        syntaxes = [_classify_argument(term) for term in terms]
        if piped is not None:
            traced_arguments.append(piped)
            syntaxes.append(ArgumentSyntax.OTHER)
        arguments = function.validate_arguments(name, [argument.data for argument in traced_arguments], syntaxes)
        if name == "fail" and traced_arguments[0].inputs:
            raise GoTemplateError(
                "the template calls `fail`", "Its message is omitted because it derives from an input."
            )
        result = self._invoke_function(name, function, arguments)
        return TracedValue(result, self.tracer.trace_call(name, traced_arguments))

    def _invoke_function(self, name: str, function: TemplateFunction, arguments: list[Any]) -> Any:
        """Charge for the call and run it. Convert Python's exceptions to `GoTemplateError`."""
        self.consume_budget(function.cost(arguments))
        try:
            if function.is_metered:
                return function.call(self._budget, *arguments)
            return function.call(*arguments)
        except (ValueError, TypeError, LookupError, ArithmeticError) as error:
            # The exception's message is dropped: it may quote an argument, which may be a secret.
            phrase = _CALL_ERROR_PHRASES.get(type(error), "rejects its arguments")
            raise GoTemplateError(f"{quote_code(name)} {phrase}") from None

    def _evaluate_short_circuit(
        self, name: str, terms: Sequence[adapter.Term], dot: TracedValue, piped: TracedValue | None
    ) -> TracedValue:
        """Return the first falsy argument of `and` or the first truthy argument of `or`, or else the last one."""
        if not terms and piped is None:
            raise GoTemplateError(f"{quote_code(name)} takes at least 1 argument, but receives 0")
        deciding_truth_value = name == "or"
        for term in terms:
            value = self._evaluate_term(term, dot)
            if bool(value.data) is deciding_truth_value:
                return value
        return value if piped is None else piped


def _classify_argument(term: adapter.Term) -> ArgumentSyntax:
    if isinstance(term, (adapter.NumberTerm, adapter.CharacterTerm)):
        return ArgumentSyntax.CONSTANT
    return ArgumentSyntax.FIELD if getattr(term, "fields", None) else ArgumentSyntax.OTHER


def _parse_number(term: adapter.NumberTerm | adapter.ComplexTerm) -> Any:
    """Return the value of a number literal. Raise `GoTemplateError` for an integer that overflows `int64`."""
    # gotpl misreads the `e` of `0x1e` as an exponent.
    is_hex_integer = _HEX_INTEGER_PATTERN.fullmatch(term.text)
    number = int(term.text, 16) if is_hex_integer else adapter.parse_number(term)
    if isinstance(number, int) and number >= 2**63:
        raise GoTemplateError(f"the number {quote_code(term.text)} is too large")
    return number

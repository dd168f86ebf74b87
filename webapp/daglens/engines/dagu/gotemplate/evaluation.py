"""Executes the statements of a syntax tree. gotpl's runtime can neither trace inputs nor meter function calls."""

from collections.abc import Iterable, Mapping
from enum import Enum, auto
from typing import Any

from daglens.resolver.problems import ProblemCollector, quote_code
from daglens.resolver.values import TextFragment

from . import costs
from . import gotpl_adapter as adapter
from .builtin_functions import FLOAT_DEFAULT_NOTE
from .formatting import format_action_output
from .functions import TemplateFunction
from .go_types import (
    TRACED_NULL,
    GoTemplateError,
    TracedInputs,
    TracedValue,
    describe_type,
    get_builtin_type,
    replace_surrogates,
)
from .pipelines import PipelineEvaluator


class _LoopControl(Enum):
    """A `break` or `continue` that is propagating to its enclosing `range`."""

    BREAK = auto()
    CONTINUE = auto()


class TemplateEvaluator:
    """Executes one template string once. In its methods, `dot` is the current value of `.`."""

    def __init__(
        self,
        definitions: Mapping[str, adapter.StatementList],
        functions: Mapping[str, TemplateFunction],
        collector: ProblemCollector,
    ) -> None:
        self._definitions = definitions
        self._collector = collector
        self._budget = collector.budget
        self._pipelines = PipelineEvaluator(functions, collector)
        self._call_depth = 0
        self._fragments: list[TextFragment] = []
        #: Consecutive output that derives from no input. It becomes one fragment.
        self._literal_buffer: list[str] = []
        self._output_length = 0

    def execute(self, root: adapter.StatementList, data: TracedValue) -> list[TextFragment]:
        """Return the output of `root`, with `data` as `.` and `$`. Raise `GoTemplateError` where Go would fail."""
        self._pipelines.scopes.append({"$": data})
        self._execute_body(root, data)
        self._budget.consume(costs.OUTPUT_LIMIT, self._output_length)
        self._flush_literal_buffer()
        return self._fragments

    def _write_text(self, text: str, inputs: TracedInputs) -> None:
        """Check the output limit, then append `text` as a fragment, or buffer it if `inputs` is empty."""
        self._output_length += len(text)
        costs.STRING_OUTPUT_LIMIT.check(self._output_length)
        if inputs:
            self._flush_literal_buffer()
            self._fragments.append(TextFragment(text, inputs))
        else:
            self._literal_buffer.append(text)

    def _write_value(self, value: TracedValue) -> None:
        """Format `value` and write it with its traced inputs. A list or a map consumes budget."""
        if isinstance(value.data, (list, dict)):
            self._pipelines.consume_budget(costs.estimate_deep_cost([value.data]))
        text = replace_surrogates(format_action_output(value.data))
        self._write_text(text, self._pipelines.tracer.collect_inputs(value))

    def _flush_literal_buffer(self) -> None:
        if self._literal_buffer:
            self._fragments.append(TextFragment("".join(self._literal_buffer)))
            self._literal_buffer.clear()

    def _execute_body(self, body: adapter.StatementList, dot: TracedValue) -> _LoopControl | None:
        """Execute `body` up to a `break` or `continue`. An error gets the position of the innermost statement."""
        self._budget.consume(costs.WORK_LIMIT, costs.OPERATION_COST * (1 + len(body.nodes)))
        for statement in body.nodes:
            try:
                if control := self._execute_statement(statement, dot):
                    return control
            except GoTemplateError as error:
                if error.position is None:
                    error.position = statement.start
                raise
        return None

    def _execute_statement(self, statement: adapter.Statement, dot: TracedValue) -> _LoopControl | None:
        """Execute `statement`; return the `break` or `continue` for the enclosing loop, or `None`."""
        match statement:
            case adapter.TextStatement():
                self._write_text(statement.text, ())
            case adapter.ActionStatement():
                value = self._pipelines.evaluate(statement.pipeline, dot)
                if not statement.pipeline.declarations:
                    self._write_value(value)
            case adapter.IfStatement() | adapter.WithStatement() | adapter.RangeStatement():
                self._pipelines.scopes.append({})
                if isinstance(statement, adapter.RangeStatement):
                    control = self._execute_range(statement, dot)
                else:
                    control = self._execute_conditional(statement, dot)
                self._pipelines.scopes.pop()
                return control
            case adapter.TemplateStatement() | adapter.BlockStatement():
                argument = self._pipelines.evaluate(statement.pipeline, dot) if statement.pipeline else TRACED_NULL
                self._execute_definition(statement.name, argument)
            case adapter.BreakStatement():
                return _LoopControl.BREAK
            case _:
                return _LoopControl.CONTINUE
        return None

    def _execute_conditional(
        self, statement: adapter.IfStatement | adapter.WithStatement, dot: TracedValue
    ) -> _LoopControl | None:
        """Execute the selected branch of `statement` and return its loop control. A `with` body rebinds `dot`."""
        condition = self._pipelines.evaluate(statement.pipeline, dot)
        if condition.data:
            body_dot = condition if isinstance(statement, adapter.WithStatement) else dot
            return self._execute_body(statement.body, body_dot)
        if statement.else_body:
            return self._execute_body(statement.else_body, dot)
        return None

    def _execute_range(self, statement: adapter.RangeStatement, dot: TracedValue) -> _LoopControl | None:
        """Execute the loop `statement`, or its `else` if empty. Return `CONTINUE` from the `else`, or `None`."""
        pipeline = statement.pipeline
        iterable = self._pipelines.evaluate(pipeline, dot)
        is_empty = True
        for key, item in self._iter_range_entries(iterable, len(pipeline.declarations)):
            is_empty = False
            self._budget.consume(costs.WORK_LIMIT, costs.OPERATION_COST)
            self._bind_range_variables(pipeline, key, item)
            self._pipelines.scopes.append({})
            control = self._execute_body(statement.body, item)
            self._pipelines.scopes.pop()
            if control is _LoopControl.BREAK:
                break
        if not is_empty or not statement.else_body:
            return None
        control = self._execute_body(statement.else_body, dot)
        # In Go, a `break` in the `else` of a loop ends that loop, but a `continue` applies to the enclosing loop.
        return control if control is _LoopControl.CONTINUE else None

    def _bind_range_variables(self, pipeline: adapter.Pipeline, key: Any, item: TracedValue) -> None:
        """Bind the last variable that `pipeline` declares to `item` and, if there are two, the first to `key`."""
        variables = pipeline.declarations
        if variables:
            self._pipelines.bind_variable(variables[-1].name, item, is_assignment=pipeline.is_assignment)
        if len(variables) > 1:
            traced_key = TracedValue(key, item.inputs)
            self._pipelines.bind_variable(variables[-2].name, traced_key, is_assignment=pipeline.is_assignment)

    def _iter_range_entries(self, iterable: TracedValue, variable_count: int) -> Iterable[tuple[Any, TracedValue]]:
        """Return the key and item of each iteration over a list, a map (in key order), an integer or null."""
        data = iterable.data
        if isinstance(data, (list, dict)):
            self._pipelines.consume_budget(len(data) * costs.ENTRY_COST)
            keys = sorted(data) if isinstance(data, dict) else range(len(data))
            return ((key, self._pipelines.tracer.get_entry(iterable, key)) for key in keys)
        if get_builtin_type(data) is int:
            if variable_count > 1:
                raise GoTemplateError("`range` over an integer takes only one variable", "Write `range $i := …`.")
            return ((None, TracedValue(type(data)(number), iterable.inputs)) for number in range(data))
        if data is None:
            return ()
        hint = f"{FLOAT_DEFAULT_NOTE}. Convert it with `int`." if isinstance(data, float) else "Pass a list or a map."
        raise GoTemplateError(f"`range` cannot iterate over {describe_type(data)}", hint)

    def _execute_definition(self, name: str, dot: TracedValue) -> None:
        """Execute the `define` or `block` called `name`. The caller's variables are not visible in it."""
        if name not in self._definitions:
            hint = self._collector.suggest(name, self._definitions, "A `define` is visible only in its own string.")
            raise GoTemplateError(f"the template {quote_code(name)} is not defined", hint)
        caller_scopes = self._pipelines.scopes
        self._pipelines.scopes = [{"$": dot}]
        self._call_depth += 1
        costs.NESTING_LIMIT.check(self._call_depth)
        self._execute_body(self._definitions[name], dot)
        self._call_depth -= 1
        self._pipelines.scopes = caller_scopes

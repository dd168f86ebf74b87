"""The attempts of a step that runs a child workflow, once or for each item of `parallel`."""

import heapq
import json
import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from daglens.resolver.explanation import format_count
from daglens.resolver.model import Step, Workflow
from daglens.resolver.problems import ProblemCollector, filter_errors, quote_code
from daglens.resolver.simulation import SIMULATED_CALL_DEPTH, SIMULATED_STEPS, Status
from daglens.resolver.values import ABSENT, Value, make_engine_value

from ..params import read_params
from ..policy_numbers import parse_integer
from ..profiles import NEWEST_PROFILE
from .attempts import Attempt
from .state import FinishedRun, Run, RunRequest, Text, quote_title
from .variables import VariableScope

_SEPARATORS = {"newline": "\n", "comma": ",", "semicolon": ";", "pipe": "|", "tab": "\t", "space": " "}
_ENQUEUE_TYPE = "dag_enqueue"


class _Call(NamedTuple):
    """One child run to start. `workflow` is None if `name` is unknown or is not found."""

    name: Text
    workflow: Workflow | None
    params: Mapping[str, Text]


def waits_for_child(step: Step) -> bool:
    """Return whether `step` runs a child workflow and takes its result."""
    return step.child is not None and step.values.get("type", ABSENT).text != _ENQUEUE_TYPE


class ChildCaller:
    """Makes the attempts of the calling `step`, and keeps its child runs so that a retry can resume them."""

    def __init__(self, run: Run, step: Step, *, assumes_missing_child: bool) -> None:
        """If `assumes_missing_child`, a child that is not found succeeds instead of failing the attempt."""
        self._run = run
        self._step = step
        self._assumes_missing_child = assumes_missing_child
        self._parallel = step.values.get("parallel", ABSENT)
        self._children_by_name = {child.name: child for child in step.children}
        self._calls = [self._build_call(item) for item in self._list_items()]
        self._finished_runs: dict[int, FinishedRun] = {}

    def attempt(self, start_time: float, stop_time: float, *, is_retry: bool) -> Attempt:
        """Return the attempt that starts at `start_time`. A timeout at `stop_time` stops its child runs."""
        if not is_retry:
            self._finished_runs.clear()
        if not self._parallel.fields:
            return self._attempt_call(0, start_time, stop_time)
        slot_count = max(parse_integer(self._parallel.get("max_concurrent")) or 1, 1)
        slot_times = [start_time] * min(slot_count, len(self._calls))
        attempts = []
        for index in range(len(self._calls)):
            if slot_times[0] >= stop_time:
                break
            attempts.append(self._attempt_call(index, slot_times[0], stop_time))
            heapq.heapreplace(slot_times, attempts[-1].end_time)
        return self._combine_attempts(attempts, max(slot_times, default=start_time))

    def _combine_attempts(self, attempts: list[Attempt], end_time: float) -> Attempt:
        """Return the attempt of a `parallel` step from those of its items."""
        child_runs = [child_run for attempt in attempts for child_run in attempt.child_runs]
        failures = [attempt for attempt in attempts if not attempt.status.is_success]
        statuses = {attempt.status for attempt in attempts}
        run_count = format_count(len(attempts), "child run")
        exit_code = 0
        if Status.RUNNING in statuses:
            status, text = Status.RUNNING, "A child run never ends."
        elif failures:
            status = Status.FAILED
            text = f"{len(failures):,} of {run_count} did not succeed. {failures[-1].reason.text}"
            exit_code = failures[-1].exit_code or 1
        elif Status.PARTIALLY_SUCCEEDED in statuses:
            status, text = Status.PARTIALLY_SUCCEEDED, "A child run partially succeeded."
        else:
            status, text = Status.SUCCEEDED, f"Its {run_count} succeeded."
        reason = self._run.cite_setting(text, self._step, "parallel")
        return Attempt(status, end_time, reason, exit_code, child_runs=child_runs)

    def _attempt_call(self, index: int, start_time: float, stop_time: float) -> Attempt:
        """Start or resume the child run at `index`, unless it has succeeded in an earlier attempt."""
        simulation = self._run.simulation
        simulation.budget.consume(SIMULATED_STEPS)
        call = self._calls[index]
        previous = self._finished_runs.get(index)
        if previous and previous.result.status is Status.SUCCEEDED and self._parallel.fields:
            return self._convert_run(call, previous._replace(end_time=start_time))
        if substitute := self._find_substitute(call, start_time):
            return substitute
        assert call.workflow is not None
        SIMULATED_CALL_DEPTH.check(self._run.depth + 1)
        resumed_steps = previous.steps if previous else None
        request = RunRequest(call.workflow, call.params, start_time, stop_time, self._run, resumed_steps)
        self._finished_runs[index] = simulation.run_workflow(simulation, request)
        return self._convert_run(call, self._finished_runs[index])

    def _find_substitute(self, call: _Call, time: float) -> Attempt | None:
        """Return the attempt for a `call` whose child cannot be simulated, or None if it can."""
        name = quote_code(call.name.text)
        status = Status.SUCCEEDED
        if call.workflow is None and (not call.name.is_known or "$" in call.name.text):
            text = f"The workflow that {quote_title(self._step)} calls is known only at run time; it succeeds."
        elif call.workflow is None and self._assumes_missing_child:
            text = f"{name} is not among these files; it succeeds."
        elif call.workflow is None:
            status, text = Status.FAILED, f"{name} is not among these files, so Dagu does not find it."
        elif call.workflow.file != self._run.workflow.file and filter_errors(call.workflow.problems):
            status, text = Status.FAILED, f"{name} has errors, so Dagu does not load it."
        elif self._is_endless_recursion(call):
            text = f"{name} would call itself without end in this scenario; the repeated call succeeds."
        else:
            return None
        self._run.simulation.add_assumption(text)
        return Attempt(status, time, self._run.cite_setting(text, self._step, "call"), int(status is Status.FAILED))

    def _is_endless_recursion(self, call: _Call) -> bool:
        """Return whether an enclosing child run has the same inputs as `call`, the scenario's lists included."""
        run = self._run
        while run.request.parent and run.transient_count_at_start == run.simulation.transient_attempt_count:
            if run.workflow is call.workflow and run.request.params == call.params:
                return True
            run = run.request.parent
        return False

    def _convert_run(self, call: _Call, child: FinishedRun) -> Attempt:
        """Return the attempt that the result of `child` gives its caller."""
        status, exit_code, is_timeout = child.result.status, 0, False
        if status is Status.RUNNING:
            outcome = "never ends"
        elif not child.is_precondition_met:
            outcome = "does not meet its preconditions"
            status = Status.SKIPPED if self._run.behavior.skips_caller_of_cancelled_child else Status.FAILED
            exit_code = int(status is Status.FAILED)
        elif status.is_success:
            outcome = status.replace("_", " ")
        elif child.error:
            status, exit_code, is_timeout = Status.FAILED, child.error.exit_code or 0, child.error.is_timeout
            cause = "timed out" if is_timeout else f"failed with code {exit_code}"
            outcome = f"{'failed' if child.result.status is status else 'was aborted'}: "
            outcome += f"{quote_title(child.error.step)} {cause}"
        else:
            outcome, status, exit_code = "did not succeed", Status.FAILED, 1
        reason = self._run.cite_setting(f"The child run {quote_code(call.name.text)} {outcome}.", self._step, "call")
        return Attempt(status, child.end_time, reason, exit_code, is_timeout, (child.result,))

    def _list_items(self) -> list[Text | None]:
        """Return the distinct items of `parallel`, a map as JSON. Without `parallel`, return one None."""
        if not self._parallel.fields:
            return [None]
        simulation = self._run.simulation
        scope = VariableScope(self._run, self._step)
        items = self._parallel.get("items")
        if not items.text:
            return list(dict.fromkeys(_expand_item(scope, item) for item in items.items))
        text = scope.expand(items)
        if not text.is_known or text.assumption:
            simulation.add_assumption(
                f"The items of {quote_title(self._step)} are known only at run time; there is one."
            )
            return [text._replace(is_known=False)]
        return list(dict.fromkeys(map(Text, _split_items(text.text, self._parallel.get("separator").text))))

    def _build_call(self, item: Text | None) -> _Call:
        """Return the call for `item`. An item is itself the parameters if the step passes none."""
        self._run.simulation.budget.consume(SIMULATED_STEPS)
        scope = VariableScope(self._run, self._step, extra_variables={"ITEM": item} if item else None)
        name = scope.expand(self._step.values.get("call", ABSENT))
        raw_params = self._step.values.get("params", ABSENT)
        params = {}
        if raw_params.text or item is None:
            for key, text in _parse_params(self._run.simulation.read_text(raw_params).text):
                params[key] = scope.expand_text(self._run.simulation.convert_masked_text(text))
        else:
            params = {key: item._replace(text=text) for key, text in _parse_params(item.text)}
        return _Call(name, self._find_workflow(name.text), params)

    def _find_workflow(self, name: str) -> Workflow | None:
        """Return the workflow that the loader linked, or else the one that the expanded `name` refers to."""
        workflows = self._run.simulation.project.workflows_by_id
        child = self._children_by_name.get(name, self._step.child)
        if child and not child.is_dynamic:
            return workflows.get(child.workflow or "")
        file = self._run.workflow.file
        path = posixpath.normpath(posixpath.join(posixpath.dirname(file), name))
        for workflow_id in (f"{file}#{name}", path, f"{path}.yaml", f"{path}.yml"):
            workflow = workflows.get(workflow_id)
            if workflow and workflow.engine.family == self._run.workflow.engine.family:
                return workflow
        return None


def _expand_item(scope: VariableScope, item: Value) -> Text:
    if not item.fields:
        return scope.expand(item)
    mask_text = scope.run.simulation.secrets.mask_text
    fields = {mask_text(key): scope.expand(value) for key, value in item.fields.items()}
    text = json.dumps({key: value.text for key, value in fields.items()}, sort_keys=True)
    return Text(text, all(value.is_known for value in fields.values()))


def _split_items(text: str, separator: str) -> list[str]:
    """Return the items of a JSON array, or else the parts of `text` between separators."""
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        data = None
    if isinstance(data, list):
        return [item if isinstance(item, str) else json.dumps(item) for item in data]
    parts = text.split(_SEPARATORS[separator]) if separator in _SEPARATORS else re.split(r"[\s,;|]+", text)
    return [part.strip() for part in parts if part.strip()]


def _parse_params(text: str) -> Iterator[tuple[str, str]]:
    """Yield the name and value of each parameter in `text`. A positional one is named by its 1-based position."""
    for position, param in enumerate(read_params(make_engine_value(text), NEWEST_PROFILE, ProblemCollector()), 1):
        yield param.name or str(position), param.value.text

"""The engine-neutral model of a resolved workflow, which every frontend renders."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from .problems import Problem
from .values import Fields, Origin, Span, TextFragment, Value

if TYPE_CHECKING:
    from .engine import Engine
    from .explanation import Explanation

#: A handler's `Step.key` is this prefix followed by its event.
HANDLER_KEY_PREFIX = "on:"


class NamedValue(NamedTuple):
    """A value with its key. `note` is an explanation for the user, such as why the value is unused."""

    key: str
    value: Value
    note: str = ""


class Expansion(NamedTuple):
    """One call of the custom type `name`. `inputs` includes the defaults from its schema."""

    name: str
    definition: Origin
    inputs: Value


class CustomType(NamedTuple):
    """A custom type. `raw` is its definition as written, and `inputs` has the schema of each input."""

    name: str
    raw: Value
    inputs: Fields


class CallKind(StrEnum):
    """How a step uses another workflow: it runs it and waits, queues it, or offers it to a model as a tool."""

    RUN = "run"
    ENQUEUE = "enqueue"
    TOOL = "tool"


class SubworkflowRef(NamedTuple):
    """The workflow that a step calls. `workflow` is its id, or None if unresolved; `note` then gives the reason.

    `is_dynamic` is true if `name` is known only at run time.
    """

    name: str
    workflow: str | None
    note: str = ""
    is_dynamic: bool = False
    kind: CallKind = CallKind.RUN


@dataclass(eq=False, slots=True)
class Step:
    """A step, a handler or a pipeline module.

    `values` are its settings in the engine's normal form, and `run_time` the settings outside that form, such as those
    that it inherits only when it runs. `unknown` has the keys that were not recognized, and `unused` the written or
    inherited values that have no effect. `kind` is its type, for display. `label` replaces `name` in displays if that
    is only a position or contains a secret. `expansions` are its custom type calls, outermost first. `body` has the
    steps of a loop. `child` is its call as written. `children` has every distinct workflow that it may call: `child`,
    or one per item if the items supply the name, or the workflows that it offers to a model as tools. `depth` counts
    the enclosing loops and branches. `key` is unique within the workflow.
    """

    name: str
    origin: Origin
    kind: str
    values: Fields
    label: str = ""
    name_origin: Origin | None = None
    name_fragments: tuple[TextFragment, ...] = ()
    run_time: Fields = field(default_factory=dict)
    unknown: Fields = field(default_factory=dict)
    unused: list[NamedValue] = field(default_factory=list)
    expansions: tuple[Expansion, ...] = ()
    body: list[Step] = field(default_factory=list)
    child: SubworkflowRef | None = None
    children: tuple[SubworkflowRef, ...] = ()
    is_disabled: bool = False
    depth: int = 0
    problems: list[Problem] = field(default_factory=list)
    key: str = ""

    @property
    def title(self) -> str:
        """The name to display."""
        return self.label or self.name

    def get_effective_value(self, key: str) -> Value | None:
        """Return the entry of `values` at `key`, or else that of `run_time`, or else None."""
        return self.values.get(key) or self.run_time.get(key)

    def get_all_values(self) -> tuple[Value, ...]:
        """Return the entries of `values` and `run_time`, and the inputs of each expansion."""
        return *self.values.values(), *self.run_time.values(), *(expansion.inputs for expansion in self.expansions)


class EdgeReason(StrEnum):
    """The cause of an edge. Only `DEPENDS` is explicit in the file."""

    DEPENDS = "depends"
    CHAIN = "chain"
    ROUTER = "router"
    BUILD = "build"
    OUTPUT = "output-reference"
    PIPELINE = "pipeline"
    BRANCH = "branch"
    LOOP = "loop"
    LOOP_BACK = "loop-back"


class Edge(NamedTuple):
    """An ordering constraint: `target` runs after `source`.

    `description` is a sentence that explains it, and `label` a short text to draw on it. `diff_status` is "added" or
    "removed" in the merged graph of two versions.
    """

    source: Step
    target: Step
    reason: EdgeReason
    description: str
    span: Span | None = None
    label: str = ""
    diff_status: str = ""


class Notice(NamedTuple):
    """A message about a whole workflow.

    `engine` is the id of an engine that loads the file differently. `is_about_order` is true if that engine runs the
    steps in another order.
    """

    text: str
    engine: str | None = None
    is_about_order: bool = False


@dataclass(eq=False, slots=True, weakref_slot=True)
class Workflow:
    """One YAML document or pipeline.

    `id` is its path, followed by `#name` for every document of a file but the first. `values` are its root settings,
    and `handlers` are keyed by event. `defaults` and `custom_types` are as written, with those of base files first.
    `bases` are the paths of its base files. `problems` are those of its entire file and its base files.
    """

    id: str
    file: str
    name: str
    engine: Engine
    origin: Origin
    values: Fields
    steps: list[Step]
    edges: list[Edge]
    handlers: dict[str, Step] = field(default_factory=dict)
    unknown: Fields = field(default_factory=dict)
    defaults: list[NamedValue] = field(default_factory=list)
    custom_types: list[CustomType] = field(default_factory=list)
    schedule: tuple[str, ...] = ()
    bases: tuple[str, ...] = ()
    notices: list[Notice] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    steps_by_key: dict[str, Step] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        self.index_steps(lambda step: step.name)

    def index_steps(self, get_name: Callable[[Step], str]) -> None:
        """Rebuild `steps_by_key`, and set the `key` of each step from `get_name` and the `depth` of each body step.

        A name that an invalid file repeats gets the suffix `~2`, `~3` and so on.
        """
        self.steps_by_key = {}
        counts_by_name: dict[str, int] = {}
        stack = [(get_name(step), step) for step in self.steps]
        stack += [(HANDLER_KEY_PREFIX + event, handler) for event, handler in self.handlers.items()]
        stack.reverse()
        while stack:
            name, step = stack.pop()
            step.key = name
            while step.key in self.steps_by_key:
                counts_by_name[name] = counts_by_name.get(name, 1) + 1
                step.key = f"{name}~{counts_by_name[name]}"
            self.steps_by_key[step.key] = step
            for body_step in reversed(step.body):
                body_step.depth = step.depth + 1
                stack.append((f"{step.key}/{get_name(body_step)}", body_step))

    @property
    def files(self) -> tuple[str, ...]:
        """The paths of its own file and its base files."""
        return self.file, *self.bases

    def walk(self) -> Iterator[Step]:
        """Iterate over all steps in pre-order, each followed by its body, and then over the handlers."""
        return iter(self.steps_by_key.values())

    def explain(self, step: Step | None = None) -> Explanation:
        """Return the panel content of `step`, or of the workflow's own settings if `step` is None."""
        return self.engine.explain(self, step)


def group_by_family(workflows: Iterable[Workflow]) -> list[list[Workflow]]:
    """Return `workflows` in one list for each family of engines."""
    workflows_by_family: dict[str, list[Workflow]] = {}
    for workflow in workflows:
        workflows_by_family.setdefault(workflow.engine.family, []).append(workflow)
    return list(workflows_by_family.values())

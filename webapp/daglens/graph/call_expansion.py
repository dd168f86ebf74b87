"""Draw the steps of called workflows in frames below the steps that call them.

The key of such a nested step is the key of the calling step, then the called name if that step has several children,
and then the step's own key, joined by `NESTED_KEY_SEPARATOR`.
"""

import math
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import NamedTuple

from daglens.analysis.inherited_handlers import get_inherited_span
from daglens.resolver.explanation import format_count
from daglens.resolver.model import Step, SubworkflowRef, Workflow
from daglens.resolver.project import Project
from daglens.resolver.secrets import Secrets

from .boxes import FRAME_PADDING, DrawingBox, DrawingItem, add_frame, build_column, build_grid, build_note_frame
from .cards import StepCard, StepCardFactory
from .drawing import draw_workflow
from .layout import LayoutTimeoutError
from .subgraph import MAX_DRAWN_STEPS, Subgraph

NESTED_KEY_SEPARATOR = ">"
MAX_NESTING_DEPTH = 10

_MAX_CHILDREN_PER_STEP = 24
_MIN_COLUMN_COUNT = 3
#: For all children together. It bounds the time of their layouts.
_MAX_NESTED_EDGES = 1_000


class NestedWorkflow(NamedTuple):
    """`workflow` as `calling_step` of `caller` runs it. The keys of its steps start with `key_prefix`.

    The workflow of the graph itself has no `caller`, no `calling_step` and an empty prefix.
    """

    workflow: Workflow
    key_prefix: str = ""
    caller: "NestedWorkflow | None" = None
    calling_step: Step | None = None

    @property
    def call_path(self) -> list["NestedWorkflow"]:
        """The enclosing workflows, outermost first, and then this one."""
        return [*self.caller.call_path, self] if self.caller else [self]

    def nest_child(self, step: Step, ref: SubworkflowRef, child: Workflow) -> "NestedWorkflow":
        """Return `child` as `step` of this workflow calls it through `ref`."""
        names = [step.key, ref.name] if len(step.children) > 1 else [step.key]
        return NestedWorkflow(child, self.key_prefix + NESTED_KEY_SEPARATOR.join([*names, ""]), self, step)


def can_expand_step(step: Step) -> bool:
    """Return whether `step` calls a workflow that was found."""
    return any(child.workflow for child in step.children)


def find_nested_step(project: Project, parent: NestedWorkflow, key: str) -> tuple[NestedWorkflow, Step] | None:
    """Return the step with the nested `key` below `parent` and its workflow, or None if there is none."""
    if step := parent.workflow.steps_by_key.get(key.removeprefix(parent.key_prefix)):
        return parent, step
    if len(parent.call_path) <= MAX_NESTING_DEPTH:
        children = (child for child in _iter_children(project, parent) if key.startswith(child.key_prefix))
        if child := max(children, key=lambda child: len(child.key_prefix), default=None):
            return find_nested_step(project, child, key)
    return None


def _iter_children(project: Project, parent: NestedWorkflow) -> Iterator[NestedWorkflow]:
    for step in parent.workflow.walk():
        for ref in step.children:
            if ref.workflow:
                yield parent.nest_child(step, ref, project.workflows_by_id[ref.workflow])


class CallExpander:
    """Draws the children of the steps whose nested keys are in `expanded_keys`, up to a total size.

    `create_card_factory` supplies the cards of a child. `card_count` is the number of nested cards drawn so far.
    """

    def __init__(
        self,
        project: Project,
        secrets: Secrets,
        expanded_keys: Collection[str],
        create_card_factory: Callable[[NestedWorkflow], StepCardFactory],
        *,
        is_horizontal: bool,
    ) -> None:
        self._project = project
        self._secrets = secrets
        self._expanded_keys = expanded_keys
        self._create_card_factory = create_card_factory
        self._is_horizontal = is_horizontal
        self._remaining_edge_count = _MAX_NESTED_EDGES
        self.card_count = 0
        self.has_expanded_step = False

    def draw_call(self, parent: NestedWorkflow, step: Step, card: StepCard) -> DrawingItem:
        """Return the `card` of `step` in `parent` with a toggle, and with its children if it is expanded."""
        if not can_expand_step(step):
            return card
        if parent.key_prefix + step.key not in self._expanded_keys:
            return card._replace(toggle="+")
        self.has_expanded_step = True
        frames: list[DrawingItem] = [
            self._draw_child(parent, step, ref) for ref in step.children[:_MAX_CHILDREN_PER_STEP]
        ]
        if len(step.children) > len(frames):
            frames.append(build_note_frame(f"and {format_count(len(step.children) - len(frames), 'more workflow')}"))
        grid_box = build_grid(frames, max(_MIN_COLUMN_COUNT, math.isqrt(len(frames))))
        return add_frame(build_column([card._replace(toggle="−"), grid_box], FRAME_PADDING), "")

    def _draw_child(self, parent: NestedWorkflow, step: Step, ref: SubworkflowRef) -> DrawingBox:
        """Return a frame with the steps of the child `ref`, or with the reason why they are not drawn."""
        name = self._secrets.mask_message(ref.name)
        if not ref.workflow:
            return build_note_frame(f"{name}: {'named at run time' if ref.is_dynamic else 'not found'}")
        workflow = self._project.workflows_by_id[ref.workflow]
        if any(enclosing.workflow is workflow for enclosing in parent.call_path):
            return build_note_frame(f"{name}: a cycle, drawn above")
        if not workflow.steps:
            return build_note_frame(f"{name}: no steps")
        child = parent.nest_child(step, ref, workflow)
        if len(parent.call_path) <= MAX_NESTING_DEPTH:
            try:
                if box := self._draw_steps(child):
                    key_prefix = child.key_prefix.removeprefix(parent.key_prefix)
                    return add_frame(_prefix_keys(box, key_prefix), name)
            except LayoutTimeoutError:
                self._remaining_edge_count = 0  # One request waits for at most one timeout.
        return build_note_frame(f"{name}: too large to draw here")

    def _draw_steps(self, child: NestedWorkflow) -> DrawingBox | None:
        """Return the drawing of `child`, or None if it exceeds the remaining size. Raise `LayoutTimeoutError`."""
        workflow = child.workflow
        steps = {step for step in workflow.walk() if not get_inherited_span(step, workflow)}  # A child has none.
        if self.card_count + len(steps) > MAX_DRAWN_STEPS or len(workflow.edges) > self._remaining_edge_count:
            return None
        self.card_count += len(steps)
        self._remaining_edge_count -= len(workflow.edges)
        return draw_workflow(
            workflow,
            Subgraph(steps, {}),
            self._create_card_factory(child),
            is_horizontal=self._is_horizontal,
            draw_call=partial(self.draw_call, child),
        )


def _prefix_keys(box: DrawingBox, prefix: str) -> DrawingBox:
    """Return `box` with `prefix` before the key of every card and before both keys of every arrow."""
    children = [
        (offset, item._replace(key=prefix + item.key) if isinstance(item, StepCard) else _prefix_keys(item, prefix))
        for offset, item in box.children
    ]
    arrows = [
        arrow._replace(source_key=prefix + arrow.source_key, target_key=prefix + arrow.target_key)
        for arrow in box.arrows
    ]
    return box._replace(children=children, arrows=arrows)

"""Cards that show the worst case of each step, and mark the critical path."""

from collections.abc import Mapping
from itertools import pairwise

from daglens.resolver.durations import RunDuration, format_worst_case
from daglens.resolver.model import Edge, Step, Workflow
from daglens.resolver.secrets import Secrets
from daglens.resolver.values import Layer

from .cards import CardSetting, ProblemBadge, StepCardFactory

_CRITICAL = "critical"


class DurationCardFactory(StepCardFactory):
    """Builds the cards and edges of the workflow whose worst case is `duration`."""

    def __init__(self, secrets: Secrets, badges: Mapping[Step | Workflow, ProblemBadge], duration: RunDuration) -> None:
        super().__init__(secrets, badges, tags=dict.fromkeys(duration.critical_path, _CRITICAL))
        self._duration = duration
        self._critical_pairs = set(pairwise(duration.critical_path))

    def get_edge_class(self, edge: Edge) -> str:
        """Return "critical" for an edge of the critical path."""
        return _CRITICAL if (edge.source, edge.target) in self._critical_pairs else ""

    def _build_setting(self, step: Step) -> CardSetting | None:
        step_duration = self._duration.steps.get(step)
        return CardSetting(format_worst_case(step_duration.seconds), Layer.BUILT_IN) if step_duration else None

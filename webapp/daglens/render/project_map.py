"""Build the masked cards and arrows of the map of a project's workflows and calls."""

import posixpath
from collections import Counter, defaultdict
from typing import NamedTuple

from daglens.analysis.call_graph import Call, iter_calls
from daglens.analysis.query import matches_all_terms, parse_query
from daglens.analysis.schedule.descriptions import describe_entry
from daglens.graph.boxes import EdgeArrow
from daglens.graph.cards import StepCard, build_summary_card, truncate_edge_label
from daglens.graph.map_drawing import ProjectMap
from daglens.resolver.explanation import format_count
from daglens.resolver.model import CallKind, Step, Workflow
from daglens.resolver.secrets import Secrets
from daglens.resolver.text_format import truncate_line

from .masked import mask_call
from .project_view import ProjectView

_MAX_LISTED_NAMES = 5
_MAX_TEXT_LENGTH = 300
_LABELS_BY_KIND = {CallKind.RUN: "", CallKind.ENQUEUE: "enqueues", CallKind.TOOL: "tool"}
_VERBS_BY_KIND = {CallKind.RUN: "calls", CallKind.ENQUEUE: "enqueues", CallKind.TOOL: "offers the tool"}


class MapTarget(NamedTuple):
    """What a card of the map links to: `workflow`, with `step` selected unless it is None."""

    workflow: Workflow
    step: Step | None = None


class MapView(NamedTuple):
    """A masked map, and the target and the title of each card by key. The key of a workflow's card is its id."""

    project_map: ProjectMap
    targets: dict[str, MapTarget]
    titles: dict[str, str]

    def filter_cards(self, query: str) -> ProjectMap:
        """Return the map of the cards whose title or detail matches `query`, with their callers and children."""
        terms = parse_query(query)
        if not terms:
            return self.project_map
        cards = self.project_map.cards.items()
        return self.project_map.select_related(
            key for key, card in cards if matches_all_terms(terms, card.name.partition("\n")[0], [])
        )


def build_map_view(project_view: ProjectView, secrets: Secrets) -> MapView:
    """Return the map of all workflows. An inherited handler and an unresolved name each get one card of their own."""
    return _MapBuilder(project_view, secrets).build()


class _MapBuilder:
    """Collects the cards, the arrows and the link targets of one map."""

    def __init__(self, project_view: ProjectView, secrets: Secrets) -> None:
        self._project_view = project_view
        self._project = project_view.project
        self._secrets = secrets
        self._cards: dict[str, StepCard] = {}
        self._titles: dict[str, str] = {}
        self._targets: dict[str, MapTarget] = {}
        #: The key of each card that is not a workflow's. A key contains no text from the files, which may be secret.
        self._extra_keys: dict[object, str] = {}

    def build(self) -> MapView:
        self._add_workflow_cards()
        calls = list(iter_calls(self._project, self._project.workflows))
        self._add_handler_cards([call for call in calls if call.inherited_span])
        calls_by_pair: defaultdict[tuple[str, str], list[Call]] = defaultdict(list)
        for call in calls:
            source_key = self._extra_keys[call.inherited_span] if call.inherited_span else call.source.id
            calls_by_pair[source_key, call.target.id if call.target else self._add_ghost_card(call)].append(call)
        arrows = [self._build_arrow(source, target, calls) for (source, target), calls in calls_by_pair.items()]
        self._describe_neighbours(arrows)
        return MapView(ProjectMap(self._cards, arrows), self._targets, self._titles)

    def _add_card(self, key: str, title: str, detail: str, target: MapTarget, variant: str = "") -> None:
        """Add a card with the masked `title` and `detail`. Only a workflow's own card has a badge."""
        badge = None if target.step else self._project_view.badges.get(target.workflow)
        self._titles[key] = truncate_line(title, _MAX_TEXT_LENGTH)
        detail = truncate_line(detail.replace("`", ""), _MAX_TEXT_LENGTH)
        self._cards[key] = build_summary_card(key, self._titles[key], detail, badge, variant)
        self._targets[key] = target

    def _create_extra_key(self, identity: object) -> str:
        return self._extra_keys.setdefault(identity, f"#{len(self._extra_keys)}")

    def _add_workflow_cards(self) -> None:
        """Add a card for each workflow. A name that several share is followed by what tells them apart."""
        name_counts = Counter(workflow.name for workflow in self._project.workflows)
        for workflow in self._project.workflows:
            title = workflow.name if name_counts[workflow.name] == 1 else f"{workflow.name} ({workflow.file})"
            self._add_card(workflow.id, title, self._describe_schedule(workflow), MapTarget(workflow))

    def _describe_schedule(self, workflow: Workflow) -> str:
        schedule = self._project.get_schedule(workflow)
        if not schedule.entries:
            return "No schedule"
        if schedule.inactive_reason:
            return self._secrets.mask_message(f"Never starts: {schedule.inactive_reason}")
        return self._secrets.mask_message("; ".join(map(describe_entry, schedule.entries[:_MAX_LISTED_NAMES])))

    def _add_handler_cards(self, inherited_calls: list[Call]) -> None:
        """Add one card for each step of a base file among `inherited_calls`, with the number of its workflows."""
        calls_by_span = defaultdict(list)
        for call in inherited_calls:
            calls_by_span[call.inherited_span].append(call)
        for span, calls in calls_by_span.items():
            assert span
            workflow_count = format_count(len({call.source for call in calls}), "workflow")
            target = MapTarget(calls[0].source, calls[0].step)
            title = f"{calls[0].event} handler in {posixpath.basename(span.file)}"
            self._add_card(self._create_extra_key(span), title, f"Inherited by {workflow_count}", target, "inherited")

    def _add_ghost_card(self, call: Call) -> str:
        """Add the card of the unresolved `call` unless it exists, and return its key."""
        # One expression can give another name in each workflow.
        scope = (call.inherited_span or call.source) if call.ref.is_dynamic else None
        key = self._create_extra_key((call.ref.name, scope))
        if key not in self._cards:
            detail = "Named at run time" if call.ref.is_dynamic else "Not found"
            name = mask_call(call.ref, self._secrets).name
            self._add_card(key, name, detail, MapTarget(call.source, call.step), "ghost")
        return key

    def _build_arrow(self, source_key: str, target_key: str, calls: list[Call]) -> EdgeArrow:
        """Return one arrow for `calls`. It is dashed unless a regular step runs the child and waits for it."""
        labels = dict.fromkeys(map(_format_call_label, calls))
        phrases = dict.fromkeys((call.step.title, _VERBS_BY_KIND[call.ref.kind]) for call in calls[:_MAX_LISTED_NAMES])
        description = " ".join(
            f"{truncate_line(title, _MAX_TEXT_LENGTH)} {verb} {self._titles[target_key]}." for title, verb in phrases
        )
        is_implied = "" not in labels
        label = truncate_edge_label(" / ".join(labels)) if is_implied else ""
        return EdgeArrow(source_key, target_key, label, description, is_implied=is_implied)

    def _describe_neighbours(self, arrows: list[EdgeArrow]) -> None:
        """Append the children and the callers of each card to its tooltip, which is also its accessible name."""
        titles: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        for arrow in arrows:
            titles[arrow.source_key, "Calls"].append(self._titles[arrow.target_key])
        for arrow in arrows:
            titles[arrow.target_key, "Called by"].append(self._titles[arrow.source_key])
        for (key, relation), names in titles.items():
            omitted_count = len(names) - _MAX_LISTED_NAMES
            text = ", ".join(names[:_MAX_LISTED_NAMES]) + (f" and {omitted_count:,} more" if omitted_count > 0 else "")
            self._cards[key] = self._cards[key]._replace(name=f"{self._cards[key].name}\n{relation} {text}.")


def _format_call_label(call: Call) -> str:
    """Return how `call` differs from a child run by a regular step, such as "on failure", or ""."""
    return " ".join(filter(None, [_LABELS_BY_KIND[call.ref.kind], f"on {call.event}" if call.event else ""]))

"""Build the masked text of step cards and edges, and compute the size of each card."""

from collections.abc import Mapping
from typing import NamedTuple

from daglens.resolver.model import Edge, EdgeReason, Step, Workflow
from daglens.resolver.secrets import Secrets
from daglens.resolver.text_format import escape_controls, format_inline, truncate_line
from daglens.resolver.values import Layer

from .text_metrics import estimate_text_width, truncate_to_width, wrap_to_two_lines

# Sizes are in pixels.
PADDING = 12
TITLE_FONT_SIZE = 14
DETAIL_FONT_SIZE = 12
LINE_HEIGHT = 18

_MIN_CARD_WIDTH = 168
_MAX_CARD_WIDTH = 264
_SUMMARY_CARD_WIDTH = 228
_MAX_EDGE_LABEL_WIDTH = 120
_MAX_COLLAPSED_DETAIL_WIDTH = 140
_BADGE_WIDTH = 34
_TAG_MARGIN = 6
#: The height below the title: the detail line, then either the layer bar or the line of the selected setting.
_BODY_HEIGHT_WITH_BAR = 28
_BODY_HEIGHT_WITH_SETTING = 36

_COUNTED_LAYERS = [layer for layer in Layer if layer is not Layer.BUILT_IN]

#: How many of a step's scalar values come from each layer. Omits the built-in layer and layers with no values.
LayerCounts = tuple[tuple[Layer, int], ...]


class ProblemBadge(NamedTuple):
    """The highest severity among some problems, and the number of problems with that severity."""

    severity: str
    problem_count: int


class CardSetting(NamedTuple):
    """The masked value of the setting that is shown on every card, and the layer that it comes from."""

    text: str
    layer: Layer


class CardStatus(NamedTuple):
    """The simulated status of a step: its `name`, which selects a CSS class, and its `label`."""

    name: str
    label: str


class StepCard(NamedTuple):
    """The masked content and the size of one step's card.

    `name` is the tooltip, and `title_lines` is `name` wrapped to the card. `setting`, if set, is drawn instead of the
    bar of `layer_counts`. `variant` is "", "disabled", "collapsed", or on a map "ghost" or "inherited". `tag` is a
    word, such as "added", that is drawn if there is no `badge`. `variant` and `tag` are also CSS classes. `toggle` is
    the symbol of a button that expands or collapses the step's call. `status`, if set, is drawn instead of the bar.
    """

    key: str
    name: str
    title_lines: list[str]
    detail: str
    width: float
    height: float
    layer_counts: LayerCounts
    setting: CardSetting | None = None
    badge: ProblemBadge | None = None
    variant: str = ""
    tag: str = ""
    toggle: str = ""
    status: CardStatus | None = None


class StepCardFactory:
    """Builds the cards and edge text of one drawing, masked with `secrets`.

    `setting_key` selects a setting to show on every card. `tags` gives the `StepCard.tag` of the steps that have one,
    and `statuses` their `StepCard.status` by key.
    """

    def __init__(
        self,
        secrets: Secrets,
        badges: Mapping[Step | Workflow, ProblemBadge],
        setting_key: str | None = None,
        tags: Mapping[Step, str] | None = None,
        statuses: Mapping[str, CardStatus] | None = None,
    ) -> None:
        self._secrets = secrets
        self._badges = badges
        self._setting_key = setting_key
        self._tags = tags or {}
        self._statuses = statuses or {}
        self._masked_details: dict[str, str] = {}

    def build_card(self, step: Step) -> StepCard:
        """Return the card of `step`, with its text wrapped or truncated to fit."""
        name = truncate_line(step.title, 300)  # `Secrets` masks step titles when the project is resolved.
        detail = self._build_detail(step)
        setting = self._build_setting(step)
        badge = self._badges.get(step)
        tag = self._tags.get(step, "")
        corner_width = _measure_corner_width(badge, tag)
        width = _compute_card_width(name, corner_width, detail, setting)
        text_width = width - 2 * PADDING
        title_lines = wrap_to_two_lines(name, TITLE_FONT_SIZE, text_width - corner_width, text_width)
        body_height = _BODY_HEIGHT_WITH_BAR
        if setting:
            body_height = _BODY_HEIGHT_WITH_SETTING
            setting = CardSetting(truncate_to_width(setting.text, DETAIL_FONT_SIZE, text_width), setting.layer)
        return StepCard(
            key=step.key,
            name=name,
            title_lines=title_lines,
            detail=truncate_to_width(detail, DETAIL_FONT_SIZE, text_width),
            width=width,
            height=2 * PADDING + LINE_HEIGHT * len(title_lines) + body_height,
            layer_counts=_count_values_by_layer(step),
            setting=setting,
            badge=badge,
            variant="disabled" if step.is_disabled else "",
            tag=tag,
            status=self._statuses.get(step.key),
        )

    def build_collapsed_card(self, first_step: Step, step_count: int) -> StepCard:
        """Return one card that represents `step_count` parallel steps, starting with `first_step`."""
        title = f"{step_count:,} more steps"
        detail = f"from {truncate_line(first_step.title, 60)}"
        return StepCard(
            key=first_step.key,
            name=title,
            title_lines=[title],
            detail=truncate_to_width(detail, DETAIL_FONT_SIZE, _MAX_COLLAPSED_DETAIL_WIDTH),
            width=_MIN_CARD_WIDTH,
            height=2 * PADDING + LINE_HEIGHT + _BODY_HEIGHT_WITH_BAR,
            layer_counts=(),
            variant="collapsed",
        )

    def get_edge_class(self, edge: Edge) -> str:
        """Return the CSS class that highlights `edge`, or ""."""
        return edge.diff_status

    def build_edge_label(self, edges: list[Edge]) -> str:
        """Return the masked label of the arrow that represents `edges`, or "" if none of them has a label."""
        labels = [self._secrets.mask_message(edge.label) for edge in edges if edge.label]
        if not labels:
            return ""
        return truncate_edge_label(" / ".join(labels))

    def build_edge_description(self, edges: list[Edge]) -> str:
        """Return the masked tooltip of the arrow that represents `edges`."""
        descriptions = []
        for edge in edges:
            if edge.reason is EdgeReason.DEPENDS:  # The only description that quotes nothing from the file.
                descriptions.append(edge.description)
            else:
                descriptions.append(self._secrets.mask_message(edge.description))
        return escape_controls(" ".join(descriptions).replace("`", ""))

    def _build_detail(self, step: Step) -> str:
        """Return the masked line below the title: the step's kind, the called workflow, and whether it is disabled."""
        detail = step.kind
        if len(step.children) > 1:
            detail += f" → {len(step.children):,} workflows"
        elif step.children:
            detail += f" → {step.children[0].name}"
        if step.is_disabled:
            detail += " · disabled"
        if detail not in self._masked_details:
            self._masked_details[detail] = truncate_line(self._secrets.mask_message(detail), 100)
        return self._masked_details[detail]

    def _build_setting(self, step: Step) -> CardSetting | None:
        """Return the masked effective value of the selected setting, or None if no setting is selected."""
        if self._setting_key is None:
            return None
        value = step.get_effective_value(self._setting_key)
        if value is None:
            return CardSetting("not set", Layer.BUILT_IN)
        return CardSetting(format_inline(self._secrets.mask(value), 80), value.origin.layer)


def build_summary_card(key: str, title: str, detail: str, badge: ProblemBadge | None, variant: str) -> StepCard:
    """Return a card of fixed width with only the masked `title` and `detail`. Its tooltip has both in full."""
    text_width = _SUMMARY_CARD_WIDTH - 2 * PADDING
    title_lines = wrap_to_two_lines(title, TITLE_FONT_SIZE, text_width - _measure_corner_width(badge, ""), text_width)
    return StepCard(
        key=key,
        name=f"{title}: {detail}.",
        title_lines=title_lines,
        detail=truncate_to_width(detail, DETAIL_FONT_SIZE, text_width),
        width=_SUMMARY_CARD_WIDTH,
        height=2 * PADDING + LINE_HEIGHT * (len(title_lines) + 1),
        layer_counts=(),
        badge=badge,
        variant=variant,
    )


def truncate_edge_label(label: str) -> str:
    """Return `label` on one line that fits on an arrow."""
    return truncate_to_width(truncate_line(label, 60), DETAIL_FONT_SIZE, _MAX_EDGE_LABEL_WIDTH)


def _measure_corner_width(badge: ProblemBadge | None, tag: str) -> float:
    """Return the width that `badge` or `tag` takes from the first title line."""
    if badge:
        return _BADGE_WIDTH
    if tag:
        return estimate_text_width(tag, DETAIL_FONT_SIZE) + _TAG_MARGIN
    return 0


def _compute_card_width(name: str, corner_width: float, detail: str, setting: CardSetting | None) -> int:
    """Return the width that fits the widest line, clamped to the allowed range."""
    content_width = max(
        estimate_text_width(name, TITLE_FONT_SIZE) + corner_width,
        estimate_text_width(detail, DETAIL_FONT_SIZE),
        estimate_text_width(setting.text, DETAIL_FONT_SIZE) if setting else 0,
    )
    return min(max(round(content_width) + 1 + 2 * PADDING, _MIN_CARD_WIDTH), _MAX_CARD_WIDTH)


def _count_values_by_layer(step: Step) -> LayerCounts:
    """Return `(layer, count)` for the scalar values of `step`, for each of `_COUNTED_LAYERS` that occurs."""
    layers = []
    values = list(step.get_all_values())
    # Hot path, so it avoids `Value.walk`: the loop appends each collection's entries to the list that it iterates over.
    for value in values:
        data_type = type(value.data)
        if data_type is dict:
            values += value.data.values()
        elif data_type is list:
            values += value.data
        else:
            layers.append(value.origin.layer)
    return tuple([(layer, layers.count(layer)) for layer in _COUNTED_LAYERS if layer in layers])

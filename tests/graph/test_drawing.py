"""Tests for positioning cards and arrows, the inline SVG and the legend."""

from itertools import combinations
from xml.etree import ElementTree

import pytest
from bs4 import BeautifulSoup

from daglens.engines.loading import resolve_project
from daglens.graph.cards import StepCard, StepCardFactory
from daglens.graph.deferred_svg import to_deferred_svg
from daglens.graph.drawing import draw_workflow
from daglens.graph.legend import GraphLegend, build_legend
from daglens.graph.subgraph import Subgraph, find_related_steps
from daglens.graph.svg import to_svg
from daglens.resolver.secrets import MASK, NO_MASKING
from daglens.resolver.values import Layer
from tests.graph.geometry import Rectangle
from tests.samples import EXAMPLES_DIRECTORY

RELEASE_YAML = (EXAMPLES_DIRECTORY / "release/release.yaml").read_text()
ORDER_SYNC_YAML = (EXAMPLES_DIRECTORY / "order-sync/order-sync.yaml").read_text()
WORKFLOW_TEXTS = {
    "router-and-loop": RELEASE_YAML,
    "pipeline": ORDER_SYNC_YAML,
    "isolated-steps": "steps: [a, b, c, d, e, f, g]\nhandler_on: {exit: {run: x}, init: {run: x}}",
    "single-step": "steps: [a]\nhandler_on: {exit: {run: x}}",
    "cycles": 'steps: [{id: a, run: x, depends: [a, b]}, {id: b, run: x, depends: a}, {name: "\\e\\0]]>", run: x}]',
}


def resolve_workflow(text):
    return resolve_project({"dag.yaml": text.encode()}).workflows[0]


def draw_all_steps(workflow, *, secrets=NO_MASKING, setting_key=None, is_horizontal=False):
    card_factory = StepCardFactory(secrets, {}, setting_key)
    return draw_workflow(workflow, Subgraph(set(workflow.walk()), {}), card_factory, is_horizontal=is_horizontal)


def collect_card_rectangles(box, x=0, y=0):
    """Return the absolute rectangle of each card in `box`, by step key."""
    rectangles = {}
    for (offset_x, offset_y), child in box.children:
        left, top = x + offset_x, y + offset_y
        if isinstance(child, StepCard):
            rectangles[child.key] = Rectangle(left, top, left + child.width, top + child.height)
        else:
            rectangles |= collect_card_rectangles(child, left, top)
    return rectangles


def iter_arrows(box):
    yield from box.arrows
    for _, child in box.children:
        if not isinstance(child, StepCard):
            yield from iter_arrows(child)


@pytest.mark.parametrize("is_horizontal", [False, True])
@pytest.mark.parametrize("text", WORKFLOW_TEXTS.values(), ids=WORKFLOW_TEXTS)
def test_cards_are_inside_the_drawing_and_do_not_overlap(text, is_horizontal):
    workflow = resolve_workflow(text)
    root_box = draw_all_steps(workflow, is_horizontal=is_horizontal)
    rectangles = collect_card_rectangles(root_box)
    assert rectangles.keys() == workflow.steps_by_key.keys()
    assert all(rectangle.is_inside(root_box.width, root_box.height) for rectangle in rectangles.values())
    assert not any(first.has_overlap(second) for first, second in combinations(rectangles.values(), 2))


@pytest.mark.parametrize("text", WORKFLOW_TEXTS.values(), ids=WORKFLOW_TEXTS)
def test_svg_contains_every_edge(text):
    workflow = resolve_workflow(text.replace("\\e\\0", ""))
    svg = ElementTree.fromstring(to_svg(draw_all_steps(workflow), "title", lambda card: "#"))
    edge_elements = [element for element in svg.iter() if element.get("data-from")]
    drawn_edges = {(element.get("data-from"), element.get("data-to")) for element in edge_elements}
    assert drawn_edges == {(edge.source.key, edge.target.key) for edge in workflow.edges}


@pytest.mark.parametrize("text", [RELEASE_YAML, 'type: chain\nsteps: [{name: "it\'s <>&amp;", run: x}, b]'])
def test_deferred_svg_has_the_shapes_of_the_eager_svg(text):
    root_box = draw_all_steps(resolve_workflow(text))
    eager_page = BeautifulSoup(to_svg(root_box, "title", lambda card: "#"), "html.parser")
    page = BeautifulSoup(to_deferred_svg(root_box, "title", lambda card: "#"), "html.parser")
    assert [card.attrs for card in page.select(".card:empty")] == [card.attrs for card in eager_page.select(".card")]
    assert not page.select(".edge, .label")
    for kind in ("edge", "card", "label"):
        records = page.select_one(f"[data-deferred={kind}]")["data-records"].split("<>")[:-1]
        shapes = [BeautifulSoup(record.split(" ", 4)[4], "html.parser").contents for record in records]
        assert shapes == [shape.contents if kind == "card" else [shape] for shape in eager_page.select(f".{kind}")]


def test_router_edges_are_labelled_with_their_patterns():
    arrows = iter_arrows(draw_all_steps(resolve_workflow(RELEASE_YAML)))
    labels = {arrow.target_key: arrow.label for arrow in arrows if arrow.label}
    assert labels == {"deploy_staging": "staging", "deploy_production": "re:^prod"}


def test_edge_label_and_description_are_masked_in_the_drawing():
    password = "not-a-real-password"
    text = RELEASE_YAML.replace("re:^prod", f"pg://u:{password}@h")
    project = resolve_project({"dag.yaml": text.encode()})
    root_box = draw_all_steps(project.workflows[0], secrets=project.secrets)
    [arrow] = [arrow for arrow in iter_arrows(root_box) if arrow.target_key == "deploy_production" and arrow.label]
    assert arrow.label.startswith("pg://u:•")
    assert MASK in arrow.description
    assert password not in to_svg(root_box, "title", lambda card: "#")


def test_related_steps_of_a_body_step_include_its_loop():
    workflow = resolve_workflow(RELEASE_YAML)
    body_step = workflow.steps_by_key["check_regions/warm_cache"]
    related_steps = find_related_steps(workflow, body_step, upstream=False, downstream=True)
    assert sorted(step.name for step in related_steps) == ["check_regions", "smoke_test", "warm_cache"]


def test_step_after_a_loop_is_below_the_loop_body():
    rectangles = collect_card_rectangles(draw_all_steps(resolve_workflow(ORDER_SYNC_YAML)))
    assert rectangles["filters.2"].top > rectangles["filters.1.filters.0"].bottom


@pytest.mark.parametrize(
    ("setting_key", "expected_layers"),
    [(None, [Layer.DEFAULTS, Layer.CALL_SITE]), ("timeout_sec", [Layer.DEFAULTS]), ("working_dir", [Layer.BUILT_IN])],
)
def test_legend_lists_the_layers_shown_on_cards(setting_key, expected_layers):
    workflow = resolve_workflow("defaults: {timeout_sec: 5}\nsteps: [{id: a, run: x}, {id: b, run: x, depends: a}]")
    legend = build_legend(draw_all_steps(workflow, setting_key=setting_key))
    assert legend == GraphLegend(expected_layers, has_implied_edges=False)


def test_legend_reports_implied_edges():
    assert build_legend(draw_all_steps(resolve_workflow("type: chain\nsteps: [a, b]"))).has_implied_edges

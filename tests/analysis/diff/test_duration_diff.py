"""What the diff says about the worst case of a run."""

import pytest

from daglens.render.diff import DiffView
from tests.analysis.diff.diff_helpers import diff_versions


def format_workflow(timeout_seconds, schedule="@hourly", command="a"):
    return f"schedule: '{schedule}'\nsteps:\n- id: load\n  run: {command}\n  timeout_sec: {timeout_seconds}\n"


def list_consequences(old, new):
    """Return each sentence of the cards, after the key of the card's edit that has consequences."""
    view = DiffView(diff_versions(old, new))
    return [
        (cause.key, sentence)
        for card in view.iter_cards()
        for cause in filter(view.diff.get_consequences, card.group.causes)
        for sentence in card.consequences
    ]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (
            (720,),
            (10_800, "@hourly", "b"),
            ("timeout_sec", "Worst case 12 min → 3 h, longer than its hourly schedule."),
        ),
        ((10_800,), (720,), ("timeout_sec", "Worst case 3 h → 12 min, which no longer overlaps its next start.")),
        ((720,), (0,), ("timeout_sec", "Worst case 12 min → unbounded.")),
        ((720,), (720, "*/5 * * * *"), ("schedule", "Worst case 12 min, now longer than its 5-minute schedule.")),
    ],
)
def test_edit_states_the_new_worst_case(old, new, expected):
    assert list_consequences(format_workflow(*old), format_workflow(*new)) == [expected]


def test_edit_that_keeps_the_worst_case_states_nothing():
    assert list_consequences(format_workflow(720), format_workflow(720, "@daily", "b")) == []


def test_edit_of_a_child_states_the_worst_case_of_its_caller():
    call = "action: dag.run, with: {dag: child}, parallel: {items: [a, b], max_concurrent: 1}"
    parent = f"schedule: '@hourly'\nsteps: [{{{call}}}]"
    old, new = ({"parent.yaml": parent, "child.yaml": format_workflow(seconds, "@daily")} for seconds in (600, 2_400))
    assert [sentence for _, sentence in list_consequences(old, new)] == [
        "Worst case 10 min → 40 min.",
        "In `parent`: worst case 20 min → 1 h 20 min, longer than its hourly schedule.",
    ]

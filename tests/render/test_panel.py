"""Tests for building panels."""

from functools import partial

import pytest

from daglens.engines.loading import resolve_project
from daglens.render.panel import PanelFilter, build_panel
from daglens.render.panel_builder import PanelBuilder
from daglens.render.panel_field import build_field_panel

INHERITED_SETTINGS_YAML = b"""
env: [{HOST: workflow}]
defaults:
  preconditions: [{condition: $HOST, expected: up}]
  retry_policy: {limit: 2, interval_sec: 5}
steps:
  - {id: a, run: a}
  - {id: b, run: b, env: [{HOST: own}]}
  - {id: c, run: c, retry_policy: {limit: 1, interval_sec: 1}}
  - {id: d, run: d}
"""


def find_settings(panels, key):
    groups = [group for panel in panels for group in panel.groups]
    return [setting for group in groups for setting in group.settings if setting.key == key]


def test_huge_value_is_truncated_and_omitted_lines_are_counted():
    project = resolve_project({"dag.yaml": b"steps: [a]\notel:\n" + b"- entry\n" * 30_000})
    panel = build_panel(project.workflows[0], None, project.secrets, {}, PanelFilter())
    [setting] = find_settings([panel], "otel")
    assert (len(setting.lines), setting.omitted_line_count) == (400, 29_600)


def test_panel_builder_shares_inherited_settings_and_matches_build_panel():
    project = resolve_project({"dag.yaml": INHERITED_SETTINGS_YAML})
    [workflow] = project.workflows
    panel_filter = PanelFilter(include_built_ins=True)
    builder = PanelBuilder(project.secrets, include_built_ins=True)
    steps = [None, *workflow.steps]
    panels = [builder.build(workflow, step, {}) for step in steps]
    assert panels == [build_panel(workflow, step, project.secrets, {}, panel_filter) for step in steps]

    _, *step_panels = panels
    references = [setting.lines[0].segments[0].reference for setting in find_settings(step_panels, "preconditions")]
    assert [reference.target.span.line for reference in references] == [2, 8, 2, 2]
    assert len({id(setting) for setting in find_settings(step_panels, "retry_policy")}) == 2


@pytest.mark.parametrize("field", ["retry_policy", "timeout_sec"], ids=["set", "not-set"])
def test_field_panel_keeps_the_step_header(field):
    project = resolve_project({"dag.yaml": INHERITED_SETTINGS_YAML})
    [workflow] = project.workflows
    step = workflow.steps[0]
    build_step_panel = partial(build_panel, workflow, step, project.secrets, {})
    panel = build_field_panel(field, workflow, step, build_step_panel)
    assert panel.step_header == build_step_panel(PanelFilter()).step_header
    assert panel.step_header is not None

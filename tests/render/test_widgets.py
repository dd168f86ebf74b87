"""Tests for the markup of a widget's scenario, and of the map and schedule widgets."""

import re
from functools import partial

import pytest
from bs4 import BeautifulSoup

from daglens.inputs.bundle import Bundle, find_base_by_name
from daglens.render.map_widget import render_map_widget
from daglens.render.schedule_widget import render_schedule_widget
from daglens.render.widget import WidgetLinks, render_widget
from daglens.render.widget_scenario import build_widget_scenario
from daglens.resolver.simulation import CHILD_SEPARATOR
from daglens.services.project_views import load_project_view
from tests import samples

PIPELINE = """\
type: graph
handler_on:
  failure: {run: ./page.sh}
steps:
  - {id: extract, run: ./extract.sh}
  - {id: load, run: ./load.sh, depends: extract, retry_policy: {limit: 2, interval_sec: 1}}
  - {id: report, action: dag.run, with: {dag: report}, depends: load}
"""
FILES = {"etl.yaml": PIPELINE, "report.yaml": "schedule: 0 8 * * *\nsteps: [{id: send, run: ./send.sh}]\n"}
LINKS = WidgetLinks(workflow_url=lambda workflow_id: f"{workflow_id}.html")


def load_view(files):
    return load_project_view(Bundle(samples.encode_files(files), base=find_base_by_name(files)))


def parse_html(html):
    """Parse `html`, with each template as a `div`, because selectors skip the content of templates."""
    return BeautifulSoup(re.sub(r"(</?)template\b", r"\1div", str(html)), "html.parser")


def get_texts(element, selector):
    return [" ".join(match.get_text(" ").split()) for match in element.select(selector)]


def render_scenario(text, files=FILES):
    view = load_view(files)
    workflow, secrets = view.project.workflows_by_id["etl.yaml"], view.project.secrets
    scenario = build_widget_scenario(view.project, workflow, text, secrets)
    return parse_html(render_widget(view, workflow, secrets, scenario=scenario))


def render_schedule(schedules, **options):
    view = load_view({f"{name}.yaml": f"schedule: {text}\nsteps: [{{run: x}}]\n" for name, text in schedules.items()})
    return parse_html(render_schedule_widget(view, view.project.secrets, **options))


def get_timeline_rows(widget):
    return {
        template["data-timeline"]: get_texts(template, "li .timeline-label b")
        for template in widget.select("[data-timeline]")
    }


def test_scenario_labels_each_card_and_opens_on_the_run():
    widget = render_scenario("load=fail")

    assert {card["data-step"]: get_texts(card, ".status-label") for card in widget.select(".card")} == {
        "extract": ["✓ succeeded"],
        "load": ["✕ failed ×3"],
        "report": ["■ aborted"],
        "on:failure": ["✓ succeeded"],
    }
    assert widget.select_one("daglens-graph")["data-step"] == ""
    assert get_texts(widget, ".scenario > span") == ["Scenario load fails", "The run : ✕ failed"]


def test_scenario_gives_the_line_that_decides_an_outcome():
    reasons = get_texts(render_scenario("load=fail"), '[data-outcome="load"] .reason')

    assert reasons[-1].endswith("retry_policy.limit: 2 call site etl.yaml :6")


def test_scenario_lists_the_failed_step_of_a_called_workflow():
    widget = render_scenario(f"report{CHILD_SEPARATOR}send=fail")

    assert "report › send ✕ failed" in get_texts(widget, ".outcomes li > p")


def test_scenario_masks_a_secret_parameter():
    files = {"etl.yaml": f"params: [{{DB_PASSWORD: x}}]\n{PIPELINE}"}

    assert samples.PASSWORD not in str(render_scenario(f"param:DB_PASSWORD={samples.PASSWORD}", files))


def test_map_has_a_panel_with_the_schedule_and_the_callers_of_each_workflow():
    view = load_view(FILES)
    widget = parse_html(render_map_widget(view, view.project.secrets, links=LINKS))

    panel = widget.select_one('[data-panel="report.yaml"]')
    assert panel.select_one("h2 a")["href"] == "report.yaml.html"
    assert get_texts(panel, ".schedule") == ["At 08:00 every day 0 8 * * *"]
    assert get_texts(panel, "h3, .calls a") == ["Called by", "etl"]


def test_schedule_merges_equal_days_and_shows_no_date():
    widget = render_schedule({"daily": "0 2 * * *", "office": "0 8 * * 1-5", "manual": "[]"})

    assert get_timeline_rows(widget) == {
        "Mon–Fri": ["daily", "office"],
        "Sat–Sun": ["daily"],
        "Week": ["daily", "office"],
    }
    assert " ".join(get_texts(widget, '[data-timeline="Week"] .timeline-axis text')) == "Mon Tue Wed Thu Fri Sat Sun"
    assert "1 other workflow has no schedule." in get_texts(widget, "p")


@pytest.mark.parametrize("schedule", ["0 3 14 * *", "0 3 * 1 *", "0 3 14 * 1", '[{at: "2030-01-14T03:00:00Z"}]'])
def test_schedule_draws_only_starts_that_repeat_weekly(schedule):
    widget = render_schedule({"daily": "0 2 * * *", "rare": schedule})

    assert get_timeline_rows(widget) == {"Every day": ["daily"]}
    assert get_texts(widget, "td small") == ["Starts that do not repeat weekly are not on the timeline."]


def test_schedule_names_the_starts_that_shift_with_daylight_saving_time():
    widget = render_schedule({"local": "0 2 * * *", "utc": "CRON_TZ=UTC 0 2 * * *"}, time_zone="Europe/Paris")

    assert [svg["aria-label"] for svg in widget.select(".timeline li svg")] == ["Starts at 02:00", "Starts at 03:00"]
    assert [len(row.select("td small")) for row in widget.select("tbody tr")] == [0, 1]


@pytest.mark.parametrize("render", [render_map_widget, render_schedule_widget])
def test_project_widgets_keep_a_name_as_text(render):
    view = load_view({"<img src=x>.yaml": FILES["report.yaml"]})
    widget = parse_html(render(view, view.project.secrets))

    assert not widget.select("img")
    assert "<img src=x>" in widget.get_text()


def test_packed_widget_has_the_content_of_an_unpacked_one():
    view = load_view({"a\u202e.yaml": 'steps: [{name: "it\'s <b>", run: a && b}]'})
    render = partial(render_widget, view, view.project.workflows[0], view.project.secrets)
    content = BeautifulSoup(render(is_packed=True), "html.parser").select_one("daglens-graph")["data-content"]
    assert "a&lt;U+202E>.yaml" in content
    assert f">{content}<noscript>" in render()

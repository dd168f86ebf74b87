"""The overview's schedule columns, and the timeline."""

from datetime import datetime
from types import SimpleNamespace

import pytest

from tests.web.http_helpers import build_multipart_files, parse_html, select_texts, upload_files

EXAMPLE_URL = "/p/example-operations/"


def build_workflow(schedule, timeout_seconds=0):
    return f'schedule: "{schedule}"\nsteps: [{{run: x, timeout_sec: {timeout_seconds}}}]'


FILES = {
    "job10.yaml": build_workflow("0 23 * * *", 7_200),
    "job2.yaml": build_workflow("30 2 * * *", 600),
    "manual.yaml": "steps: [{run: x}]",
    "poll.yaml": build_workflow("*/5 * * * *"),
    "daglens.toml": 'timezone = "Europe/Berlin"',
}


@pytest.fixture(autouse=True)
def fixed_clock(monkeypatch):
    """Set the time of the pages to 13:01 in Berlin on Friday 8 January 2027."""
    now = datetime.fromisoformat("2027-01-08T12:01Z").timestamp()
    monkeypatch.setattr("daglens.web.time_zones.time", SimpleNamespace(time=lambda: now))


@pytest.fixture
def project_url(client):
    return upload_files(client, FILES)


def get_paths(page, name):
    """Return the path data of the timeline row `name`, by class."""
    [row] = [row for row in page.select(".timeline li") if row.a.text == name]
    return {path["class"][0]: path["d"] for path in row.select("path")}


@pytest.mark.parametrize(
    ("query", "expected_zone_text", "expected_times"),
    [
        ("", "in Europe/Berlin, the zone of the server", ["Tomorrow 02:30", "Today 23:00", "Today 13:05"]),
        (
            "tz=UTC",
            "in UTC. The server that runs the workflows is in Europe/Berlin",
            ["Tomorrow 01:30", "Today 22:00", "Today 12:05"],
        ),
        (
            "server_tz=Asia/Tokyo&tz=UTC",
            "is in Asia/Tokyo (chosen here)",
            ["Today 17:30", "Today 14:00", "Today 12:05"],
        ),
    ],
)
def test_overview_shows_next_runs_in_the_chosen_zone(client, project_url, query, expected_zone_text, expected_times):
    page = parse_html(client.get(f"{project_url}?{query}"))
    assert expected_zone_text in select_texts(page, ".time-zones summary")[0]
    assert select_texts(page, "td time") == expected_times
    assert select_texts(page, "td.schedule")[0] == "At 02:30 every day 30 2 * * *"


@pytest.mark.parametrize(
    ("query", "expected_names"),
    [
        ("sort=next", "poll job10 job2 manual"),
        ("sort=next&descending=1", "job2 job10 poll manual"),
        ("sort=duration&descending=1", "manual poll job10 job2"),
        ("sort=schedule", "job2 job10 poll manual"),
        ("sort=name&descending=1", "poll manual job10 job2"),
        ("sort=bogus", "job2 job10 manual poll"),
    ],
)
def test_overview_sorts_with_missing_values_last(client, project_url, query, expected_names):
    assert select_texts(parse_html(client.get(f"{project_url}?{query}")), "tbody th a") == expected_names.split()


def test_day_draws_starts_runs_from_the_day_before_and_bands(client, project_url):
    page = parse_html(client.get(f"{project_url}schedule"))
    assert select_texts(page, "h1") == ["Friday 8 January 2027"]
    assert get_paths(page, "job10") == {"run": "M0 1H60M1380 1H1440", "start": "M1380 0v2"}
    assert get_paths(page, "poll") == {"band": "M0 1H1440"}
    assert page.select_one(".timeline-grid .now")["d"] == "M781 0v1"
    assert select_texts(page, ".timeline-head small") == ["up to 2, at 00:00"]
    assert select_texts(page, ".timeline-facts dd")[0].startswith("02:40 to 23:00 apart from")


def test_skipped_time_has_no_start_on_a_short_day(client, project_url):
    page = parse_html(client.get(f"{project_url}schedule?date=2027-03-28"))
    assert page.select_one(".timeline-grid")["viewbox"] == "0 0 1380 1"
    assert select_texts(page, "#omitted tbody th") == ["job2"]
    assert "forward from 02:00 to 03:00" in select_texts(page, ".schedule-page > .notice")[0]
    assert not page.select(".timeline-grid .now")


def test_repeated_time_starts_twice_on_a_long_day(client, project_url):
    page = parse_html(client.get(f"{project_url}schedule?date=2027-10-31&at=02:35"))
    assert page.select_one(".timeline-grid")["viewbox"] == "0 0 1500 1"
    assert get_paths(page, "job2")["start"] == "M150 0v2M210 0v2"
    assert page.select(".timeline li svg")[1]["aria-label"] == "Starts at 02:30 CEST, 02:30 CET"
    assert [path["d"] for path in page.select(".timeline-grid .selected")] == ["M155 0v1", "M215 0v1"]
    assert select_texts(page, ".timeline li a:first-child") == ["poll", "job2"]


def test_week_starts_on_monday_and_names_the_pile_up(client):
    page = parse_html(client.get(f"{EXAMPLE_URL}schedule?range=week"))
    assert select_texts(page, "h1") == ["4 Jan – 10 Jan 2027"]
    assert select_texts(page, ".timeline-axis text") == ["Mon 4", "Tue 5", "Wed 6", "Thu 7", "Fri 8", "Sat 9", "Sun 10"]
    assert select_texts(page, ".timeline-facts a") == ["Mon 08:00, 9 starts"]
    assert "date=2027-01-15" in page.select_one("#next")["href"]


@pytest.mark.parametrize(
    ("query", "expected_errors"),
    [
        ("tz=Europe/Pars", ["Europe/Pars is not a time zone. Did you mean Europe/Paris?"]),
        ("date=9999-12-31&range=week", ["9999-12-31 is not a date from 1980 to 2999."]),
        ("at=25:00", ["25:00 is not a time such as 08:00."]),
        ("date=2011-12-30&tz=Pacific/Apia&at=08:00", []),
        ("date=2027-09-05&tz=America/Santiago&at=00:00", []),
    ],
)
def test_unusual_url_still_shows_the_page(client, project_url, query, expected_errors):
    assert (
        select_texts(parse_html(client.get(f"{project_url}schedule?{query}")), "main [role=alert] p") == expected_errors
    )


def test_project_without_schedules_has_no_tab(client):
    project_url = upload_files(client, {"a.yaml": "steps: [x]"})
    assert "Schedule" not in select_texts(parse_html(client.get(project_url)), ".tabs a")
    assert select_texts(parse_html(client.get(f"{project_url}schedule")), ".empty") == ["No workflow has a schedule."]


def test_names_and_paths_stay_text_and_secrets_stay_masked(client):
    text = "env: {DB_PASSWORD: zq8xk31Tmw}\nwatch: {path: '/<b>/zq8xk31Tmw'}\nsteps: [x]"
    project_url = upload_files(client, {"<i>.yaml": text, "<u>.yaml": build_workflow("0 9 * * *")})
    for path in ("", "schedule"):
        response = client.get(project_url + path)
        assert "zq8xk31Tmw" not in response.text
        assert not parse_html(response).select("main :is(i, u, td b)")


def test_review_keeps_the_configured_zone(client):
    review = client.post("/api/v1/reviews", data={"files": build_multipart_files(FILES)}).json
    review_url = client.get(review["links"]["viewer"], follow_redirects=True).request.path.removesuffix("graph")
    page = parse_html(client.get(f"{review_url}schedule"))
    assert select_texts(page, ".time-zones b") == ["Europe/Berlin"]
    assert len(page.select(".timeline li")) == 3
